# `make demo` and `make test` each set up what they lack, and say so first.

VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint lock system

demo: $(VENV)/.product
	$(BIN)/openflows demo

test: $(VENV)/.development
	$(BIN)/pytest --numprocesses=auto $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(VENV)/.development
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra claude --group dev pyproject.toml --output-file requirements.lock

system:
	@deploy/install-packages.sh

$(BIN)/pip: | system
	@echo "Creating a virtual environment in $(VENV)."
	python3 -m venv $(VENV)

$(VENV)/.product: pyproject.toml requirements.lock | system $(BIN)/pip
	@echo "Installing OpenFlows into $(VENV)."
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

$(VENV)/.development: $(VENV)/.product
	@echo "Installing the test tools and Claude Code into $(VENV)."
	$(BIN)/pip install --quiet --requirement requirements.lock
	@touch $@
