"""Growing and pruning, against encoding the corpus once, and against what people do instead."""

import gc
import logging as messages
import re
import statistics
import time
from collections import Counter

from transformers.utils import logging

from tests.benchmarks.measuring import Result
from tests.benchmarks.sayings import sayings
from tests.support import real
from tests.support.kinds import decoded, ids_of, total
from tokview import Workbench

_NEW = 2000
_ONCE = "one `encode_batch_fast`"


def cpu_seconds(name, work, texts):
    """On a fresh tokenizer, whose cache of words is empty. Returns what `work` made, too."""
    tok = real.load(name)
    gc.collect()
    started = time.process_time()
    made = work(tok, texts)
    return time.process_time() - started, made


def in_turns(name, *works, runs=3):
    rounds = [[cpu_seconds(name, *work) for work in works] for _ in range(runs)]
    times = [statistics.median(own[0] for own in column) for column in zip(*rounds, strict=True)]
    return times, rounds[-1][0][1]


def encode(tok, texts):
    tok.backend_tokenizer.encode_batch_fast(texts)


def extend(tok, texts):
    Workbench(tok).extend(texts, _NEW)
    return tok


def commonest_words(tok, texts):
    counts = Counter(word for text in texts for word in re.findall(r" ?[^\W\d_]+", text))
    words = [word for word, _ in counts.most_common(3 * _NEW)]
    return [word for word, ids in zip(words, ids_of(tok, words), strict=True) if len(ids) > 1][
        :_NEW
    ]


def add_tokens(tok, texts):
    tok.add_tokens(commonest_words(tok, texts))
    return tok


def skeletoken_adds(tok, texts):
    from skeletoken import TokenizerModel

    model = TokenizerModel.from_tokenizer(tok.backend_tokenizer)
    # Shortest first, since it refuses a word that it has made on the way to a longer one.
    words = sorted(commonest_words(tok, texts), key=lambda word: len(word.encode()))
    tok._tokenizer = model.add_tokens_to_vocabulary(words).to_tokenizer()
    return tok


def skeletoken_removes(size):
    """It has no corpus call, so it is given the least used tokens."""

    def work(tok, texts):
        from skeletoken import TokenizerModel

        uses = Counter(id_ for ids in ids_of(tok, texts) for id_ in ids)
        vocab, added = tok.get_vocab(), tok.get_added_vocab()
        ranked = sorted(
            vocab, key=lambda t: (len(t) > 1 and t not in added, -uses[vocab[t]], vocab[t])
        )
        model = TokenizerModel.from_tokenizer(tok.backend_tokenizer)
        tok._tokenizer = model.remove_tokens_from_vocabulary(ranked[size:]).to_tokenizer()
        return tok

    return work


def compared(job, name, language, work, target, rivals):
    held_out, texts = sayings(language)
    (ours, once, tenfold), made = in_turns(name, (work, texts), (encode, texts), (work, texts * 10))
    yield Result(f"{job}, CPU time", ours, "s", target, _ONCE, once)
    yield Result(f"{job}, ten times the corpus", tenfold, "s", 10, "the corpus once", ours)
    tokens, stock = total(made, held_out), real.load(name)
    yield Result(f"{job}, held-out text", tokens, "tokens", None, "before", total(stock, held_out))
    for rival, own in rivals.items():
        seconds, theirs = cpu_seconds(name, own, texts)
        wrong = sum(
            a != b for a, b in zip(decoded(theirs, held_out), decoded(stock, held_out), strict=True)
        )
        cost = f"{len(theirs):,} in all, {seconds / once:.1f} encodings"
        peer = f"{rival} ({cost}, {wrong:,} texts decode wrongly)"
        yield Result(f"{job}, held-out text", tokens, "tokens", None, peer, total(theirs, held_out))


def results():
    logging.disable_progress_bar()
    messages.getLogger("skeletoken").setLevel(messages.ERROR)
    rivals = {"`add_tokens`": add_tokens, "skeletoken": skeletoken_adds}
    for name, target in (("smollm2", 2), ("llama3", 3)):
        yield from compared(f"{name} + {_NEW:,} Russian", name, "ru", extend, target, rivals)
    for name, size, target in (("smollm2", 6000, 2), ("llama3", 12_000, 5)):

        def prune(tok, texts, size=size):
            return Workbench(tok).pruned(texts, size).tokenizer

        rival = {"skeletoken": skeletoken_removes(size)}
        yield from compared(f"{name} to {size:,} German", name, "de", prune, target, rival)
