"""Config files in the shapes that users and model makers write."""

import json

VISION_ROLES = [
    f"{name}_token" for name in ("image", "boi", "eoi", *(f"part{n}" for n in range(40)))
]


def vision_roles():
    """45 roles, some as objects, and long numbered runs among the additional tokens."""
    roles = {role: f"<|{role.removesuffix('_token')}|>" for role in VISION_ROLES}
    extras = [*roles.values(), *(f">>UNUSED_{n}<<" for n in range(119, 400))]
    flags = dict.fromkeys(("lstrip", "normalized", "rstrip", "single_word"), False)
    return {
        **roles,
        "additional_special_tokens": [*extras, *(f"<|image_reg_{n}|>" for n in range(1, 5))],
        "eos_token": {"content": "<|end_of_text|>", **flags},
        "pad_token": "<|pad|>",
    }


def speech_v5():
    return {
        "backend": "tokenizers",
        "bos_token": "<|bos|>",
        "eos_token": "<|eos|>",
        "extra_special_tokens": ["<|speech|>", *(f"<|reserved_{n}|>" for n in range(1, 81))],
        "model_max_length": 1000000000000000019884624838656,
        "tokenizer_class": "TokenizersBackend",
    }


def numbered_v4():
    flags = dict.fromkeys(("lstrip", "normalized", "rstrip", "single_word"), False)
    names = ["<unk>", "<s>", "</s>", *(f"<SPECIAL_{n}>" for n in range(3, 1000))]
    return {
        "add_bos_token": True,
        "added_tokens_decoder": {
            str(id_): {"content": name, "special": True, **flags} for id_, name in enumerate(names)
        },
        "bos_token": {"__type": "AddedToken", "content": "<s>", **flags},
        "chat_template": [{"name": "default", "template": "{{ messages[0].content }}"}],
        "pad_token": None,
    }


def write(folder, config, name="tokenizer_config.json"):
    (folder / name).write_text(json.dumps(config, indent=2), encoding="utf-8")
    return folder / name
