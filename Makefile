PYTHON ?= python3
BIN := .venv/bin

.PHONY: try demo test thorough vision lint bench

try: .venv/installed
	$(BIN)/labctl try

demo: .venv/installed
	$(BIN)/labctl demo
	@echo "To use labctl in this shell, first run: . $(BIN)/activate"

test: .venv/installed-dev
	$(BIN)/python -m pytest

thorough: .venv/installed-dev
	$(BIN)/python -m pytest -m thorough

vision: .venv/installed-vision
	$(BIN)/python -m pytest -m vision --numprocesses 0

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .venv-peers/installed
	$(BIN)/python benchmarks/run.py $(ONLY)

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --requirement benchmarks/peers.txt
	.venv-peers/bin/python -m pip install --no-deps --ignore-requires-python psychopy  # its clock needs none of its windows
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@ .venv/installed

.venv/installed-vision: .venv/installed-dev
	$(BIN)/python -m pip install --editable ".[vision]"
	touch $@
