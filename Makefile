PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.synced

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
	$(BIN)/pytest -n auto -m "not programs and not slow"

test-slow: $(READY)
	$(BIN)/pytest -n auto -m slow

docs: $(READY)
	$(BIN)/python -m tests.support.settings_reference
	$(BIN)/python -m tests.support.command_reference

bench: $(READY)
	$(BIN)/python benchmarks/overhead.py
