"""`%load_ext tokview`: a bare tokenizer at the end of a cell shows the view."""

from typing import Any

from tokview import TokviewError, Workbench
from tokview.widgets.views import TokenizerView

#: By name, so that loading the extension does not import transformers.
_CLASSES = (
    ("transformers.tokenization_utils_base", "PreTrainedTokenizerBase"),
    ("tokenizers", "Tokenizer"),
)


def _bundle(tokenizer: Any) -> Any:
    try:
        return TokenizerView(tokenizer)._repr_mimebundle_()
    except TokviewError:
        return None  # The usual repr then shows.


def _formatters(shell: Any) -> Any:
    return shell.display_formatter.mimebundle_formatter


def load_ipython_extension(shell: Any) -> None:
    """Behind `%load_ext tokview`: a tokenizer at the end of a cell then shows as a widget."""
    for module, name in _CLASSES:
        _formatters(shell).for_type_by_name(module, name, _bundle)
        # IPython would still compute the long repr, and keep it in the notebook.
        shell.display_formatter.formatters["text/plain"].for_type_by_name(module, name, _plain)


def _plain(tokenizer: Any, printer: Any, _cycle: bool) -> None:
    try:
        printer.text(repr(Workbench(tokenizer)))
    except TokviewError:
        printer.text(repr(tokenizer))


def unload_ipython_extension(shell: Any) -> None:
    """Behind `%unload_ext tokview`: a tokenizer shows its usual repr again."""
    for module, name in _CLASSES:
        _formatters(shell).pop(f"{module}.{name}", None)
        shell.display_formatter.formatters["text/plain"].pop(f"{module}.{name}", None)
