PYTHON ?= python3
BIN := .venv/bin
# uv installs in seconds. Without bytecode, Airflow's first start takes most of a minute.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: install demo test test-long lint bench constraints

install: .venv/installed-base

demo: .venv/installed-base
	$(BIN)/nova demo

test: .venv/installed-dev lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-long: .venv/installed-dev
	$(BIN)/pytest -m long

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

EXTRAS_dev := [dev]
EXTRAS_bench := [dev,bench]
.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --constraint constraints.txt --editable '.$(EXTRAS_$*)'
	$(BIN)/python -m compileall -q airflow_nova
	touch $@
