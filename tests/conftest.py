import functools
import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support import real
from tokview import Workbench, example_tokenizer

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Loading a vocabulary makes many small objects. By default they set off full collections, each of
# which walks through all of torch and transformers.
gc.set_threshold(100_000)


def pytest_collection_finish():
    """Keeps what is imported by now out of later collections, also those that tests ask for."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def tok():
    return example_tokenizer()


@pytest.fixture
def bench(tok):
    return Workbench(tok)


@pytest.fixture(scope="session")
def stock():
    """Real tokenizers shared between tests, which must not edit them."""
    return functools.cache(real.load)


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: shutil.copytree(real.folder(name), tmp_path / name)
