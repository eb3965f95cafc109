PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools/emulator/.installed .tools/analyzer/.installed
BUCKETS := .tools/buckets/.installed .tools/azurite/.installed
INSTALL := $(BIN)/python tools/install.py
INSTALL_PINNED := $(INSTALL) --python .venv --constraint constraints.txt
# A whole environment is kept up to date as a whole.
DEMO := $(or $(wildcard .venv/.installed),.venv/.demo)
WORKFLOWS := $(wildcard .github/workflows/*.yml examples/github/*.yml)

# The demo imports a third of what it installs, so Python compiles that as it goes, and must be allowed to keep it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo dev test test-quick lint format bench emulator buckets

install: .venv/.installed

.venv/.uv: constraints.txt
	@echo "Making .venv, with the installer uv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	@touch $@

.venv/.demo: .venv/.uv pyproject.toml tools/demo-excludes.txt
	$(INSTALL_PINNED) --excludes tools/demo-excludes.txt --editable .
	@$(BIN)/python -m compileall -q -j 0 billing_assets
	@touch $@

.venv/.installed: .venv/.uv pyproject.toml
	$(INSTALL_PINNED) --compile-bytecode --editable '.[dev,postgres]'
	@$(BIN)/python -m compileall -q -j 0 billing_assets
	@touch $@

# The emulators, the analyzer, the workflows' linters and the benchmarks' rivals pin versions that ours cannot share.
.tools/%/.installed: tools/%-requirements.txt | .venv/.uv
	$(PYTHON) -m venv --without-pip .tools/$*
	$(INSTALL) --python .tools/$* --requirement $<
	@touch $@

.tools/azurite/.installed:
	npm install --prefix .tools/azurite --no-package-lock --no-audit --no-fund --ignore-scripts --silent azurite@3.35.0
	touch $@

demo: $(DEMO)
	@$(BIN)/billing demo .

dev: $(DEMO)
	$(INSTALL_PINNED) dagster-webserver
	mkdir -p .billing/dagster
	cp dagster.yaml .billing/dagster/
	DAGSTER_HOME="$(CURDIR)/.billing/dagster" $(BIN)/dagster dev

lint: install .tools/linters/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tools/lint_sql.py
	.tools/linters/bin/check-jsonschema --builtin-schema vendor.github-workflows $(WORKFLOWS)
	.tools/linters/bin/zizmor --offline --quiet --strict-collection --persona pedantic $(WORKFLOWS)

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Lint runs meanwhile, and its output comes last.
test: install .tools/linters/.installed $(TOOLS) $(BUCKETS)
	@log=$$(mktemp); $(MAKE) --no-print-directory lint >"$$log" 2>&1 & \
	$(BIN)/pytest --numprocesses auto --maxprocesses 5 --dist loadfile --no-loadscope-reorder; tests=$$?; \
	wait $$!; lint=$$?; cat "$$log"; rm "$$log"; exit $$((tests | lint))

test-quick: install
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

bench: install $(TOOLS) .tools/baselines/.installed .tools/dlt/.installed
	$(BIN)/python -m benchmarks $(ONLY)

emulator: .tools/emulator/.installed
	.tools/emulator/bin/python tools/emulator.py

buckets: install $(BUCKETS)
	@$(BIN)/python tools/buckets.py "$(FOLDER)"
