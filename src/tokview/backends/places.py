"""Where a tokenizer's files may be, from what the object remembers of its loading."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE


def likely_places(attributes: Mapping[str, Any], known: Path | None) -> tuple[Path, ...]:
    if known:
        return (known,)
    # The paths that some classes keep know about subfolders and revisions; the name does not.
    kept = {**attributes.get("init_kwargs", {}), **attributes}
    files = [path for key, path in kept.items() if key.endswith("_file") and isinstance(path, str)]
    places = [Path(file).parent for file in files]
    if name := str(attributes.get("name_or_path") or ""):
        places += [Path(name), *_cached_snapshot(name)]
    with suppress(OSError):  # The working directory may be gone.
        places = [place.absolute() for place in places]
    return tuple(dict.fromkeys(places))


def _cached_snapshot(name: str) -> Iterator[Path]:
    if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not Path(name).exists():
        for file in (CONFIG_FILE, TOKENIZER_FILE):
            with suppress(ValueError):
                if isinstance(cached := try_to_load_from_cache(name, file), str):
                    yield Path(cached).parent
