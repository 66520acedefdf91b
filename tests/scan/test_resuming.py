import pytest

from tokview import InputError
from tokview.scan import dataset_report


class Flaky:
    """A stream that fails once, at row 30."""

    def __init__(self, error):
        self.errors = [error]

    def __iter__(self):
        for n in range(50):
            if n == 30 and self.errors:
                raise self.errors.pop()
            yield "<|bos|>" * (n % 10 == 0) + "Hi<|eos|>"


def test_an_error_in_a_stream_is_ours_and_the_scan_goes_on(bench):
    report = bench.scan(Flaky(ConnectionError("reset by peer")), seconds=0)
    with pytest.raises(InputError, match=r"Stopped after 30 rows.*reset by peer"):
        report.advance()
    assert (report.scanned, report.finished, report.total) == (30, False, None)
    report.advance()
    assert (report.coverage, report.rows["double_bos"]) == ("All 50 rows", [0, 10, 20, 30, 40])


def test_an_interrupt_loses_no_row(bench):
    report = bench.scan(Flaky(KeyboardInterrupt()), seconds=0)
    with pytest.raises(KeyboardInterrupt):
        report.advance()
    report.advance()
    assert (report.coverage, report.rows["double_bos"]) == ("All 50 rows", [0, 10, 20, 30, 40])


def test_an_error_on_the_way_to_a_row(bench):
    with pytest.raises(InputError, match="could not be read: gone"):
        bench.scan(Flaky(OSError("gone")), seconds=0).row(40)


def test_every_faulty_row_can_be_reached(bench, monkeypatch):
    monkeypatch.setattr(dataset_report, "MOST_KEPT_ROWS", 2)
    faulty = [3, 4095, 4096, 8999]
    report = bench.scan(["<|bos|>" * (n in faulty) + "a" for n in range(9000)])
    assert report.rows["double_bos"] == faulty[:2]
    assert [report.next_row("double_bos", after) for after in (-1, *faulty)] == [*faulty, 3]
    assert report.next_row("unknown") is None
