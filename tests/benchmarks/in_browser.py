"""What the user waits for, in JupyterLab. Times are taken in the page, frame by frame."""

import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.measuring import Result
from tests.support.browser import (
    IMPORTS,
    grid_of,
    jupyter,
    launch_chromium,
    open_notebook,
    open_tab,
    textbox,
)

RUNS = 7
SET_UP = f"""{IMPORTS}
import ipydatagrid, itables.widget, pandas, quak
from tokenizers.tools import EncodingVisualizer
from tests.benchmarks.measuring import prose
def frame():
    vocab = tok.get_vocab()
    rows = pandas.DataFrame({{"id": vocab.values(), "token": vocab.keys()}})
    return rows.sort_values("id", ignore_index=True)
"""
#: `until(test)` resolves on the frame after the one in which the test first holds.
HELPERS = """() => {
    const roots = node => [node, ...[...node.querySelectorAll('*')]
        .flatMap(e => e.shadowRoot ? roots(e.shadowRoot) : [])];
    window.find = selector => [...document.querySelectorAll('.jp-OutputArea')]
        .flatMap(roots).flatMap(root => [...root.querySelectorAll(selector)]);
    window.until = test => new Promise((done, fail) => {
        setTimeout(fail, 60000, new Error(`Never true: ${test}`));
        const look = () => requestAnimationFrame(test() ? () => done(performance.now()) : look);
        look();
    });
    // ipydatagrid draws on a canvas, so what it shows is known only from what it paints.
    window.painted = new Set();
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        painted.add(text);
        return fillText.call(this, text, ...rest);
    };
}"""
OUR_ROWS = "find('.rows .row').length > 5"
FIRST_ROWS = {
    "tokview": ("TokenizerView(tok)", OUR_ROWS),
    "quak": ("quak.Widget(frame())", "find('tbody td').some(td => td.textContent === '#')"),
    "itables": (
        "itables.widget.ITable(frame())",
        "find('tbody td').some(td => td.textContent === '#')",
    ),
    "ipydatagrid": ("grid = ipydatagrid.DataGrid(frame()); grid", "painted.has('#')"),
}


def fresh_notebook(server, browser, tokenizer):
    notebook = open_notebook(server, browser)
    notebook.python(f"{SET_UP}\ntok = {tokenizer}")
    notebook.page.evaluate(HELPERS)
    notebook.page.wait_for_timeout(1500)
    return notebook


def time_cell(notebook, source, condition):
    notebook.start(source)
    return notebook.page.evaluate(f"until(() => {condition}).then(now => now - cellStarted)")


def time_action(page, action, condition):
    page.wait_for_timeout(500)  # Or it would also time the tail of the action before.
    return page.evaluate(
        f"async () => {{ const start = performance.now(); {action};"
        f" return await until(() => {condition}) - start }}"
    )


def type_into(selector, text):
    return (
        f"const box = find('{selector}')[0]; box.value = {text};"
        " box.dispatchEvent(new Event('input'))"
    )


def ours_in_use(page):
    def search(word, rows):
        return time_action(
            page,
            type_into("[type=search]", repr(word)),
            f"find('[role=grid]')[0].ariaRowCount == {rows + 1}",
        )

    page.wait_for_timeout(1500)
    end = "find('[role=grid]')[0].dispatchEvent(new KeyboardEvent('keydown', {key: 'End'}))"
    jump = time_action(page, end, "find('.rows .id').some(cell => cell.textContent === '128255')")
    return {
        "jump": jump,
        "first keystroke": search("hello", 7),
        "keystroke": search("helloworld", 1),
    }


def theirs_in_use(notebook):
    page = notebook.page
    page.wait_for_timeout(1500)
    page.evaluate("painted.clear()")
    wheel = "find('.lm-DataGrid')[0].dispatchEvent(new WheelEvent('wheel', {deltaY: 1e7}))"
    jump = time_action(page, wheel, "painted.has('128255')")
    # Its filter is a dialog, so it is set from Python, which spares it the typing and the click.
    wanted = {"column": "token", "columnIndex": 2, "operator": "contains", "value": "hello"}
    code = f"grid.transform([{wanted | {'type': 'filter'}}])"
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    execute = f"{kernel}.requestExecute({{code: `{code}`}})"
    return {"jump": jump, "keystroke": time_action(page, execute, "painted.has('15339')")}


