PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.synced
# These take whole issues or changes through real git, and are two thirds of the time.
WHOLE_RUNS := engine daemon queue merge_check soundness evidence/test_catalogue.py

.PHONY: install demo test quick test-slow lint docs bench

install: $(READY)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --quiet --locked --all-extras
	touch $@

demo: $(READY)
	$(BIN)/earnest demo

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n auto

quick: lint
	$(BIN)/pytest -n auto -m "not programs and not slow" $(addprefix --ignore=tests/,$(WHOLE_RUNS))

test-slow: $(READY)
	$(BIN)/pytest -n auto -m slow

docs: $(READY)
	$(BIN)/python -m tests.support.settings_reference
	$(BIN)/python -m tests.support.command_reference

bench: $(READY)
	$(BIN)/python benchmarks/overhead.py
