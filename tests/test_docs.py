"""The manual's code runs, its links lead somewhere, and its API page misses nothing."""

import re
from pathlib import Path

import pytest

import tokview
from tests.support import models

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: (page, page.read_text(encoding="utf-8"))
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


@pytest.mark.parametrize("name", [name for name, (_, text) in PAGES.items() if "```python" in text])
def test_the_code_on_a_page_runs(name, tmp_path, monkeypatch):
    if name in ("models.md", "running.md", "surgery.md"):
        models.need_torch()
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", PAGES[name][1], re.DOTALL)
    exec(compile("\n".join(blocks), name, "exec"), {"display": repr})


@pytest.mark.parametrize("name", PAGES)
def test_links_and_images_exist(name):
    page, text = PAGES[name]
    targets = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", PAGES)
def test_links_to_sections_exist(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", PAGES[name][1]):
        headings = re.findall(r"^#+ (.*)", PAGES[Path(target).name or name][1], re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_page_has_every_public_name():
    names = [*tokview.__all__, *(name for name in dir(tokview.Workbench) if name[0] != "_")]
    assert [name for name in names if not re.search(f"`{name}[`(]", PAGES["api.md"][1])] == []
