import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import gguf_files, models, real
from tests.support.models import put
from tests.support.needs import needs_v5
from tests.support.oracle import files_in
from tokview import Workbench
from tokview.cli import main

GENERATION = "generation_config.json"


@pytest.fixture
def folder(tmp_path):
    return models.checkpoint(tmp_path / "run")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_exit_codes_follow_severity(run, folder):
    status, out, _ = run("check", folder, "--strict")
    assert (status, out.splitlines()[-1]) == (
        0,
        "All checks passed for the tokenizer and its LlamaForCausalLM.",
    )
    put(folder / GENERATION, pad_token_id=0)
    assert (run("check", folder)[0], run("check", folder, "--strict")[0]) == (0, 1)
    put(folder / GENERATION, eos_token_id=7)
    before = files_in(folder)
    status, out, _ = run("check", folder)
    assert (status, files_in(folder)) == (1, before)
    assert out.startswith(f"{folder}: error stop-id-wrong [*] ")
    assert "Found 1 error and 1 warning" in out
    assert json.loads(run("check", folder, "--json")[1]) == [
        f.to_dict() for f in Workbench(folder).check()
    ]


def test_fix_writes_only_what_it_names(run, folder):
    put(folder / GENERATION, eos_token_id=7)
    before = files_in(folder)
    status, out, err = run("check", folder, "--fix", "--json")
    assert (status, [found["code"] for found in json.loads(out)]) == (0, ["double-bos"])
    assert f"Wrote and verified {GENERATION}." in err
    assert [name for name, data in files_in(folder).items() if data != before[name]] == [GENERATION]
    after = files_in(folder)
    assert (run("check", folder, "--fix")[0], files_in(folder)) == (0, after)


def test_fix_does_not_trade_a_warning_for_an_error(run, copy_of):
    folder = copy_of("gpt2-short")
    before = files_in(folder)
    status, out, _ = run("check", folder, "--fix")
    assert (status, files_in(folder)) == (0, before)
    assert "The usual fix would cause embedding-too-small" in out


@needs_v5
def test_the_pipeline_is_restored_only_on_request(run, copy_of):
    folder, code = copy_of("smollm2-short"), "pipeline-differs-from-file"
    assert f"{code} Its" in run("check", folder, "--fix")[1]
    assert f"Fixed {code}" in run("check", folder, "--fix", "--fixable", code)[1]


def test_a_hub_name_is_checked_with_its_model_and_never_written(run):
    status, out, _ = run("check", real.HUB["gpt2"])
    assert (status, "its GPT2LMHeadModel" in out, "[*]" in out) == (0, True, False)
    assert run("check", real.HUB["gpt2"], "--fix")[0] == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "./gone"],
        ["check", __file__],
        ["check"],
        ["chek", "x"],
        ["diff", "./a", "./b"],
        [],
    ],
)
def test_unusable_input_gets_one_line(run, arguments):
    status, out, err = run(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)


def test_an_interrupted_save_is_only_reported_without_fix(run, folder):
    before, journal = files_in(folder), folder / ".tokview-save"
    (journal / "old").mkdir(parents=True)
    (journal / "touched.json").write_text("[]")
    (folder / "tokenizer_config.json").rename(journal / "old/tokenizer_config.json")
    (folder / "tokenizer_config.json").write_text(
        "A tokview save into this folder was interrupted, so these files must not be loaded.\n"
        "To get the previous tokenizer back:  import tokview; tokview.recover(<this folder>)\n"
    )
    interrupted = files_in(folder)
    for arguments in (["check", folder], ["diff", folder, folder]):
        status, _, err = run(*arguments)
        assert (status, "interrupted" in err, files_in(folder)) == (2, True, interrupted)
    assert (run("check", folder, "--fix")[0], files_in(folder)) == (0, before)


def test_diff_and_text_that_would_drive_a_terminal(run, folder, tmp_path):
    assert run("diff", folder, folder)[0] == 0
    bench, other = Workbench(folder), tmp_path / "a\x1b[2J\nb"
    bench.add("<\x1b[31m\u202e>")
    bench.save(other)
    status, out, _ = run("diff", folder, other)
    assert (status, r"<\x1b[31m\u202e>" in out) == (1, True)
    assert json.loads(run("diff", folder, other, "--json")[1])["verdict"] == "extended"
    assert run("check", other)[1].startswith(rf"{tmp_path}/a\x1b[2J\nb: ")


