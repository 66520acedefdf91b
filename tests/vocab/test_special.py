import pytest

from tokview import Workbench
from tokview.vocab.special_groups import group_special_tokens


def runs(bench):
    groups = group_special_tokens(bench._session.read())
    return {group.label: len(group.entries) for group in groups if len(group.entries) > 1}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("llama3", {"<|reserved_special_token_3…247|>": 245}),
        ("t5", {"<extra_id_99…0>": 100}),
        ("whisper", {"<|0.00…30.00|>": 1501}),
        ("bert", {"[unused0…98]": 99, "[unused99…993]": 895}),
    ],
)
def test_numbered_runs_fold(stock, name, expected):
    assert runs(Workbench(stock(name))) == expected


def test_a_role_or_another_flag_breaks_a_run(bench):
    bench.set_role("audio_token", "<|reserved_5|>")
    bench.set_flags("<|reserved_12|>", lstrip=True)
    assert list(runs(bench)) == ["<|reserved_0…4|>", "<|reserved_6…11|>", "<|reserved_13…19|>"]
