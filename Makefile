PYTHON ?= python3
LAB := .venv-lab
TEST := .venv-test
# The tests start many interpreters, so bytecode is kept. Two workers already fill two cores.
# The conftest files name the groups. In the order of collection, the long browser group is first.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(TEST)/bin/pytest \
	-n 2 --dist loadgroup --no-loadscope-reorder

.PHONY: lab test torch lint bundle watch docs bench releases exhaustive

lab: $(LAB)/.ready
	$(LAB)/bin/jupyter lab notebooks/01-add-audio-tokens.ipynb $(if $(filter 0,$(shell id -u)),--allow-root) $(ARGS)

# Without --nbval-current-env, nbval would look for a kernel installed on the machine.
test: $(TEST)/.ready
	$(PYTEST) --nbval --nbval-current-env $(ARGS)

# The model tests and the model tutorial skip without it. It is a large download.
torch: $(TEST)/.ready
	$(TEST)/bin/pip install --quiet torch==2.13.0 -e '.[test-torch]'

exhaustive: torch
	$(PYTEST) -q -m exhaustive tests

lint: $(TEST)/.ready js/node_modules/.ready
	$(TEST)/bin/ruff check .
	$(TEST)/bin/ruff format --check .
	$(TEST)/bin/mypy
	$(TEST)/bin/lint-imports
	$(TEST)/bin/python scripts/generate_types.py | diff js/src/protocol/generated.ts -
	$(TEST)/bin/python scripts/generate_checks_page.py | diff docs/checks.md -
	cd js && npm run --silent lint && node build.mjs --check

bundle: $(TEST)/.ready js/node_modules/.ready
	$(TEST)/bin/python scripts/generate_types.py > js/src/protocol/generated.ts
	cd js && node build.mjs

watch: js/node_modules/.ready
	cd js && node build.mjs --watch

docs: $(TEST)/.ready
	$(TEST)/bin/python scripts/generate_checks_page.py > docs/checks.md
	$(TEST)/bin/python -m scripts.run_notebooks
	$(TEST)/bin/python -m scripts.take_screenshots

bench: $(TEST)/.ready
	$(TEST)/bin/pip install --quiet -e '.[bench]'
	$(TEST)/bin/python -m tests.benchmarks $(ARGS)

releases: $(TEST)/.ready
	$(TEST)/bin/pip install --quiet uv
	$(TEST)/bin/python -m tests.releases $(ARGS)

$(LAB)/.ready: pyproject.toml
	$(PYTHON) -m venv $(LAB)
	$(LAB)/bin/pip install -e '.[lab]'
	touch $@

$(TEST)/.ready: pyproject.toml
	$(PYTHON) -m venv $(TEST)
	$(TEST)/bin/pip install --quiet -e '.[test,test-notebooks,lint]'
	touch $@

js/node_modules/.ready: js/package-lock.json
	cd js && npm ci --silent
	touch $@
