"""Jupyter widgets to inspect, try, edit and safely save Hugging Face tokenizers."""

from tokview.checks.rule import Finding
from tokview.compare.changes import Change, Diff
from tokview.core.errors import (
    EditError,
    InputError,
    LimitError,
    SaveError,
    StaleError,
    TemplateError,
    TokviewError,
)
from tokview.edits.token_lists import parse_tokens
from tokview.formats.example import example_tokenizer
from tokview.saving.destination import recover
from tokview.saving.plan import SavePlan
from tokview.saving.save import SaveReport
from tokview.tracing.trace import Trace
from tokview.widgets.extension import load_ipython_extension, unload_ipython_extension
from tokview.widgets.views import (
    DatasetView,
    Playground,
    SpecialTokenEditor,
    TokenizerDiff,
    TokenizerView,
    VocabTable,
)
from tokview.workbench import Workbench, diff

__all__ = [
    "Change",
    "DatasetView",
    "Diff",
    "EditError",
    "Finding",
    "InputError",
    "LimitError",
    "Playground",
    "SaveError",
    "SavePlan",
    "SaveReport",
    "SpecialTokenEditor",
    "StaleError",
    "TemplateError",
    "TokenizerDiff",
    "TokenizerView",
    "TokviewError",
    "Trace",
    "VocabTable",
    "Workbench",
    "diff",
    "example_tokenizer",
    "load_ipython_extension",
    "parse_tokens",
    "recover",
    "unload_ipython_extension",
]
