from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from tokview import Workbench


@settings(max_examples=40)
@given(text=st.text("ab Th,\né跳🦩1\u200b", max_size=30))
def test_passages_share_out_every_token_and_cut_none(stock, text):
    compared = Workbench(stock("gpt2")).compare(text, stock("bert"), stock("mistral"), stock("t5"))
    passages = compared.passages()
    assert all(one.end == later.start for one, later in pairwise(passages))
    for name, trace in compared.traces.items():
        assert [at for one in passages for at in one.tokens[name]] == list(range(len(trace)))
        tokens = trace.tokens()
        for one in passages:
            spans = [tokens[at].span for at in one.tokens[name] if not tokens[at].inserted]
            assert all(one.start <= start and end <= one.end for start, end in filter(None, spans))


def test_only_what_is_split_differently_is_marked(stock):
    text = "the unbelievable cat"
    compared = Workbench(stock("gpt2")).compare(text, stock("mistral"), add_special_tokens=False)
    assert [text[one.start : one.end] for one in compared.passages() if one.differs] == [
        " unbelievable"
    ]
