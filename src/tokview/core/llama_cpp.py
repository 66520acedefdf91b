"""Facts about llama.cpp and its converter. docs/llama-cpp.md names the version."""

import hashlib
import re

from tokview.core.choices import Runtime
from tokview.core.state import State

RUNTIME: Runtime = "llama.cpp"
_STOP_NAMES = """
<|eot_id|> <|eot|> <|eom_id|> <|im_end|> <|end|> <|return|> <|call|> <|calls|> <|flush|>
<end_of_turn> <end_of_utterance> <|endoftext|> <|end_of_text|> </s> <eos> <turn|> <EOT> _<EOT>
[EOT] [EOS] <|tool_response> <｜end▁of▁sentence｜> [e~[ <|ifm|im_end|>
<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD] <|fim_repo|> <|repo_name|> <fim-repo> <REPO>
<reponame> <|file_sep|>
"""
#: It stops at eos, and at tokens with these names.
STOP_NAMES = frozenset(_STOP_NAMES.split())
#: For these models, the converter itself makes the next turn's opening a stop.
GLM_MODELS = re.compile("glm", re.IGNORECASE)
GLM_STOP_NAMES = ("<|user|>", "<|observation|>")
#: The converter makes such an added token special. Those for filling in code are left out here.
LOOKS_SPECIAL = re.compile(r"<[|｜](?!fim|repo_name|file_sep).*[|｜]>")
SENTENCEPIECE_FILE = "tokenizer.model"
#: In a model with such a name, markers swallow the whitespace after them.
STRIPS_AFTER_MARKERS = re.compile("phi-?3", re.IGNORECASE)
#: The converter knows a pre-tokenizer by the SHA-256 of this text's ids.
FINGERPRINT_TEXT = (
    "\n \n\n \n\n\n \t \t\t \t\n  \n   \n    \n     \n🚀 (normal) 😶\u200d🌫️ (multipl"
    "e emojis concatenated) ✅ 🦙🦙 3 33 333 3333 33333 333333 3333333 33333333 3.3 3..3"
    " 3...3 កាន់តែពិសេសអាច😁 ?我想在apple工作1314151天～ ------======= нещ"
    "о на Български ''''''```````\"\"\"\"......!!!!!!?????? I've been 'told he's th"
    "ere, 'RE you sure? 'M not sure I'll make it, 'D you like some tea? We'Ve a'lL"
)
_FINGERPRINTS = """
b6e8e151=chatglm-bpe 81d72c73=chatglm-bpe a1336059=glm4 9ca2dd61=glm4 cdf5f353=glm4
1431a23e=minerva-7b 6e4d72c6=domyn-small 7e57df22=hunyuan bba3b336=hunyuan-dense e6ddf9c6=hy_v4
a6b57017=falcon-h1 60476e12=falcon-h1 3eda48b4=falcon-h1 48f8e02c=falcon-h1 81212dc7=kimi-k2
d4540891=qwen2 1444df51=qwen35 66b8d4e1=grok-2 f5c965e4=gpt-4o 6e040dfe=qwen2
b3d1dd86=jina-v2-de 0fe1cf6e=gpt-2 df1bc34a=gpt-2 9e454714=lfm2 846deafc=gemma4
0a766d03=spark2_5 1f9825a3=k2-horizon 0ef9807a=llama-bpe 049ecf76=deepseek-llm
347715f5=deepseek-coder 8aeee386=falcon 0876d13b=jina-v2-en 9d032fcb=falcon3
8e622958=bert-bge-large b6dc8df9=olmo 35d91631=starcoder 3ce83efd=gpt-2 32d85c31=domyn-edge
6221ad28=refact 9c2227e4=command-r d772b220=tiny_aya 52df12b4=cohere2moe d5420e60=flint
e636dc30=qwen2 a8594e3e=dbrx c7699093=jina-v1-en 171aeeed=jina-v2-es 27949a24=jina-v2-de
a023e9fd=jina-v5-nano c136ed14=smaug-bpe c7ea5862=poro-chat 7967bfa4=jina-v2-code
7fc505bd=viking b53802fb=jais bc5108ee=jais-2 7b3e7548=codeshell 63b97e42=tekken 85505942=smollm
3c30d3ad=bloom bc01ce58=gpt3-finnish 4e2b24cc=exaone fcace8b9=phi-2 60824e3c=chameleon
8b5a93ed=roberta-bpe ad851be1=gigachat d4c8f286=megrez 877081d1=deepseek-v3
b3f499bb=deepseek-r1-qwen ccc2ef01=gpt-4o 7dec8608=superbpe 1994ffd0=trillion
96a5f08b=bailingmoe d353350c=llama4 0e9433cb=pixtral d5f1dd6f=seed-coder b0a6b1c0=a.x-4.0
f6791d19=midm-2.0 169bf029=lfm2 2085e163=exaone4 a1e163ec=mellum a0b64b43=modern-bert
49fc0303=afmoe 9b1be57e=bailingmoe2 53e32597=granite-docling f4f37b6c=minimax-m2 4a2e2aba=kormo
9d70134b=youtu 16389f0a=solar-open 6c81ce32=exaone-moe d30d75d9=qwen35 b4b8ca1f=joyai-llm
e4d54df1=kanana2 862f8277=f2llmv2 62f6fb0a=sarvam-moe f728162c=talkie 36f3066e=minicpm5
f2410721=granite-embed-multi-97m 789696f5=granite-embed-multi-311m 9dcf830e=mellum2
972da7b5=laguna 65366022=ufakzeka 4b05e02d=mmbert a9af07a8=k2-horizon 5635e1c8=inkling2
"""
#: The converter's name for each pre-tokenizer, by the first eight digits of its fingerprint.
_PRE_TOKENIZERS = {entry[:8]: entry[9:] for entry in _FINGERPRINTS.split()}
WHERE_TO_NAME = "get_vocab_base_pre in convert_hf_to_gguf.py, or in its conversion/base.py"


def is_fingerprinted(state: State) -> bool:
    """Tells whether the converter must know this tokenizer's fingerprint.

    It must for byte-level BPE and WordPiece. It takes other kinds by their pieces and scores.
    """
    spelling = state.spelling
    return state.pipeline is not None and bool(spelling.byte_alphabet or spelling.continuation)


def find_pre_tokenizer_name(ids: list[int]) -> str | None:
    """Finds the converter's name for a tokenizer that gives these ids for `FINGERPRINT_TEXT`."""
    return _PRE_TOKENIZERS.get(_fingerprint(ids)[:8])


def write_naming_line(ids: list[int], name: str | None) -> str:
    """Writes the line of code that would teach the converter this fingerprint."""
    return f'if chkhsh == "{_fingerprint(ids)}": res = "{name or "NAME OF THE BASE MODEL"}"'


def _fingerprint(ids: list[int]) -> str:
    return hashlib.sha256(str(ids).encode()).hexdigest()
