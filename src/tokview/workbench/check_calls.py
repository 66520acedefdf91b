"""The calls that find faults and fix them."""

from collections.abc import Iterable
from functools import partial
from typing import Any, get_args

from tokview.backends.progress_bars import report_progress
from tokview.checks.catalogue import check_codes, load_rules, rank, run_checks, run_quick_checks
from tokview.checks.data_findings import list_data_findings
from tokview.checks.finding import Finding, Findings
from tokview.core.choices import Runtime
from tokview.core.errors import EditError, InputError
from tokview.core.phrases import quote
from tokview.core.progress import Progress
from tokview.edits.validation import check_bool
from tokview.session.derived_edits import choose_fixes
from tokview.session.model_runs import add_trial
from tokview.session.tokenizer_queries import finish_scans
from tokview.vocab.query import check_choice
from tokview.workbench.workbench_base import WorkbenchBase

load_rules()  # Now, so that the first display does not wait for their import.


class CheckCalls(WorkbenchBase):
    def check(
        self,
        *,
        runtime: Runtime | None = None,
        run: bool = False,
        ignore: str | Iterable[str] = (),
        data: Any = None,
        quick: bool = False,
        progress: Progress | None = None,
    ) -> Findings:
        """Finds what is likely to go wrong with this tokenizer and its model. Changes nothing.

        With no model attached, it checks the model's files in the tokenizer's own local folder.

        Args:
            runtime: "llama.cpp" adds what will go wrong after a conversion to GGUF.
            run: Adds what only running the model shows. One that is only files is loaded for that.
            ignore: The codes of findings to leave out.
            data: Whatever `scan` takes, or one or more of its reports. Each fault is a warning.
            quick: Leaves out the checks that read the whole vocabulary, a folder or the weights,
                and offers no fixes.
            progress: As for `read_corpus`, while the model runs or the data is scanned.

        Returns:
            A list of `Finding`, the worst first. A notebook shows it as a table, and its
            `to_html()` writes a page.

        Raises:
            InputError: There is no such runtime or code, or no model to run, or the data cannot
                be read.

        Example:
            >>> [finding.code for finding in bench.check()]
            ['pad-missing', 'double-bos']
            >>> [finding.code for finding in bench.check(ignore="double-bos", data=["Hello"])]
            ['pad-missing', 'no_eos']
        """
        if runtime is not None:
            check_choice("runtime", runtime, get_args(Runtime))
        check_bool("run", run)
        check_bool("quick", quick)
        if quick and (run or runtime):
            raise InputError("A quick check takes neither run= nor runtime=.")
        ignored = check_codes(() if ignore is None else ignore)
        with report_progress(progress) as report:
            scanned = finish_scans(self._session, data, report)
            subject = self._session.subject(is_quick=quick)
            if run:
                subject = add_trial(self._session, subject, report)
            if quick:
                findings = run_quick_checks(subject, ignored)
            else:
                findings = run_checks(subject, runtime=runtime, ignored=ignored)
        for scan in scanned:
            findings += [one for one in list_data_findings(scan) if one.code not in ignored]
        return Findings(sorted(findings, key=rank), subject.snapshot, scanned)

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
