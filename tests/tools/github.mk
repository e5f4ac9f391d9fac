# What the GitHub adapter is checked against: GitHub's own specifications, and Vercel's emulator.

GITHUB_SPECS := @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0
GITHUB_TOOLS := $(TOOLS)/github/.installed $(TOOLS)/emulate/.installed

$(TOOLS)/github/.installed: tests/tools/github.mk tests/tools/github/trim.py | $(VENV)/.development
	@deploy/install-packages.sh node=nodejs npm=npm
	@echo "Fetching GitHub's OpenAPI and GraphQL specifications into $(@D)."
	rm -rf $(@D) && mkdir -p $(@D)
	npm pack --loglevel=error --pack-destination $(@D) $(GITHUB_SPECS) > /dev/null
	$(BIN)/python tests/tools/github/trim.py $(@D)
	rm $(@D)/*.tgz
	@touch $@

# It crashes on Node 20, which Debian has. Without micromamba, the tests that need it are skipped.
$(TOOLS)/emulate/.installed: tests/tools/github/package.json
ifeq ($(shell command -v micromamba),)
	@echo "Not installing Vercel's emulate: there is no micromamba on PATH."
else
	@echo "Installing Vercel's emulate, and a Node of its own, into $(@D)."
	rm -rf $(@D) && mkdir -p $(@D) && cp $< $(@D)
	micromamba create --quiet --yes --prefix "$(abspath $(@D))/node" \
		--override-channels --channel conda-forge "nodejs>=22"
	cd $(@D) && PATH="$$PWD/node/bin:$$PATH" \
		npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@
endif
