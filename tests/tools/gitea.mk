# Gitea and actionlint, from conda-forge. Without micromamba, the tests that need them are skipped.

GITEA_TOOLS := $(TOOLS)/conda/.installed

$(TOOLS)/conda/.installed: tests/tools/gitea.mk
ifeq ($(shell command -v micromamba),)
	@echo "Not installing Gitea and actionlint: there is no micromamba on PATH."
else
	@echo "Installing Gitea and actionlint into $(@D)."
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(abspath $(@D))" \
		--override-channels --channel conda-forge gitea=1.25 actionlint
	@touch $@
endif
