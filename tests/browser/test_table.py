import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    LIGHT_IMPORTS,
    body_rows,
    button,
    cell,
    grid_of,
    open_notebook,
    textbox,
)

SIZE = 2_500_000


def first_id(grid):
    expect(grid.locator(".skeleton")).to_have_count(0)
    id_, text = body_rows(grid).first.get_by_role("gridcell").all_inner_texts()[:2]
    assert text == f"t{id_}"
    return int(id_)


def downloaded_ids(view, name):
    with view.page.expect_download() as started:
        button(view, name).click()
    lines = started.value.path().read_text(encoding="utf-8-sig").splitlines()
    return [int(line.split(",")[0]) for line in lines[1:]]


def drag_thumb(page, grid, start, end):
    """From and to shares of the track's height."""
    box = grid.bounding_box()
    x, track = box["x"] + box["width"] - 5, box["height"] - 36
    page.mouse.move(x, box["y"] + 18 + start * track)
    page.mouse.down()
    page.mouse.move(x, box["y"] + 18 + end * track, steps=8)
    page.mouse.up()
    page.wait_for_timeout(200)


@pytest.mark.exhaustive
def test_two_and_a_half_million_rows(notebook):
    scroll_through_a_huge_table(notebook)


@pytest.mark.exhaustive
def test_two_and_a_half_million_rows_at_twice_the_pixels(browser, server):
    notebook = open_notebook(server, browser, device_scale_factor=2)
    notebook.python(LIGHT_IMPORTS)
    scroll_through_a_huge_table(notebook)
    assert notebook.errors == []
    notebook.close()


def scroll_through_a_huge_table(notebook):
    view = notebook.show(f"VocabTable(small.huge({SIZE}))")
    page, grid = notebook.page, grid_of(view)
    expect(grid).to_have_attribute("aria-rowcount", str(SIZE + 1))

    drag_thumb(page, grid, 0, 0.5)
    assert 0.4 * SIZE < first_id(grid) < 0.6 * SIZE
    grid.hover()
    for delta in (120, 120, -120):
        before, visible = first_id(grid), body_rows(grid).count()
        page.mouse.wheel(0, delta)
        expect(body_rows(grid).first).not_to_contain_text(f"t{before}")
        assert 0 < (first_id(grid) - before) * (1 if delta > 0 else -1) < visible
    drag_thumb(page, grid, 0.5, 1.1)
    expect(cell(grid, f"t{SIZE - 1}")).to_be_in_viewport(ratio=0.9)
    drag_thumb(page, grid, 1, -0.1)
    expect(cell(grid, "t0")).to_be_in_viewport(ratio=0.9)
    assert first_id(grid) == 0

    grid.press("End")
    expect(cell(grid, f"t{SIZE - 1}")).to_be_in_viewport(ratio=0.9)
    textbox(view, "Go to id").press_sequentially("1234567\n")
    selected = grid.locator("[aria-selected=true]")
    expect(selected).to_contain_text("t1234567")
    grid.press("ArrowDown")
    expect(selected).to_contain_text("t1234568")
    grid.press("Home")
    expect(selected).to_contain_text("0t0")
    assert view.locator("*").count() < 400


def test_search_filters_sorting_and_what_python_reads(notebook):
    view = notebook.show("table = VocabTable(real.load('t5'), height=520); table")
    grid, search = grid_of(view), view.get_by_role("searchbox", name="Search tokens")
    view.get_by_label("Match").select_option("Regex")
    search.fill("(")
    expect(view.get_by_role("alert")).to_contain_text("Not a valid regular expression")
    assert view.get_by_role("alert").bounding_box()["y"] > search.bounding_box()["y"]
    search.fill("ization$")
    expect(grid.locator("mark").first).to_have_text("ization")

    button(grid, "score").click()
    button(grid, "score").click()
    button(view, "Charts").click()
    view.get_by_role("button", name=re.compile("^13 bytes")).click()
    options = "regex=True, length=(13, 13), sort='score', descending=True"
    ids = notebook.value(f"table.workbench.vocab('ization$', {options}).id.tolist()")
    expect(grid.locator(".rows .id")).to_have_text([str(id_) for id_ in ids])
    assert notebook.value("table.filtered.id.tolist()") == ids

    body_rows(grid).first.click()
    details = view.get_by_role("group", name="Token details")
    expect(details).to_contain_text("Encodes back to itselfYes")
    grid.press("Shift+ArrowDown")
    expect(view.get_by_role("group", name="Selection")).to_contain_text("2 tokens selected")
    notebook.wait_for("sorted(table.selection.id.tolist())", sorted(ids[:2]))

    assert downloaded_ids(view, "CSV") == ids


