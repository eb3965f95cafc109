PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools/emulator/.installed .tools/analyzer/.installed
BUCKETS := .tools/buckets/.installed .tools/azurite/.installed

.PHONY: install demo dev test test-quick lint format bench emulator buckets

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,postgres]'
	$(BIN)/python -m compileall -q billing_assets
	touch $@

# The emulators, the analyzer and the benchmarks' rivals pin versions that ours cannot share.
.tools/%/.installed: tools/%-requirements.txt
	$(PYTHON) -m venv .tools/$*
	.tools/$*/bin/pip install --quiet --no-compile --requirement $<
	touch $@

.tools/azurite/.installed:
	npm install --prefix .tools/azurite --no-package-lock --no-audit --no-fund --ignore-scripts --silent azurite@3.35.0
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

test: lint $(TOOLS) $(BUCKETS)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-quick: install
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

bench: install $(TOOLS) .tools/baselines/.installed
	$(BIN)/python -m benchmarks $(ONLY)

emulator: .tools/emulator/.installed
	.tools/emulator/bin/python tools/emulator.py

buckets: install $(BUCKETS)
	@$(BIN)/python tools/buckets.py "$(FOLDER)"
