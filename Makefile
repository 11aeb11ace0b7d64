PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/pip install

.PHONY: run install-dev test test-browser test-extras test-tools test-core openenv lint

run: $(VENV)/.app
	$(BIN)/python app.py

install-dev: $(VENV)/.dev

test: TESTS = --ignore tests/browser
test-browser: TESTS = tests/browser

# The kernels are compiled first, so that the two workers do not each compile their own.
test test-browser: $(VENV)/.dev
	$(BIN)/python -c "import physix.search; physix.search.warm_up()"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile $(TESTS)

# Real models, TRL and OpenEnv. A test skips where its extra is not installed.
test-extras: $(VENV)/.dev
	$(BIN)/pytest -q -m "llm or not llm" tests/llm tests/training/test_server.py \
		tests/training/test_trainer.py tests/training/test_dagger.py

# Inspect and verifiers, which install only without Gradio's extra `mcp`. See .ci/run.
test-tools:
	$(BIN)/pytest -q tests/test_inspect_task.py tests/training/test_verifiers.py

# What depends on the versions of the libraries. CI runs it on the lowest that we state.
test-core:
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q tests/equations tests/replies tests/tables \
		tests/plots tests/numerics/test_simulation.py tests/numerics/test_fitting.py \
		tests/episode/test_episode.py tests/lab/test_units.py tests/lab/test_exports.py \
		tests/players/test_remote.py tests/players/test_streaming.py tests/players/test_numpy_backend.py \
		tests/cli/test_play.py tests/test_find_law_api.py

# Then: openenv push deploy/openenv
openenv: | $(BIN)/python
	rm -rf deploy/openenv/wheels
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir deploy/openenv/wheels .

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "PhysiX needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable '.[mcp,oauth]'
	touch $@

$(VENV)/.dev: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable '.[dev]'
	touch $@ $(VENV)/.app
