from dataclasses import replace

import pytest

from tests.support import real
from tests.support.needs import V5
from tokview import EditError, Workbench
from tokview.checks import catalogue

EXPECTED = {
    "llama3": ["pad-missing"],
    "mistral": ["pad-missing"],
    "gpt2": ["pad-missing"],
    "smollm2": ["pad-is-eos", *["pipeline-differs-from-file"] * V5, "no-assistant-mask"],
}


@pytest.mark.parametrize("name", real.STOCK)
def test_stock_tokenizers_have_no_error_and_no_noise(stock, name):
    assert [found.code for found in Workbench(stock(name)).check()] == EXPECTED.get(name, [])


def test_a_crash_is_reported_and_the_rest_still_run(bench, monkeypatch):
    first, *rest = catalogue.load_rules()
    broken = replace(first, needs="config", detect=lambda subject: 1 / 0)
    monkeypatch.setattr(catalogue, "load_rules", lambda: [broken, *rest])
    crash, *others = bench.check()
    assert (crash.code, crash.evidence) == ("check-crashed", "ZeroDivisionError: division by zero")
    assert [found.code for found in others] == ["pad-missing", "double-bos"]


def test_a_thousand_bad_tokens_are_one_finding():
    tok = real.load("gpt2-short")
    tok.add_tokens([f"Müsli{n}" for n in range(1000)])
    [found] = [one for one in Workbench(tok).check() if one.code == "token-round-trip"]
    assert len(found.ids) == 1000
    assert "997 more" in found.message


def test_fixing_twice_or_without_a_fix(bench):
    pad, double_bos = bench.check()
    bench.fix(pad)
    bench.fix(pad)
    assert len(bench.history) == 1
    with pytest.raises(EditError, match="no automatic fix"):
        bench.fix(double_bos)
