"""Works out the edits that follow from the tokenizer as it is now: fixes and learned tokens."""

from collections.abc import Iterable, Iterator
from typing import Any

from tokview.backends.progress_bars import report_progress
from tokview.checks.catalogue import run_checks
from tokview.core.errors import EditError, StaleError
from tokview.core.piece_table import NewToken
from tokview.core.progress import Progress
from tokview.data.open_data import ReadOptions
from tokview.edits.edit import Edit
from tokview.edits.extend import Extend, as_new_tokens
from tokview.edits.extend_words import ExtendWords
from tokview.edits.token_lists import as_tokens
from tokview.session.corpus_work import Fitting, check_new_tokens, read_kept
from tokview.session.session import Session


def choose_fixes(session: Session, code: str, *, force: bool) -> Iterator[Edit]:
    """Runs one check again and gives its fix, which earlier edits may have changed.

    It gives nothing if the problem is gone.
    """
    for finding in run_checks(session.subject(), only=code):
        if finding.fix is None:
            raise StaleError(f"{code} has changed and has no fix now: {finding.message}")
        yield finding.fix.forced() if force else finding.fix


def choose_extension(
    session: Session,
    *,
    corpus: Any,
    n: int | None,
    words: str | Iterable[str] | None,
    tokens: Iterable[NewToken] | None,
    keep: Any,
    options: ReadOptions,
    learn_unknown: bool,
    force: bool,
    progress: Progress | None,
) -> Edit:
    """Gives the edit that grows the vocabulary by a corpus, by `words` or by `tokens`."""
    session.read().require("edit", EditError)
    with report_progress(progress) as report:
        if corpus is not None:
            n = check_new_tokens("n", n)
            fitting = Fitting(session, corpus, options, keep, report)
            return fitting.learn(n, learn_unknown=learn_unknown, force=force)
        kept = read_kept(session, keep, report)
        if words is not None:
            return ExtendWords(as_tokens(words), kept, force=force)
        return Extend(as_new_tokens(tokens), keep=kept, force=force)
