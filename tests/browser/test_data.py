import json

from playwright.sync_api import expect

from tests.support.browser import button, open_tab, textbox

RUSSIAN = "Привет, мир."


def test_a_corpus_folder_is_asked_for_its_encoding_and_offers_its_splits(notebook, tmp_path):
    for split, text in (("train", RUSSIAN), ("test", "Пока <b>всё</b>.")):
        (tmp_path / f"{split}.txt").write_bytes(f"{text}\n".encode("cp1251") * 5)
    view = notebook.show("TokenizerView(example_tokenizer())")
    open_tab(view, "Corpus")
    textbox(view, "Corpus path").fill(str(tmp_path))
    button(view, "Read").click()
    expect(view.get_by_role("alert")).to_contain_text("line 1 has the byte 0xcf")
    expect(view.get_by_role("alert")).not_to_contain_text("encoding=")
    view.get_by_role("combobox", name="Encoding").select_option("cp1252")
    as_read = view.get_by_role("group", name="Corpus as read")
    expect(as_read).to_contain_text(RUSSIAN.encode("cp1251").decode("cp1252"))
    as_read.get_by_role("combobox", name="Encoding").select_option("cp1251")
    expect(as_read).to_contain_text(RUSSIAN)
    as_read.get_by_role("combobox", name="Split").select_option("test")
    expect(as_read).to_contain_text("Пока <b>всё</b>.")


def test_a_generator_loses_no_row_to_the_question_for_its_column(notebook):
    view = notebook.show(
        "rows = ({'de': f'Satz {n}', 'en': 'one'} for n in range(50))\n"
        "TokenizerView(example_tokenizer(), corpus=rows)"
    )
    button(view.get_by_role("group", name="Column"), "de").click()
    expect(view).to_contain_text("50 texts")
    expect(view.get_by_role("group", name="Corpus as read")).to_contain_text("Satz 0")


def test_a_dataset_file_is_asked_for_its_encoding(notebook, tmp_path):
    row = json.dumps({"instruction": RUSSIAN, "output": " Да."}, ensure_ascii=False)
    (path := tmp_path / "rows").write_bytes(f"{row}\n".encode("cp1251") * 3)
    view = notebook.show(f"DatasetView(example_tokenizer(), {str(path)!r})")
    expect(view).to_contain_text("rows is not text in UTF-8")
    view.get_by_role("combobox", name="Encoding").select_option("cp1251")
    expect(view).to_contain_text("All 3 rows")
    expect(view.get_by_role("combobox", name="Column of the prompt")).to_have_value("instruction")


def test_a_token_list_is_asked_for_its_encoding(notebook, tmp_path):
    (path := tmp_path / "tokens.txt").write_bytes("<мир>\n".encode("cp1251"))
    view = notebook.show("tok = example_tokenizer(); TokenizerView(tok)")
    open_tab(view, "Special tokens")
    view.locator("input[type=file]").first.set_input_files(path)
    preview = view.get_by_role("group", name="Import preview")
    preview.get_by_role("combobox", name="Encoding").select_option("cp1251")
    expect(preview).to_contain_text("'<мир>'")
    button(preview, "Import").click()
    notebook.wait_for("'<мир>' in tok.get_vocab()", True)
