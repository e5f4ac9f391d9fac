# A real Unleash. It asks for Node 22, but runs on 20, with Debian's PostgreSQL.

UNLEASH_TOOLS := $(TOOLS)/unleash/.installed

$(TOOLS)/unleash/.installed: tests/tools/unleash/package.json
	@deploy/install-packages.sh node=nodejs npm=npm
	@echo "Installing Unleash into $(@D)."
	rm -rf $(@D) && mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@
