import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import body_rows, cell, grid_of


def test_a_diff_follows_both_tokenizers(notebook):
    view = notebook.show("a, b = example_tokenizer(), example_tokenizer(); TokenizerDiff(a, b)")
    expect(view.get_by_text("These tokenizers behave the same.")).to_be_visible()
    notebook.python("Workbench(b).add('<a_{0..9}>'); Workbench(b).rename('<|turn|>', '<t>')")
    grid = grid_of(view, "Differences")
    rows = body_rows(grid)
    expect(rows.nth(1)).to_have_text("renamed<t>special<|turn|><t> (id 993)")
    expect(view.get_by_role("group", name="Show")).to_contain_text("sample texts")
    cell(grid, "folded <a_0…9>").click()
    expect(rows.nth(1)).to_have_text("added<a_0>special–id 1014")

    view.get_by_role("button", name=re.compile("^chat templates")).click()
    expect(rows).to_have_count(1)
    rows.first.click()
    expect(view.locator("ins")).to_have_text(["<t>", "<t>"])
    assert view.locator("pre").bounding_box()["width"] > 0.9 * view.bounding_box()["width"]


@pytest.mark.exhaustive
def test_a_token_is_found_in_the_diff_of_gpt2_and_llama3(notebook, stock):
    id_ = stock("llama3").convert_tokens_to_ids("è·³")
    stock("gpt2")
    view = notebook.show("TokenizerDiff(real.load('gpt2'), real.load('llama3'))")
    expect(view.locator(".header")).to_contain_text(re.compile("^incompatible.*tokens in common"))
    view.get_by_role("searchbox").fill("跳")
    expect(body_rows(grid_of(view, "Differences"))).to_have_text([f"added跳–id {id_}"])
