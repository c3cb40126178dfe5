PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/installed
	$(BIN)/fraccore app

test: .venv/installed-for-development
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed-for-development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-for-development: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@ .venv/installed
