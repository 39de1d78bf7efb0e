PYTHON ?= python3
PORT ?= 8000
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
LOCALE := memoryhub/pages/locale
TYPESCRIPT := clients/typescript
TRANSLATIONS := $(patsubst %.po,%.mo,$(wildcard $(LOCALE)/*/LC_MESSAGES/django.po))

# Tests and `up` start Python many times, and each start would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint install typescript-tools typescript-types

run: install
	@echo "Starting with a demo project. To start without it: $(BIN)/memoryhub up"
	@exec $(BIN)/memoryhub up --demo --port $(PORT)

# One process more than CI has cores, since each often waits for a server.
test:
	@$(MAKE) --silent --jobs 2 $(VENV)/installed-dev typescript-tools
	$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/memoryhub makemigrations --check --dry-run

install: $(VENV)/installed $(TRANSLATIONS)

typescript-tools: $(TYPESCRIPT)/node_modules/installed

typescript-types: $(VENV)/installed typescript-tools
	$(BIN)/python manage.py spectacular --format openapi-json | node $(TYPESCRIPT)/scripts/types.js $(TYPESCRIPT)/src/api.ts

$(TYPESCRIPT)/node_modules/installed: $(TYPESCRIPT)/package.json
	@scripts/install_node.sh
	@cd $(TYPESCRIPT) && npm install --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@

%.mo: %.po | $(VENV)/installed
	@$(BIN)/pybabel --quiet compile --domain django --directory $(LOCALE)

$(BIN)/pip:
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv $(VENV)

# Compiled here on every core, where pip would use one. Some packages ship files that do not compile.
$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Python packages into $(VENV) (a minute or two, once)"
	@$(INSTALL) --editable .
	@$(BIN)/python -W ignore -m compileall -qq -j 0 $(VENV)/lib memoryhub || true
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Python packages and test tools into $(VENV) (a minute or two, once)"
	@$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/installed
