# What the Linear adapter is checked against: the schema that Linear's SDK was generated from.

LINEAR_SDK := @linear/sdk@104.2.0
LINEAR_TOOLS := $(TOOLS)/linear/schema.graphql

$(LINEAR_TOOLS): tests/tools/linear.mk tests/tools/linear/derive.py | $(VENV)/.development
	@deploy/install-packages.sh node=nodejs npm=npm
	@echo "Deriving Linear's GraphQL schema from its SDK into $(@D)."
	rm -rf $(@D) && mkdir -p $(@D)
	npm pack --loglevel=error --pack-destination $(@D) $(LINEAR_SDK) > /dev/null
	$(BIN)/python tests/tools/linear/derive.py $(@D)
	rm $(@D)/*.tgz
