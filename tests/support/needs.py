"""What happens when a test needs something that this machine cannot get."""

import os

import pytest
import transformers
from packaging.version import Version

VERSION = Version(transformers.__version__)
V5 = VERSION.major >= 5
CUSTOM_ROLES = VERSION.release >= (4, 47)

needs_v5 = pytest.mark.skipif(not V5, reason="only transformers 5 behaves this way")
needs_v4 = pytest.mark.skipif(V5, reason="only transformers 4 behaves this way")
needs_custom_roles = pytest.mark.skipif(not CUSTOM_ROLES, reason="custom roles came with 4.47")


def unavailable(reason):
    """Skip on a laptop, fail in CI, where a skip would hide a hole in the suite."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
