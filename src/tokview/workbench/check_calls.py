"""The calls that find faults and fix them."""

from functools import partial
from typing import get_args

from tokview.backends.progress_bars import report_progress
from tokview.checks.catalogue import run_checks
from tokview.checks.finding import Finding
from tokview.core.choices import Runtime
from tokview.core.errors import EditError, InputError
from tokview.core.phrases import quote
from tokview.core.progress import Progress
from tokview.edits.validation import check_bool
from tokview.session.derived_edits import choose_fixes
from tokview.session.model_runs import add_trial
from tokview.vocab.query import check_choice
from tokview.workbench.workbench_base import WorkbenchBase


class CheckCalls(WorkbenchBase):
    def check(
        self, *, runtime: Runtime | None = None, run: bool = False, progress: Progress | None = None
    ) -> list[Finding]:
        """Finds what is likely to go wrong with this tokenizer and its model. Changes nothing.

        With no model attached, it checks the model's files in the tokenizer's own local folder.

        Args:
            runtime: "llama.cpp" adds what will go wrong after a conversion to GGUF.
            run: Adds what only running the model shows. One that is only files is loaded for that.
            progress: As for `read_corpus`, while the model runs.

        Returns:
            A list of `Finding`, the worst first. A notebook shows it as a table.

        Raises:
            InputError: There are no checks for that runtime, or there is no model to run.

        Example:
            >>> [finding.code for finding in bench.check()]
            ['pad-missing', 'double-bos']
        """
        if runtime is not None:
            check_choice("runtime", runtime, get_args(Runtime))
        check_bool("run", run)
        subject = self._session.subject()
        with report_progress(progress) as report:
            if run:
                subject = add_trial(self._session, subject, report)
            return run_checks(subject, runtime=runtime)

    def fix(self, finding: Finding, *, force: bool = False) -> None:
        """Applies a finding's fix as one step. Nothing happens if the problem is gone.

        Args:
            finding: One that `check` returned.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Raises:
            EditError: The finding has no fix, or the fix was refused.
            StaleError: The problem has changed since, and has no fix now.

        Example:
            >>> bench.fix(bench.check()[0])
            >>> tok.pad_token
            '<|pad|>'
        """
        if not isinstance(finding, Finding):
            raise InputError(f"Expected one of the findings from check(); got {quote(finding)}.")
        if finding.fix is None:
            raise EditError(f"{finding.code} has no automatic fix. {finding.message}")
        with self._session.lock:
            for edit in choose_fixes(self._session, finding.code, force=force):
                self._run_change(partial(self._session.apply, is_fix=True), edit)
