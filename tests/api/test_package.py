import subprocess
import sys
from importlib.metadata import version

import tokview


def test_importing_loads_neither_transformers_nor_ipython():
    script = (
        "import sys, tokview; tokview.TokviewError\n"
        "print([name for name in ('transformers', 'IPython', 'torch') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_version_is_the_installed_one():
    assert tokview.__version__ == version("tokview")


def test_completion_offers_every_export():
    assert {"Workbench", "Step", "TokviewWarning", "ImportPlan"} <= set(dir(tokview))
    assert issubclass(tokview.TokviewWarning, UserWarning)
