# What the tests of the board and of `deploy/` drive. Prometheus is unpacked and not installed,
# since its package would start a service. Without micromamba, the tests of Compose are skipped.

OPERATIONS_TOOLS := $(TOOLS)/prometheus/.installed $(TOOLS)/compose/.installed browser

.PHONY: browser
browser:
	@deploy/install-packages.sh chromium=chromium

$(TOOLS)/prometheus/.installed:
	@echo "Unpacking Prometheus into $(@D)."
	mkdir -p $(@D)
	cd $(@D) && { apt-get download -qq prometheus || { apt-get update -qq && apt-get download -qq prometheus; }; }
	dpkg --extract $(@D)/prometheus_*.deb $(@D) && rm $(@D)/prometheus_*.deb
	@touch $@

$(TOOLS)/compose/.installed:
ifeq ($(shell command -v micromamba),)
	@echo "Not installing Docker Compose: there is no micromamba on PATH."
else
	@echo "Installing Docker Compose into $(@D)."
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(abspath $(@D))" \
		--override-channels --channel conda-forge --no-deps docker-compose=5
	@touch $@
endif

$(TOOLS)/services.tar: deploy/Dockerfile $(TOOLS)/images.tar $(TOOLS)/prometheus/.installed \
		pyproject.toml requirements.lock registry.json .dockerignore \
		$(shell find forge_agent harness nexus sentinel workspace-templates -type f ! -name '*.pyc')
ifeq ($(shell id -u),0)
	@echo "Building the image of deploy/ into $@."
	$(BIN)/python -m tests.docker_daemon services
endif
