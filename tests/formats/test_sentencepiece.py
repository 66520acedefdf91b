import io
import random
import shutil

import pytest
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from transformers import AutoTokenizer

from tests.support import real, texts
from tests.support.kinds import decoded, ids_of
from tokview import InputError, SaveError, Workbench

SAMPLES = [*texts.over_unicode(2000), *texts.AWKWARD]


def mistral_file(name="tokenizer.model.v1"):
    return real.package_file("mistral-common", f"mistral_common/data/{name}")


def trained(**options):
    written = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts.english()[:300]),
        model_writer=written,
        vocab_size=500,
        minloglevel=2,
        **options,
    )
    return SentencePieceProcessor(model_proto=written.getvalue())


@pytest.mark.parametrize(
    "name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_240323.model.v3"]
)
def test_mistrals_files_give_the_librarys_ids(name):
    processor, tok = (
        SentencePieceProcessor(str(mistral_file(name))),
        Workbench(mistral_file(name)).tokenizer,
    )
    samples = [*SAMPLES, "[REFERENCE_DOC_3]see[REFERENCE_DOC_12] it"]
    assert tok(samples).input_ids == processor.encode(samples)
    assert decoded(tok, samples) == processor.decode(processor.encode(samples))
    assert (len(tok), tok.bos_token_id, tok.eos_token_id) == (processor.vocab_size(), 1, 2)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize("symbols", [[], ["<sep>"]])
def test_a_learned_word_is_one_token_anywhere_in_a_text(kind, symbols):
    bench = Workbench(trained(model_type=kind, user_defined_symbols=symbols))
    bench.extend(words=["kubernetes"])
    for text in ("kubernetes", "a kubernetes", "on kubernetes it runs <sep>"):
        assert "▁kubernetes" in bench.tokenizer.tokenize(text)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byte_fallback": True, "add_dummy_prefix": False, "normalization_rule_name": "identity"},
        {"user_defined_symbols": ["<sep>", "stat", "(+)"], "remove_extra_whitespaces": False},
        {"unk_id": 3, "pad_id": 0, "bos_id": -1, "eos_piece": "[EOS]"},
    ],
)
def test_a_processor_with_the_trainers_options(kind, options):
    processor = trained(model_type=kind, **options)
    tok = Workbench(processor).tokenizer
    samples = [
        *texts.english()[300:400],
        "<sep>a statement<sep> (+) b",
        "  two   spaces ",
        "ＡＢ ﬁ 界",
    ]
    if kind == "unigram":  # Equally likely splits of a run of signs are ties.
        samples = [text for text in samples if not any(sign * 3 in text for sign in "=-*.>")]
    assert ids_of(tok, samples) == processor.encode(samples)
    roles = (tok.unk_token_id, tok.bos_token_id, tok.eos_token_id, tok.pad_token_id)
    theirs = (processor.unk_id(), processor.bos_id(), processor.eos_id(), processor.pad_id())
    assert [-1 if id_ is None else id_ for id_ in roles] == list(theirs)


def test_a_save_carries_the_file_and_never_changes_it(tmp_path):
    source = shutil.copy(mistral_file(), tmp_path / "tokenizer.model")
    stamp, bench = source.stat().st_mtime_ns, Workbench(tmp_path)
    bench.rename("</s>", "<end>")
    with pytest.raises(SaveError, match="never changes the file that it has opened"):
        bench.save(tmp_path)
    bench.save(tmp_path / "out")
    assert SentencePieceProcessor(str(tmp_path / "out/tokenizer.model")).id_to_piece(2) == "<end>"
    bench.undo()
    bench.add("<audio>")
    assert "tokenizer.model" not in bench.save(tmp_path).written
    assert ids_of(AutoTokenizer.from_pretrained(tmp_path), SAMPLES) == ids_of(
        bench.tokenizer, SAMPLES
    )
    assert (source.stat().st_mtime_ns, source.read_bytes()) == (stamp, mistral_file().read_bytes())


def test_refusals(tmp_path):
    whole, path = trained().serialized_model_proto(), tmp_path / "a.model"
    for data in (
        b"",
        b"\x80\x04 a pickle",
        *(whole[:size] for size in range(1, 3000, 37)),
        whole[:-9],
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match="not a whole SentencePiece model"):
            Workbench(path)
    with pytest.raises(InputError, match="word or character model"):
        Workbench(trained(model_type="word"))
    with pytest.raises(InputError, match="not a whole"):
        Workbench(SentencePieceProcessor())


def test_stacked_accents_and_symbols_that_the_normalizer_changes():
    processor, samples = (
        trained(byte_fallback=True),
        ["Vie\u0323\u0302t", "\u1112\u1161\u11ab か\u3099"],
    )
    assert ids_of(Workbench(processor).tokenizer, samples) == processor.encode(samples)
    assert "approximate splitting" not in Workbench(processor).summary().facts
    assert (
        "approximate splitting" in Workbench(trained(user_defined_symbols=["\n"])).summary().facts
    )


def test_a_damaged_model_is_refused_or_works(tmp_path):
    whole, path, chance = trained().serialized_model_proto(), tmp_path / "a.model", random.Random(0)
    refusals = 0
    for _ in range(40):
        at = chance.choice([chance.randrange(8000), chance.randrange(len(whole))])
        path.write_bytes(whole[:at] + chance.randbytes(4) + whole[at + 4 :])
        try:
            assert Workbench(path).encode("a test").ids
        except InputError:
            refusals += 1
    assert refusals > 10
