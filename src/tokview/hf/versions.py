"""Which transformers is installed, as the abilities that matter here."""

import transformers

VERSION: str = transformers.__version__
_RELEASE = tuple(int(part) for part in VERSION.split(".")[:2])

V5 = _RELEASE >= (5, 0)
HAS_CUSTOM_ROLES = READS_TEMPLATE_FILES = _RELEASE >= (4, 47)
