"""The public widgets, and the IPython extension that shows one for a bare tokenizer."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import ipywidgets
import traitlets

from tokview import DatasetReport, Diff, LayoutError, TokviewError, Workbench, diff
from tokview.core.choices import DataLayout
from tokview.core.errors import EncodingError
from tokview.core.phrases import count
from tokview.core.static_html import MUTED, lines, tag
from tokview.data.streams import keep_rows
from tokview.widgets.base_widget import DEFAULT_HEIGHT, BaseWidget
from tokview.widgets.rpc.request import CorpusChoice, WidgetState
from tokview.widgets.traits import WithSelection, WithTable, WithText

LayoutLike: TypeAlias = ipywidgets.Layout | Mapping[str, str] | None
_LONGEST_FINDING = 400


def _open_workbenches(
    tokenizer: Any,
    model: Any,
    trust_remote_code: bool,
    compare: Any = (),
    pattern: str | None = None,
) -> WidgetState:
    others = compare if isinstance(compare, list | tuple) else [compare]
    return WidgetState(
        Workbench(tokenizer, model, trust_remote_code=trust_remote_code, pattern=pattern),
        [Workbench(other, trust_remote_code=trust_remote_code) for other in others],
    )


class TokenizerView(WithTable, WithText):
    """Browse, try, edit and save a tokenizer.

    Args:
        tokenizer: Whatever `Workbench` opens, or a workbench.
        model: A transformers or PEFT model to keep in step, or a folder or hub name to check.
        query: What the search box starts with.
        text: What the playground's text box starts with.
        compare: Other tokenizers, for the playground's Compare mode and the Corpus tab.
        corpus: Fills the Corpus tab. It is whatever `Workbench.read_corpus` takes or gives.
        columns: The corpus's columns. Where their names do not tell, the tab asks.
        split: The corpus's split.
        encoding: That of the corpus's files, if they are not Unicode.
        other_text: Another corpus, on which that tab shows the effect of growing or shrinking.
        pattern: How a file of tiktoken ranks splits text.
        height: In pixels, at least 200.
        layout: An `ipywidgets.Layout`, or a dict of its keywords.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        **traits: Starting values for the widget's other traits.

    Raises:
        InputError: A tokenizer cannot be opened, or another argument cannot be used.

    Example:
        >>> view = TokenizerView(tok, query="reserved")
    """

    def __init__(
        self,
        tokenizer: Any,
        model: Any = None,
        *,
        query: str = "",
        text: str = "",
        compare: Sequence[Any] = (),
        corpus: Any = None,
        columns: str | Sequence[str] | None = None,
        split: str | None = None,
        encoding: str | None = None,
        other_text: Any = None,
        pattern: str | None = None,
        height: int = DEFAULT_HEIGHT,
        layout: LayoutLike = None,
        trust_remote_code: bool = False,
        **traits: Any,
    ) -> None:
        state = _open_workbenches(tokenizer, model, trust_remote_code, compare, pattern)
        if corpus is not None:
            data = keep_rows(corpus, keeps_all=False)
            state.corpus.choose("corpus", CorpusChoice(data, columns, split, encoding))
        if other_text is not None:
            state.corpus.choose("other", CorpusChoice(keep_rows(other_text, keeps_all=False)))
        super().__init__("TokenizerView", state, height, layout, query=query, text=text, **traits)

    def _render_static_html(self) -> str:
        """Adds the quick checks to the summary. The others would hold up the first paint."""
        findings = self.workbench.check(quick=True)
        said = [f"{one.severity} {one.code}: {one.message}"[:_LONGEST_FINDING] for one in findings]
        title = tag("b", f"Quick checks: {count(len(findings), 'finding')}")
        rest = tag("div", "The Checks tab also reads the files and the weights.", style=MUTED)
        return super()._render_static_html() + str(tag("div", title, lines(*said), rest))


class VocabTable(WithTable):
    """The vocabulary table alone.

    Args:
        tokenizer: Whatever `Workbench` opens, or a workbench.
        query: What the search box starts with.
        height: In pixels, at least 200.
        layout: An `ipywidgets.Layout`, or a dict of its keywords.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        **traits: Starting values for the widget's other traits.

    Raises:
        InputError: A tokenizer cannot be opened, or another argument cannot be used.

    Example:
        >>> view = VocabTable(tok, layout={"width": "600px"})
    """

    def __init__(
        self,
        tokenizer: Any,
        *,
        query: str = "",
        height: int = 400,
        layout: LayoutLike = None,
        trust_remote_code: bool = False,
        **traits: Any,
    ) -> None:
        state = _open_workbenches(tokenizer, None, trust_remote_code)
        super().__init__("VocabTable", state, height, layout, query=query, **traits)


class Playground(WithText):
    """The playground alone: text, chats, ids and comparisons.

    Args:
        tokenizer: Whatever `Workbench` opens, or a workbench.
        model: A loaded model, whose losses and replies it then shows.
        text: What the playground's text box starts with.
        compare: Other tokenizers for the playground's Compare mode.
        height: In pixels, at least 200.
        layout: An `ipywidgets.Layout`, or a dict of its keywords.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        **traits: Starting values for the widget's other traits.

    Raises:
        InputError: A tokenizer cannot be opened, or another argument cannot be used.

    Example:
        >>> view = Playground(tok, text="Hello, world")
    """

    def __init__(
        self,
        tokenizer: Any,
        model: Any = None,
        *,
        text: str = "",
        compare: Sequence[Any] = (),
        height: int = 400,
        layout: LayoutLike = None,
        trust_remote_code: bool = False,
        **traits: Any,
    ) -> None:
        state = _open_workbenches(tokenizer, model, trust_remote_code, compare)
        super().__init__("Playground", state, height, layout, text=text, **traits)


class SpecialTokenEditor(WithSelection):
    """The special-token editor alone, with Undo, Redo and Save.

    Args:
        tokenizer: Whatever `Workbench` opens, or a workbench.
        model: A transformers or PEFT model to keep in step, or a folder or hub name to check.
        height: In pixels, at least 200.
        layout: An `ipywidgets.Layout`, or a dict of its keywords.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        **traits: Starting values for the widget's other traits.

    Raises:
        InputError: A tokenizer cannot be opened, or another argument cannot be used.

    Example:
        >>> view = SpecialTokenEditor(tok, selected_ids=[991])
    """

    def __init__(
        self,
        tokenizer: Any,
        model: Any = None,
        *,
        height: int = DEFAULT_HEIGHT,
        layout: LayoutLike = None,
        trust_remote_code: bool = False,
        **traits: Any,
    ) -> None:
        state = _open_workbenches(tokenizer, model, trust_remote_code)
        super().__init__("SpecialTokenEditor", state, height, layout, **traits)


class TokenizerDiff(BaseWidget):
    """What changes from one tokenizer to another. It follows edits to either.

    Args:
        a: The first tokenizer, as whatever `Workbench` opens.
        b: The second.
        model: That of the first, as for `Workbench`. The diff then offers to move it to the second.
        height: In pixels, at least 200.
        layout: An `ipywidgets.Layout`, or a dict of its keywords.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        **traits: Starting values for the widget's other traits.

    Raises:
        InputError: A tokenizer cannot be opened, or another argument cannot be used.

    Example:
        >>> view = TokenizerDiff(example_tokenizer(), tok)
    """

    def __init__(
        self,
        a: Any,
        b: Any,
        *,
        model: Any = None,
        height: int = 400,
        layout: LayoutLike = None,
        trust_remote_code: bool = False,
        **traits: Any,
    ) -> None:
        state = _open_workbenches(a, model, trust_remote_code, [b])
        super().__init__("TokenizerDiff", state, height, layout, **traits)

    @property
    def diff(self) -> Diff:
        """The changes on show."""
        return diff(self.workbench, self._require_state().others[0])

    def __repr__(self) -> str:
        return super().__repr__() if self._state is None else f"Tokenizer{self.diff!r}"

    def _render_static_html(self) -> str:
        return self.diff._repr_html_()


class DatasetView(BaseWidget):
    """What a trainer trains on: its rows as the model sees them, with their lengths and faults.

    Args:
        tokenizer: Whatever `Workbench` opens, or a workbench.
        data: A trainer, a `DataLoader` or one batch. Or whatever else `Workbench.scan` takes:
            files, a dataset, a DataFrame, a list or a generator.
        model: A loaded model, whose loss on each token it then shows.
        columns: Those to read. Where the names do not tell, the widget asks.
        split: The one to start with. By default it is "train", or else the first.
        encoding: That of files which are not Unicode. Without it, the widget asks.
        max_length: Where the trainer will cut each row.
        assistant_only_loss: Trains only the template's assistant mask.
        height: In pixels, at least 200.
        layout: The name of the rows' layout, as in `Workbench.scan`. Or, as for every widget, an
            `ipywidgets.Layout` or a dict of its keywords.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        **traits: Starting values for the widget's other traits.

    Raises:
        InputError: A tokenizer cannot be opened, or another argument cannot be used.

    Example:
        >>> view = DatasetView(tok, ["Hello", "<|bos|>Hello"], row=1)
    """

    #: The row on show.
    row = traitlets.Int(0, min=0).tag(sync=True)

    def __init__(
        self,
        tokenizer: Any,
        data: Any,
        model: Any = None,
        *,
        columns: str | Sequence[str] | None = None,
        split: str | None = None,
        encoding: str | None = None,
        max_length: int | None = None,
        assistant_only_loss: bool = False,
        height: int = 480,
        layout: DataLayout | LayoutLike = None,
        trust_remote_code: bool = False,
        **traits: Any,
    ) -> None:
        state = _open_workbenches(tokenizer, model, trust_remote_code)
        state.scan = partial(state.bench.scan, keep_rows(data, keeps_all=True))
        state.scan_options = {
            "split": split,
            "encoding": encoding,
            "layout": layout if isinstance(layout, str) else None,
            "columns": columns,
            "max_length": max_length,
            "assistant_only_loss": assistant_only_loss,
        }
        try:  # Scans nothing, but refuses unusable data in the cell, and not later in the widget.
            state.scan(**state.scan_options, seconds=0)
        except EncodingError:
            pass  # The widget offers a choice.
        except LayoutError as error:
            if not error.columns:  # Otherwise the picker has something to offer.
                raise
        widget_layout = None if isinstance(layout, str) else layout
        super().__init__("DatasetView", state, height, widget_layout, **traits)

    @property
    def report(self) -> DatasetReport | None:
        """The figures on show, once the browser has started a scan."""
        return self._require_state().report


#: By name, so that loading the extension does not import transformers.
_TOKENIZER_CLASSES = (
    ("transformers.tokenization_utils_base", "PreTrainedTokenizerBase"),
    ("tokenizers", "Tokenizer"),
)


def _format_as_widget(tokenizer: Any) -> Any:
    try:
        return TokenizerView(tokenizer)._repr_mimebundle_()
    except TokviewError:
        return None  # The usual repr then shows.


def _format_as_text(tokenizer: Any, printer: Any, _cycle: bool) -> None:
    try:
        printer.text(repr(Workbench(tokenizer)))
    except TokviewError:
        printer.text(repr(tokenizer))


def load_ipython_extension(shell: Any) -> None:
    """Makes a tokenizer at the end of a cell show as a widget. `%load_ext tokview` calls it."""
    formatter = shell.display_formatter
    for module, name in _TOKENIZER_CLASSES:
        formatter.mimebundle_formatter.for_type_by_name(module, name, _format_as_widget)
        # IPython would still compute the long repr, and keep it in the notebook.
        formatter.formatters["text/plain"].for_type_by_name(module, name, _format_as_text)


def unload_ipython_extension(shell: Any) -> None:
    """Gives a tokenizer its usual repr again. `%unload_ext tokview` calls it."""
    formatter = shell.display_formatter
    for module, name in _TOKENIZER_CLASSES:
        formatter.mimebundle_formatter.pop(f"{module}.{name}", None)
        formatter.formatters["text/plain"].pop(f"{module}.{name}", None)
