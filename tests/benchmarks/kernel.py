"""What happens in Python."""

import copy
import io
import statistics
import subprocess
import sys
import tempfile

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tests.benchmarks.measuring import Result, milliseconds, prose
from tests.support import real, small
from tokview import Workbench, example_tokenizer
from tokview.widgets.rpc.request import Request, WidgetState
from tokview.widgets.rpc.special_tab import special_page
from tokview.widgets.rpc.vocabulary_tab import make_page
from tokview.widgets.views import TokenizerView


def results():
    tok = real.load("llama3")
    bench = Workbench(tok)

    def fresh():
        """Another object on the same model, with no index or history yet."""
        other = bench._session.read().new_twin()
        return Workbench(other)

    yield from searching(tok, bench, fresh)
    yield from editing(tok, bench, fresh)
    yield from scaling(bench)
    yield from importing()
    yield Result("The checks, first run", milliseconds(Workbench.check, fresh), "ms")

    def edited():
        bench.add(f"<edit {bench.revision}>")
        return bench

    yield Result("The checks, after an edit", milliseconds(Workbench.check, edited), "ms", 30)


def importing():
    def in_a_new_process(statement, first=""):
        script = f"import time; {first}\nt = time.time(); {statement}; print(time.time() - t)"
        runs = [subprocess.check_output([sys.executable, "-c", script]) for _ in range(3)]
        return statistics.median(map(float, runs)) * 1000

    theirs = "from transformers import AutoTokenizer"
    ours = in_a_new_process("import tokview")
    yield Result("`import tokview`", ours, "ms", 0.1, f"`{theirs}`", in_a_new_process(theirs))
    widgets = in_a_new_process("from tokview import TokenizerView", theirs)
    yield Result("Importing `TokenizerView`, after transformers", widgets, "ms")
    for module in ("pandas", "pyarrow.compute"):
        took = in_a_new_process(f"import {module}", "import numpy")
        yield Result(f"Importing {module}, once, on first use", took, "ms")


def searching(tok, bench, fresh):
    texts = bench.vocab().text.astype(object)

    def warm(query, **options):
        # Another query in between, so that the last result is never simply handed back.
        return milliseconds(lambda _: bench.vocab(query, **options), lambda: bench.vocab("zq"), 15)

    theirs = milliseconds(lambda _: texts.str.contains("word", case=False), runs=15)
    yield Result('Warm `vocab("word")`', warm("word"), "ms", 0.2, "pandas `str.contains`", theirs)
    ids = [[id_] for id_ in range(len(tok))]
    yield Result(
        "First search, index included",
        milliseconds(lambda other: other.vocab("word"), fresh),
        "ms",
        0.5,
        "`batch_decode`",
        milliseconds(lambda _: tok.batch_decode(ids)),
    )
    nested, plain = warm(r"(\s+)+x$", regex=True), warm("wor.d", regex=True)
    yield Result(r"Regex `(\s+)+x$`", nested, "ms", 3, "`wor.d`", plain)
    text = prose(100_000)
    yield Result(
        "`encode` of 100 KB",
        milliseconds(lambda _: bench.encode(text), runs=15),
        "ms",
        1.25,
        "`tok(text, return_offsets_mapping=True)`",
        milliseconds(lambda _: tok(text, return_offsets_mapping=True), runs=15),
    )


def editing(tok, bench, fresh):
    yield Result(
        "Rename of a reserved token",
        milliseconds(lambda other: other.rename(128002, "<a>"), fresh),
        "ms",
        0.02,
        "`deepcopy`",
        milliseconds(lambda _: copy.deepcopy(tok), runs=3),
    )
    names = [f"<|audio_{n}|>" for n in range(20_000)]
    ways = {
        "tokview": lambda other: other.add(names),
        "`add_tokens(names, special_tokens=True)`": lambda b: b.tokenizer.add_tokens(names, True),
        "`add_tokens(names)`": lambda b: b.tokenizer.add_tokens(names),
    }
    # In turns, because a shared machine's speed varies.
    rounds = [{name: milliseconds(way, fresh, 1) for name, way in ways.items()} for _ in range(21)]
    medians = {name: statistics.median(one[name] for one in rounds) for name in ways}
    ours = medians.pop("tokview")
    for peer, theirs in medians.items():
        yield Result("Adding 20,000 special tokens", ours, "ms", 3, peer, theirs)

    def by_hand(folder):
        tok.save_pretrained(folder.name)
        AutoTokenizer.from_pretrained(folder.name)
        Tokenizer.from_file(f"{folder.name}/tokenizer.json")

    yield Result(
        "`save`",
        milliseconds(lambda folder: bench.save(folder.name), tempfile.TemporaryDirectory),
        "ms",
        1.5,
        "save, load and `from_file`",
        milliseconds(by_hand, tempfile.TemporaryDirectory),
    )


def scaling(bench):
    def fetch(subject):
        middle = subject.summary().span // 2
        return milliseconds(
            lambda _: make_page(subject.summary(), subject.search(), middle), runs=21
        )

    huge = fetch(Workbench(small.huge(2_500_000)))
    yield Result("Page fetch at 2.5 million tokens", huge, "ms", 2, "at 128,256", fetch(bench))

    def mixed_import(size):
        rows = "".join(f"<t{n}>,{n % 2 == 0}\n" for n in range(size))
        data = f"token,lstrip\n{rows}".encode()
        return milliseconds(
            lambda tok: Workbench(tok).import_tokens(io.BytesIO(data)), example_tokenizer, 3
        )

    measure, quarter = "Importing 40,000 tokens with alternating flags", mixed_import(10_000)
    yield Result(measure, mixed_import(40_000), "ms", 1.5, "4 × the time for 10,000", 4 * quarter)

    def with_added(size):
        tok = example_tokenizer()
        tok.add_tokens([f"<|code_{n}|>" for n in range(size)])
        return tok

    def everything(tok):
        view = TokenizerView(tok)
        view._repr_mimebundle_()
        special_page(Request(WidgetState(view.workbench), 0), "", [], 0)
        view.workbench.vocab("code_1")
        view.workbench.check()
        view.workbench.rename("<|code_5|>", "<a>")
        view.close()

    large, quarter = (
        milliseconds(everything, lambda n=n: with_added(n), 3) for n in (200_000, 50_000)
    )
    measure = "Display, fold, search, check and rename with 200,000 added tokens"
    yield Result(measure, large, "ms", None, "4 × the time with 50,000", 4 * quarter)
