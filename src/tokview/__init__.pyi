"""The public names. Each is imported on first use."""

from .checks.finding import Finding as Finding
from .compare.change import Change as Change
from .compare.changes import Diff as Diff
from .compare.reading import ChangeGroup as ChangeGroup
from .core.errors import EditError as EditError
from .core.errors import InputError as InputError
from .core.errors import LayoutError as LayoutError
from .core.errors import LimitError as LimitError
from .core.errors import SaveError as SaveError
from .core.errors import StaleError as StaleError
from .core.errors import TemplateError as TemplateError
from .core.errors import TokviewError as TokviewError
from .core.errors import TokviewWarning as TokviewWarning
from .corpus.scan import DatasetReport as DatasetReport
from .edits.token_lists import parse_tokens as parse_tokens
from .formats.example import example_tokenizer as example_tokenizer
from .importing.preview import ImportPlan as ImportPlan
from .saving.destination import recover as recover
from .saving.plan import SavePlan as SavePlan
from .saving.save import SaveReport as SaveReport
from .session.step import Outcome as Outcome
from .session.step import Step as Step
from .session.summary import Summary as Summary
from .tracing.comparison import Comparison as Comparison
from .tracing.explain import Explanation as Explanation
from .tracing.passages import Passage as Passage
from .tracing.tokens import TracedToken as TracedToken
from .tracing.trace import Trace as Trace
from .vocab.detail import TokenDetail as TokenDetail
from .vocab.matches import Matches as Matches
from .vocab.special import TokenEntry as TokenEntry
from .vocab.special import TokenGroup as TokenGroup
from .widgets.extension import load_ipython_extension as load_ipython_extension
from .widgets.extension import unload_ipython_extension as unload_ipython_extension
from .widgets.views import DatasetView as DatasetView
from .widgets.views import Playground as Playground
from .widgets.views import SpecialTokenEditor as SpecialTokenEditor
from .widgets.views import TokenizerDiff as TokenizerDiff
from .widgets.views import TokenizerView as TokenizerView
from .widgets.views import VocabTable as VocabTable
from .workbench import Workbench as Workbench
from .workbench import diff as diff

__version__: str
