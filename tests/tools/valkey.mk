# Valkey, from conda-forge. Without micromamba, the tests that need it are skipped.

VALKEY_TOOLS := $(TOOLS)/valkey/.installed

$(TOOLS)/valkey/.installed: tests/tools/valkey.mk
ifeq ($(shell command -v micromamba),)
	@echo "Not installing Valkey: there is no micromamba on PATH."
else
	@echo "Installing Valkey into $(@D)."
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(abspath $(@D))" \
		--override-channels --channel conda-forge valkey-server=9
	@touch $@
endif
