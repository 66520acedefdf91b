"""A role takes its own places in a pair along, also while two roles share a token."""

import pytest
from tokenizers import processors

from tests.support import small
from tokview import Workbench


def roberta(first, last):
    return processors.RobertaProcessing(last, first)


def xlm_roberta(first, last):
    a, z = first[0], last[0]
    return processors.TemplateProcessing(f"{a} $A {z}", f"{a} $A {z} {z} $B {z}", [first, last])


def llama(first, last):
    a, z = first[0], last[0]
    pair = f"{a} $A {z} {a}:1 $B:1 {z}:1"
    return processors.TemplateProcessing(f"{a} $A {z}", pair, [first, last])


@pytest.mark.parametrize("build", [roberta, xlm_roberta, llama])
def test_two_roles_swap_their_tokens(build):
    tok, wanted = small.wordpiece(), small.wordpiece()
    cls, sep = ("[CLS]", tok.cls_token_id), ("[SEP]", tok.sep_token_id)
    tok.backend_tokenizer.post_processor = build(cls, sep)
    wanted.backend_tokenizer.post_processor = build(sep, cls)
    bench = Workbench(tok)
    bench.set_role("cls_token", "[SEP]")
    bench.set_role("sep_token", "[CLS]")
    assert tok("a", "b").input_ids == wanted("a", "b").input_ids
