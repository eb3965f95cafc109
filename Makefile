PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools/emulator/.installed .tools/analyzer/.installed

.PHONY: install demo dev test test-quick lint format bench emulator

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,postgres]'
	$(BIN)/python -m compileall -q billing_assets
	touch $@

# The emulator, the analyzer and the benchmarks' rivals pin versions that ours cannot share.
.tools/%/.installed: tools/%-requirements.txt
	$(PYTHON) -m venv .tools/$*
	.tools/$*/bin/pip install --quiet --no-compile --requirement $<
	touch $@

demo: install
	@$(BIN)/billing demo .

dev: install
	mkdir -p .billing/dagster
	cp dagster.yaml .billing/dagster/
	DAGSTER_HOME="$(CURDIR)/.billing/dagster" $(BIN)/dagster dev

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tools/lint_sql.py

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

test: lint $(TOOLS)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-quick: install
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

bench: install $(TOOLS) .tools/baselines/.installed
	$(BIN)/python -m benchmarks $(ONLY)

emulator: .tools/emulator/.installed
	.tools/emulator/bin/python tools/emulator.py
