# `make demo` and `make test` each set up what they lack, and say so first.

VENV := .venv
BIN := $(VENV)/bin
TOOLS := .tools
# The system's own Python, if it will do. It is what users run, and one built by pyenv is slower.
WILL_DO := import ensurepip, sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell /usr/bin/python3 -c '$(WILL_DO)' 2>/dev/null && echo /usr/bin/python3 || echo python3)

# Some images set this, and each process of pytest would then rewrite every test module afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test-fast test test-live faults lint dashboard sample lock tools programs images image-builders system

demo: $(VENV)/.product
	$(BIN)/openflows demo

# No Redis server, sandbox or installation. tests/tiers.py sorts the tests.
test-fast: $(VENV)/.development
	$(BIN)/pytest --numprocesses=$$(nproc) --dist=worksteal -m fast $(ARGS)

# Tests often wait, so two share each core.
WORKERS ?= $$((2 * $$(nproc)))
PYTEST := $(BIN)/pytest --numprocesses=$(WORKERS)

# One at a time and in order: the quick ones in `unit` come last, so no core waits at the end.
test: $(VENV)/.development
	$(PYTEST) --dist=load --maxschedchunk=1 -m 'not live' $(ARGS)

# The rest: those that drive Gitea, Docker, Chromium and the like. They need `make tools`.
test-live: $(VENV)/.development
	$(PYTEST) --dist=worksteal -m live $(ARGS)

# The long part of the fault suite. None is skipped.
faults: $(VENV)/.development
	CI=true FAULT_RUNS=300 $(PYTEST) --dist=worksteal tests/faults/test_seeded_runs.py $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENFLOWS_HOME=/nonexistent $(BIN)/openflows library lint

dashboard: $(VENV)/.development
	$(BIN)/python deploy/grafana/build_dashboard.py

# What this version stores and promises, for every later one to be tested against. Needs root.
sample: $(VENV)/.development
	$(BIN)/python -m tests.formats.release

lock: $(VENV)/.development
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.lock
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		tests/tools/models/requirements.in --output-file tests/tools/models/requirements.lock

include tests/tools/gitea.mk tests/tools/github.mk tests/tools/valkey.mk tests/tools/operations.mk
include tests/tools/unleash.mk tests/tools/linear.mk tests/tools/models.mk

# Debian's repository stands in for Maven Central.
PLUGINS := /usr/share/maven-repo/org/apache/maven/plugins
MAVEN_PLUGINS := $(PLUGINS)/maven-surefire-plugin=libsurefire-java \
	$(foreach p,clean compiler resources,$(PLUGINS)/maven-$(p)-plugin=libmaven-$(p)-plugin-java)

# Other people's programs. Without them, the tests that drive them are skipped.
tools: programs images

programs: $(TOOLS)/node/.installed $(TOOLS)/python/.installed $(MODEL_TOOLS) \
		$(GITEA_TOOLS) $(GITHUB_TOOLS) $(VALKEY_TOOLS) $(OPERATIONS_TOOLS) $(UNLEASH_TOOLS) $(LINEAR_TOOLS)
	@deploy/install-packages.sh ssh-keygen=openssh-client go=golang-go cargo=cargo cc=gcc \
		pg_ctlcluster=postgresql ip=iproute2 openssl=openssl iptables=iptables \
		ruby=ruby rake=rake bundle=ruby-bundler rspec=ruby-rspec phpunit=phpunit composer=composer \
		/usr/share/doc/ruby-minitest=ruby-minitest \
		javac=default-jdk-headless mvn=maven cmake=cmake g++=g++ ccache=ccache \
		/usr/include/gtest=libgtest-dev /usr/share/java/junit4.jar=junit4 \
		/usr/share/java/junit-jupiter-api.jar=junit5 $(MAVEN_PLUGINS) \
		systemd-analyze=systemd git-lfs=git-lfs

# Only live tests need these. Once `image-builders` is made, they need nothing from apt.
images: $(TOOLS)/images.tar $(TOOLS)/services.tar

image-builders: $(VENV)/.development $(TOOLS)/prometheus/.installed
ifeq ($(shell id -u),0)
	@deploy/install-packages.sh dockerd=docker.io debootstrap=debootstrap ssh=openssh-client
endif

system:
	@deploy/install-packages.sh

$(BIN)/pip: | system
	@echo "Creating a virtual environment in $(VENV)."
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml requirements.lock | system $(BIN)/pip
	@echo "Installing OpenFlows into $(VENV)."
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

$(VENV)/.development: $(VENV)/.product
	@echo "Installing the test tools, Claude Code and Codex into $(VENV)."
	$(BIN)/pip install --quiet --requirement requirements.lock
	@touch $@

$(TOOLS)/node/.installed: tests/tools/package.json
	@deploy/install-packages.sh node=nodejs npm=npm
	@echo "Installing the test runners, pnpm, Yarn and axe into $(@D)."
	mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

$(TOOLS)/python/.installed: tests/tools/requirements.txt | system
	@echo "Installing Poetry, Django and unittest-xml-reporting into $(@D)."
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

# A private Docker daemon needs root, so for anyone else there is nothing to build.
$(TOOLS)/images.tar: workspace-templates/image/Dockerfile tests/tools/Dockerfile | image-builders
ifeq ($(shell id -u),0)
	@echo "Building the workspace image into $@, with a Docker daemon of its own."
	$(BIN)/python -m tests.docker_daemon workspaces
endif
