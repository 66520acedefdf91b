"""Which transformers is installed, as the abilities that matter here.

`make releases` checks each switch against what every release really does.
"""

import transformers

VERSION: str = transformers.__version__
_RELEASE = tuple(int(part) for part in VERSION.split(".")[:2])

V5 = _RELEASE >= (5, 0)
HAS_CUSTOM_ROLES = READS_TEMPLATE_FILE = _RELEASE >= (4, 47)
READS_TEMPLATE_FOLDER = _RELEASE >= (4, 52)
#: It ignores a config's listed special tokens when the config also has a table of custom roles.
DROPS_LIST_BESIDE_ROLES = (5, 1) <= _RELEASE < (5, 18)