def test_the_installed_program_imports_no_widget_and_no_torch(folder):
    put(folder / GENERATION, eos_token_id=7)
    program = Path(sys.executable).with_name("tokview")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", program, "check", folder],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "stop-id-wrong" in done.stdout) == (1, True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "tokview.checks.catalogue" in imported
    assert not imported & {"torch._C", "anywidget", "ipywidgets", "IPython", "tokview.widgets"}


def test_a_runtime_adds_its_checks(run, bench, tmp_path):
    bench.add("<x>", lstrip=True)
    bench.save(tmp_path)
    assert "flags-ignored" not in run("check", tmp_path)[1]
    assert "flags-ignored" in run("check", tmp_path, "--runtime", "llama.cpp")[1]
    assert run("check", tmp_path, "--runtime", "vllm")[0] == 2


def test_files_of_other_formats(run, tok, tmp_path):
    keys = gguf_files.byte_level_keys(tok, "gpt-2")
    path = gguf_files.write(tmp_path / "a.gguf", **keys)
    tok.save_pretrained(tmp_path / "folder")
    assert run("diff", tmp_path / "folder", path)[0] == 0
    assert "not a folder of your own" in run("check", path, "--fix")[2]
    (ranks := tmp_path / "a.tiktoken").write_bytes(
        b"".join(b"%s %d\n" % (base64.b64encode(bytes([byte])), byte) for byte in range(256))
    )
    assert "--pattern" in run("check", ranks)[2]
    assert "pad-missing" in run("check", ranks, "--pattern", "gpt-2")[1]


def test_an_ignored_check_does_not_fail_and_a_misspelt_one_is_refused(run, folder):
    put(folder / GENERATION, pad_token_id=0)
    assert run("check", folder, "--strict", "--ignore", "double-bos,model-ids-differ")[0] == 0
    before = files_in(folder)
    status, _, err = run("check", folder, "--fix", "--ignore", "model-id-differ")
    assert (status, "Did you mean 'model-ids-differ'" in err) == (2, True)
    assert run("check", folder, "--fix", "--ignore", "model-ids-differ")[0] == 0
    assert files_in(folder) == before


def test_a_finding_that_its_cause_hides_can_still_be_fixed_by_name(run, folder):
    put(folder / "config.json", eos_token_id=7)
    put(folder / GENERATION, eos_token_id=7)
    status, out, _ = run("check", folder, "--fix", "--fixable", "model-ids-differ")
    assert (status, out.startswith("Fixed model-ids-differ")) == (0, True)


@pytest.fixture
def data(tmp_path):
    rows = [{"text": "Hello"}, {"text": "<|bos|><script>alert('é')</script>"}, {"text": None}]
    path = tmp_path / "rows.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_the_faults_of_data_are_warnings(run, folder, data):
    assert run("check", folder, "--data", data)[0] == 0
    status, out, _ = run("check", folder, "--data", data, "--strict", "--format", "json")
    warned = {one["code"]: one for one in json.loads(out) if one["severity"] == "warning"}
    assert (status, list(warned)) == (1, ["double_bos", "unreadable"])
    assert "1 of 3 rows in rows.jsonl" in warned["double_bos"]["message"]
    ignoring = ("--ignore", "double_bos", "--ignore", "unreadable")
    assert run("check", folder, "--data", data, "--strict", *ignoring)[0] == 0


def test_data_with_other_columns_names_the_options(run, folder, tmp_path):
    (tmp_path / "rows.csv").write_text("ask,say\nHello there,Hi you\n")
    arguments = ("check", folder, "--strict", "--data", tmp_path / "rows.csv")
    status, _, err = run(*arguments)
    assert (status, "--columns and --layout" in err) == (2, True)
    assert run(*arguments, "--columns", "ask,say", "--layout", "prompt_completion")[0] == 0
    assert run("check", folder, "--max-length", "5")[0] == 2


def test_the_page_has_the_findings_and_the_faulty_rows_and_no_script(run, folder, data):
    put(folder / GENERATION, eos_token_id=7)
    status, page, _ = run("check", folder, "--data", data, "--format", "html")
    assert (status, page.startswith("<!doctype html>"), page.isascii()) == (1, True, True)
    for part in ("stop-id-wrong", "doubled BOS: 1 row", "Row 1", "no value in the column", "1,014"):
        assert part in page
    assert "<script" not in page