def one_run(server, browser, name, tokenizer):
    notebook, sizes = fresh_notebook(server, browser, tokenizer), []
    session = notebook.page.context.new_cdp_session(notebook.page)
    session.send("Network.enable")

    def note_size(event):
        frame = event["response"]
        sizes.append(len(frame["payloadData"]) * (3 / 4 if frame["opcode"] == 2 else 1))

    session.on("Network.webSocketFrameReceived", note_size)
    figures = {"first rows": time_cell(notebook, *FIRST_ROWS[name]), "KB": sum(sizes) / 1000}
    if name == "ipydatagrid":
        figures |= theirs_in_use(notebook)
    elif name == "tokview" and "llama3" in tokenizer:
        figures |= ours_in_use(notebook.page)
    notebook.close()
    return figures


def playground(server, browser):
    notebook = fresh_notebook(server, browser, "real.load('llama3')")
    page, view = notebook.page, notebook.show("TokenizerView(tok)")
    page.wait_for_timeout(1500)
    page.evaluate(
        """() => {
            window.longest = 0;
            new PerformanceObserver(list => {
                longest = Math.max(longest, ...list.getEntries().map(task => task.duration));
            }).observe({type: 'longtask'});
        }"""
    )
    grid_of(view).hover()
    for _ in range(60):
        page.mouse.wheel(0, 2000)
        page.wait_for_timeout(16)
    view.get_by_role("searchbox", name="Search tokens").press_sequentially("information", delay=60)
    open_tab(view, "Playground")
    textbox(view, "Text").press_sequentially(notebook.value("prose(200)"), delay=30)
    longest = page.evaluate("longest")

    paints, text = [], notebook.value("prose(100_000)")
    for run in range(RUNS):
        page.evaluate("text => { window.pasted = text }", text[run:])
        shown = f"find('.counts')[0]?.textContent.includes('{len(text) - run:,} characters')"
        paints.append(time_action(page, type_into("[aria-label=Text]", "pasted"), shown))
    theirs = []
    for _ in range(RUNS):
        notebook.run("")
        visualize = "EncodingVisualizer(tok.backend_tokenizer)(prose(10_000))"
        theirs.append(time_cell(notebook, visualize, "document.querySelector('.tokenized-text')"))
    notebook.close()
    yield Result("Longest task while scrolling and typing (0 if under 50 ms)", longest, "ms", 100)
    ours, peer = statistics.median(paints), statistics.median(theirs)
    yield Result("Playground paint of 100 KB", ours, "ms", 0.5, "`EncodingVisualizer`, 10 KB", peer)


def medians(runs):
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def results():
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as folder,
        jupyter(Path(folder)) as server,
    ):
        browser = launch_chromium(playwright)

        cases = {name: (name, "real.load('llama3')") for name in FIRST_ROWS}
        cases["huge"] = ("tokview", "small.huge(2_500_000)")
        # In turns, so that a slow spell of the machine falls on all alike.
        rounds = [
            {case: one_run(server, browser, *cases[case]) for case in cases} for _ in range(RUNS)
        ]
        figures = {case: medians([runs[case] for runs in rounds]) for case in cases}
        huge = figures.pop("huge")["first rows"]
        ours, grid = figures.pop("tokview"), figures["ipydatagrid"]
        for name, peer in figures.items():
            target = 0.2 if name == "quak" else None
            yield Result(
                "Cell run to first rows",
                ours["first rows"],
                "ms",
                target,
                name,
                peer["first rows"],
            )
        yield Result("Bytes over the websocket until then", ours["KB"], "KB", 110)
        yield Result(
            "First rows at 2.5 million tokens", huge, "ms", 2, "at 128,256", ours["first rows"]
        )
        yield Result(
            "Keystroke to filtered rows",
            ours["keystroke"],
            "ms",
            0.5,
            "ipydatagrid",
            grid["keystroke"],
        )
        yield Result("The very first keystroke, index included", ours["first keystroke"], "ms")
        yield Result("Jump to the last row", ours["jump"], "ms", 1, "ipydatagrid", grid["jump"])
        yield from playground(server, browser)
