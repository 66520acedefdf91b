import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import body_rows, button, grid_of, open_tab, textbox
from tests.support.sweeps import sweep

SET_UP = """
tok = example_tokenizer()
view = TokenizerView(tok, query="e", text="Hello 🦩\\n\\u200b world", compare=[example_tokenizer()])
view.workbench.add("<a>"); tok.audio_token = "<a>"
view
"""
CLIPPED_LABELS = """frame => {
    const pen = document.createElement('canvas').getContext('2d');
    const fits = e => {
        if (!e.placeholder) return e.scrollWidth <= e.clientWidth + 1;
        if (e.rows) return e.value || e.scrollHeight <= e.clientHeight;
        pen.font = getComputedStyle(e, '::placeholder').font;
        const room = e.clientWidth - 2 * parseFloat(getComputedStyle(e).paddingLeft);
        return pen.measureText(e.placeholder).width <= room;
    };
    const labels = 'button, label, .caption, .facts, .pill, .head > *, [placeholder]';
    return [...frame.querySelectorAll(labels)]
        .filter(e => e.clientWidth && !fits(e)).map(e => e.outerHTML);
}"""


def every_screen(notebook):
    view = notebook.show(SET_UP)
    expect(grid_of(view).locator("mark").first).to_be_visible()
    body_rows(grid_of(view)).first.click()
    button(view, "Charts").click()
    yield view, "Vocabulary"
    open_tab(view, "Special tokens")
    body_rows(grid_of(view, "Special tokens")).first.click()
    yield view, "Special tokens"
    button(view, "Settings").click()
    yield view, "Settings"
    button(view, "Close").click()
    open_tab(view, "Playground")
    view.locator(".source").get_by_text("Hello").click()
    textbox(view, "Max length").fill("5")
    for mode in ("Text", "Pair", "Chat", "Ids", "Compare"):
        button(view, mode).click()
        if mode == "Chat":
            button(view, "Tool call").click()
            yield view, "Messages"
            button(view, "Edit template").click()
        if mode == "Ids":
            textbox(view, "Ids").fill("[[5, -100], [6, 7]]")
        yield view, mode
    for name in ("Checks", "Changes"):
        open_tab(view, name)
        yield view, name
    button(view, "Save…").click()
    yield view, "Save"
    yield notebook.show("TokenizerDiff(example_tokenizer(), tok)"), "Diff"
    yield notebook.show("DatasetView(tok, ['a b', 'c<|eos|>'])"), "Dataset"


def settle(view):
    view.page.wait_for_timeout(300)
    expect(view.locator("[aria-busy=true]:visible")).to_have_count(0)


@pytest.fixture(params=sweep(["dark", "light"], quick=["light"]))
def theme(notebook, request):
    if request.param == "dark":
        notebook.set_theme("dark")
    yield request.param
    if request.param == "dark":
        notebook.set_theme("light")


@pytest.mark.exhaustive
def test_axe_finds_nothing_serious(notebook, theme, add_style):
    # Lab's body has no height, so axe would take everything in it for hidden and pass it.
    add_style("body { height: 100vh }")
    found = []
    for view, screen in every_screen(notebook):
        expect(view).to_have_attribute("data-theme", theme)
        settle(view)
        results = Axe().run(notebook.page, context=".tokview", options={}).response
        [contrast] = [rule for rule in results["passes"] if rule["id"] == "color-contrast"]
        assert sum(bool(node["any"][0]["data"]) for node in contrast["nodes"]) > 8, screen
        found += [
            (screen, rule["id"], node["html"][:200], node["failureSummary"][:300])
            for rule in results["violations"]
            for node in rule["nodes"][:2]
            if rule["impact"] in ("serious", "critical")
        ]
    assert found == []


def test_nothing_spills_at_600_pixels(notebook, add_style):
    add_style(".tokview { width: 600px !important }")
    for view, screen in every_screen(notebook):
        settle(view)
        spilled = view.locator(".frame").evaluate(
            """frame => [...frame.querySelectorAll('button, input, select, [role=columnheader]')]
                .filter(e => e.getBoundingClientRect().right > frame.getBoundingClientRect().right)
                .map(e => e.outerHTML)"""
        )
        assert spilled == [], screen
        assert view.locator(".frame").evaluate(CLIPPED_LABELS) == [], screen


@pytest.mark.parametrize(
    ("target", "name", "value"),
    [("body", "data-vscode-theme-kind", "vscode-dark"), ("documentElement", "theme", "dark")],
    ids=["VS Code", "Colab"],
)
def test_the_theme_conventions_of_other_hosts(notebook, target, name, value, request):
    view, page = notebook.show("VocabTable(example_tokenizer())"), notebook.page
    page.evaluate("delete document.body.dataset.jpThemeLight")
    request.addfinalizer(lambda: page.evaluate("document.body.dataset.jpThemeLight = 'true'"))
    request.addfinalizer(lambda: page.evaluate(f"document.{target}.removeAttribute('{name}')"))
    expect(view.locator(".frame")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.evaluate(f"document.{target}.setAttribute('{name}', '{value}')")
    expect(view.locator(".frame")).to_have_css("background-color", "rgb(22, 25, 29)")
