"""Opening by name with a revision, a subfolder and a token, and files that Git LFS left behind."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import classes, small
from tests.support.oracle import files_in
from tokview import InputError, Workbench

SECRET = "hf_only_for_this_test"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"


@pytest.fixture
def private_hub(tmp_path):
    """Serves `tmp_path / "repo"` as revision v2 of me/private, to the bearer of the secret."""
    commit, repo = "a" * 40, tmp_path / "repo"

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            revision, _, name = self.path.removeprefix("/me/private/resolve/").partition("/")
            body, status, error = b"", 404, "EntryNotFound"
            if self.headers["Authorization"] != f"Bearer {SECRET}":
                status, error = 401, "RepoNotFound"
            elif revision in ("v2", commit) and (repo / name).is_file():
                body, status, error = (repo / name).read_bytes(), 200, ""
            self.send_response(status)
            self.send_header("X-Error-Code", error)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_private_subfolder_at_a_revision_and_the_token_is_never_kept(private_hub, tmp_path):
    small.wordpiece().save_pretrained(tmp_path / "repo")
    classes.sentencepiece_folder(tmp_path / "repo" / "text")
    job = f"""
import sys; sys.modules["torch"] = None
from tokview import Workbench
bench = Workbench("me/private", revision="v2", subfolder="text", token={SECRET!r})
print(bench, bench.add("<a>"), bench.save("out"), bench.to_code(), vars(bench.tokenizer))
"""
    hub = {"HF_ENDPOINT": private_hub, "HF_HUB_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-c", job]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | hub, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    saved = files_in(tmp_path / "out")
    assert saved["tokenizer.model"] == (tmp_path / "repo/text/tokenizer.model").read_bytes()
    assert not any(SECRET.encode() in data for data in (*saved.values(), done.stdout, done.stderr))


def test_a_vocabulary_file_on_the_hub_is_screened_before_it_is_loaded(private_hub, tmp_path):
    (repo := tmp_path / "repo").mkdir()
    (repo / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    (repo / "vocab.txt").write_text("[UNK]\n" + "a" * 10_001)
    job = f"""
import sys; sys.modules["torch"] = None
import tokview; tokview.Workbench("me/private", revision="v2", token={SECRET!r})
"""
    hub = {"HF_ENDPOINT": private_hub, "HF_HUB_CACHE": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "-c", job], env=os.environ | hub, capture_output=True)
    assert b"a token in vocab.txt is 10,001" in done.stderr


def test_a_subfolder_of_a_folder(tmp_path):
    small.wordpiece().save_pretrained(tmp_path)
    small.unigram().save_pretrained(tmp_path / "text")
    assert Workbench(tmp_path, subfolder="text").tokenizer.unk_token == "<unk>"
    with pytest.raises(InputError, match=r"no file or folder at .*image"):
        Workbench(tmp_path, subfolder="image")


def test_options_that_cannot_apply_are_refused(tok, tmp_path):
    tok.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="revision= is for a hub name"):
        Workbench(tmp_path, revision="v2")
    with pytest.raises(InputError, match="loaded already"):
        Workbench(tok, subfolder="text")
    with pytest.raises(InputError, match="revision must be a str"):
        Workbench("me/private", revision=2)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"])
def test_a_git_lfs_pointer_is_named_as_one(tok, tmp_path, name):
    tok.save_pretrained(tmp_path)
    (tmp_path / name).write_text(LFS_POINTER)
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match=f"{name} is a Git LFS pointer"):
            Workbench(source)


@pytest.mark.parametrize(
    ("name", "cls"), [("vocab.txt", "BertTokenizer"), ("tokenizer.model", "LlamaTokenizer")]
)
def test_a_pointer_in_place_of_the_only_vocabulary(tmp_path, name, cls):
    (tmp_path / "tokenizer_config.json").write_text(f'{{"tokenizer_class": "{cls}"}}')
    (tmp_path / name).write_text(LFS_POINTER)
    with pytest.raises(InputError, match=f"{name} is a Git LFS pointer"):
        Workbench(tmp_path)


def test_a_pointer_in_place_of_a_side_file_that_the_class_reads(copy_of):
    folder = copy_of("whisper")
    (folder / "normalizer.json").write_text(LFS_POINTER)
    with pytest.raises(InputError, match=r"normalizer\.json is a Git LFS pointer"):
        Workbench(folder)
