"""Takes the manual's screenshots in JupyterLab. Run as `python -m scripts.take_screenshots`."""

import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

from tests.support import browser as lab

IMAGES = Path(__file__).parents[1] / "docs" / "images"
LLAMA = """
tok = real.load("llama3"); tok.name_or_path = "Llama-3"
view = TokenizerView(tok, height=516); bench = view.workbench
bench.claim("[TOOL_CALL]")
bench.add(["<audio_soft_token>", "<start_of_audio>", "<end_of_audio>"])
bench.set_role("audio_token", "<audio_soft_token>")
view
"""
DATASET = """
import random
random.seed(0)
question = "How many apples are left? "
ask = lambda: {"role": "user", "content": question * int(1 + random.expovariate(0.4))}
reply = {"role": "assistant", "content": "There were 24, so 14 are left."}
rows = [[ask(), *[reply] * (random.random() > 0.02)] for _ in range(20_000)]
DatasetView(example_tokenizer(), rows, assistant_only_loss=True, height=470)
"""
ENDLESS = """
import shutil
from pathlib import Path
from tests.support import models
shutil.copytree(real.with_weights("smollm2"), "my-finetune")
models.put(Path("my-finetune/generation_config.json"), eos_token_id=0)
TokenizerView("my-finetune", height=440)
"""
CORPUS = """
from tests.benchmarks.sayings import sayings
from pathlib import Path
import json
for name, language in (("russian", "ru"), ("english", "en")):
    Path(f"{name}.jsonl").write_text("\\n".join(map(json.dumps, sayings(language)[1])))
tok = real.load("smollm2"); tok.name_or_path = "SmolLM2"
TokenizerView(tok, corpus="russian.jsonl", other_text="english.jsonl", height=450)
"""
TRANSPLANT = """
name = "HuggingFaceTB/SmolLM2-135M"
TokenizerDiff(name, "EleutherAI/pythia-70m", model=name, height=400)
"""
GROWN = """
from transformers import AutoModelForCausalLM, AutoTokenizer
name = "HuggingFaceTB/SmolLM2-135M"
model = AutoModelForCausalLM.from_pretrained(name).float()
text = "The capital of France is Paris, and the capital of Italy is a flamingo."
view = TokenizerView(
    AutoTokenizer.from_pretrained(name), model, text=text, height=450,
    corpus="russian.jsonl", other_text=sayings("en")[0][:20],
)
view.workbench.extend("russian.jsonl", 2000, keep=sayings("en")[1][:3000])
view.workbench.sync_model()
view
"""
GPT2 = """
from transformers import AutoModelForCausalLM, AutoTokenizer, logging
logging.disable_progress_bar()
name = "openai-community/gpt2"
model = AutoModelForCausalLM.from_pretrained(name)
TokenizerView(AutoTokenizer.from_pretrained(name), model, query="o", height=500)
"""


def shoot(view: Any, name: str) -> None:
    view.page.wait_for_timeout(1500)
    expect(view.locator("[aria-busy=true]:visible")).to_have_count(0)
    view.screenshot(path=IMAGES / f"{name}.png")


def run_the_model(view: Any) -> None:
    lab.button(view, "Quality").click()
    lab.textbox(view, "Tokens to train on").fill("4,000")
    lab.button(view, "Train the new rows").click()
    expect(view).to_contain_text("Done: Train", timeout=900_000)
    lab.button(view, "Evaluate").click()
    expect(view).to_contain_text("a sample of", timeout=600_000)
    shoot(view, "quality")
    lab.open_tab(view, "Playground")
    view.get_by_role("checkbox", name="Loss").check()
    expect(view).to_contain_text("Mean loss")
    view.get_by_role("option", name="flam").hover()
    shoot(view, "loss")


def tour(notebook: Any) -> None:
    view = notebook.show(LLAMA)
    view.get_by_role("searchbox", name="Search tokens").fill("hello")
    lab.cell(lab.grid_of(view), "24748").click()
    lab.button(view, "Charts").click()
    shoot(view, "vocabulary")
    lab.button(view, "audio <audio_soft_token> 128256").click()
    shoot(view, "special-tokens")
    lab.open_tab(view, "Changes")
    shoot(view, "changes")
    lab.open_tab(view, "Checks")
    notebook.python("tok.boa_token = '<start_of_audio>'")
    shoot(view, "checks")
    notebook.python("bench.undo()")
    lab.open_tab(view, "Playground")
    lab.textbox(view, "Text").fill(
        "Flamingos 🦩 say:\n<start_of_audio>honk<end_of_audio> 12345 times."
    )
    view.get_by_role("option").nth(2).hover()
    shoot(view, "playground")
    shoot(notebook.show("TokenizerDiff(real.load('llama3'), tok, height=330)"), "diff")
    view = notebook.show("Playground(real.load('bert'), text='Héllo, tokenizers!', height=450)")
    lab.button(view, "Stages").click()
    shoot(view, "stages")
    view = notebook.show(CORPUS)
    lab.button(view, "Grow").click()
    expect(view).to_contain_text("split as before")
    shoot(view, "corpus")
    view = notebook.show(ENDLESS)
    lab.open_tab(view, "Checks")
    shoot(view, "never-stops")
    view = notebook.show(TRANSPLANT)
    lab.button(view, "Move the model to it…").click()
    lab.textbox(view, "Folder for the transplanted copy").fill("draft")
    shoot(view, "transplant")
    run_the_model(notebook.show(GROWN))

    notebook.set_theme("dark")
    view = notebook.show(GPT2)
    view.get_by_label("Kind", exact=True).select_option(label="Untrained")
    lab.cell(lab.grid_of(view), "42089").click()
    shoot(view, "untrained")
    view = notebook.show("Playground(example_tokenizer(), height=270)")
    lab.button(view, "Chat").click()
    shoot(view, "chat")
    view = notebook.show(DATASET)
    lab.textbox(view, "Max length").fill("64")
    expect(view.get_by_role("progressbar")).to_have_count(0)
    shoot(view, "dataset")


def main() -> None:
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as folder,
        lab.jupyter(Path(folder)) as server,
    ):
        size = {"viewport": {"width": 1100, "height": 900}, "device_scale_factor": 1.5}
        notebook = lab.open_notebook(server, lab.launch_chromium(playwright), **size)
        notebook.python(lab.IMPORTS)
        tour(notebook)


if __name__ == "__main__":
    main()
