"""Small chat templates for the example tokenizer, each with one habit."""

PROMPT = "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"


def turns(body="{{ m.content }}", end="<|eos|>", prompt=PROMPT, start="{{ bos_token }}"):
    loop = "{% for m in messages %}<|turn|>{{ m.role }}\n" + body + end + "{% endfor %}"
    return start + loop + prompt