@pytest.mark.exhaustive
def test_the_long_cyrillic_tokens_of_xlm_r_by_clicks_alone(notebook, stock):
    stock("xlmr")
    view = notebook.show("table = VocabTable(real.load('xlmr'), height=520); table")
    grid, mouse = grid_of(view), notebook.page.mouse
    rows, selection = body_rows(grid), view.get_by_role("group", name="Selection")
    expect(rows.nth(5).locator(".number").last).to_have_text(re.compile(r"^-\d+\.\d\d$"))
    button(view, "Charts").click()
    view.get_by_role("button", name=re.compile("^Cyrillic")).click()
    view.get_by_role("button", name=re.compile("^11 bytes")).hover()
    mouse.down()
    view.get_by_role("button", name=re.compile("^16 bytes or more")).hover()
    mouse.up()
    expect(grid).to_have_attribute("aria-rowcount", str(19_628 + 1))
    expect(textbox(view, "Least bytes")).to_have_value("11")

    for first, modifiers in ((0, []), (4, ["Control"])):
        rows.nth(first).click(modifiers=modifiers)
        rows.nth(first + 1).click(modifiers=["Shift"])
        expect(selection).to_contain_text("4 tokens" if first else "2 tokens")
    button(view, "Close the details").click()
    expect(view.get_by_role("group", name="Token details")).to_have_count(0)
    ids = [int(rows.nth(at).locator(".id").inner_text()) for at in (0, 1, 4, 5)]
    assert downloaded_ids(view, "CSV of the selection") == ids

    textbox(view, "Least bytes").fill("")
    textbox(view, "Most bytes").fill("1,0")
    expect(view.get_by_role("alert")).to_contain_text("not a whole number")
    textbox(view, "Most bytes").fill("10")
    expect(selection).to_contain_text("4 tokens selected, 4 hidden by the filter")
    grid.press("Control+a")
    notebook.wait_for("table.selected_ids == table.filtered.id.tolist()", True)


def test_the_kind_and_the_column_to_search(notebook, tok):
    view = notebook.show("VocabTable(example_tokenizer())")
    grid, stored = grid_of(view), sum("ð" in token.lower() for token in tok.get_vocab())
    view.get_by_label("Kind").select_option(label="Added")
    expect(grid).to_have_attribute("aria-rowcount", str(24 + 1))
    view.get_by_label("Kind").select_option(label="All kinds")
    view.get_by_role("searchbox").fill("ð")
    expect(view.get_by_text("No token matches")).to_be_visible()
    view.get_by_label("Search in").select_option(label="Token only")
    expect(grid).to_have_attribute("aria-rowcount", str(stored + 1))


def test_scripts_and_holes(notebook):
    view = notebook.show("VocabTable(small.word_level({'a': 0, 'мир': 1, '=1+1': 3}))")
    rows = body_rows(grid_of(view))
    expect(rows.nth(2)).to_contain_text("2no token has this id")
    button(view, "Charts").click()
    button(view, "Cyrillic 1").click()
    expect(rows).to_have_text([re.compile("^1мир")])


@pytest.mark.exhaustive
def test_traits_link_both_ways_inside_a_box(browser, server):
    notebook = open_notebook(server, browser)  # A page's first widget is laid out in another order.
    notebook.show(
        f"{LIGHT_IMPORTS}; import ipywidgets\n"
        "tok = example_tokenizer(); table, play = VocabTable(tok), Playground(tok)\n"
        "link = ipywidgets.link((table, 'query'), (play, 'text'))\n"
        "ipywidgets.HBox([table, play])"
    )
    table, play = notebook.page.locator(".tokview").all()
    assert min(table.bounding_box()["width"], play.bounding_box()["width"]) > 400
    textbox(play, "Text").fill("hello")
    expect(body_rows(grid_of(table))).to_have_count(3)
    notebook.python("table.query = 'world'")
    expect(textbox(play, "Text")).to_have_value("world")
    notebook.close()
