"""Lists and dicts that were pasted as JSON, or as Python prints them."""

import ast
import json
import re
from typing import Any

from tokview.core.errors import InputError
from tokview.core.files import parse_json, within_nesting_limit
from tokview.core.limits import check_text

_STRING = r'''"(?:[^"\\]|\\.)*"'''
_ONLY_IN_PYTHON = re.compile(r"'|\b(?:None|True|False)\b|,\s*[\]}]")


def parse_pasted(name: str, text: str) -> Any:
    check_text(name, text)
    if not _ONLY_IN_PYTHON.search(re.sub(_STRING, '""', text)):
        return parse_json(name, text)
    try:
        return within_nesting_limit(name, json.loads(json.dumps(ast.literal_eval(text.strip()))))
    except SyntaxError as error:
        cause = f"line {error.lineno}: {error.msg}"
    except (ValueError, TypeError, RecursionError, MemoryError):
        cause = "only lists, dicts, strings, numbers, True, False and None can be read"
    raise InputError(f"{name} is neither JSON nor Python's printed form: {cause}.")
