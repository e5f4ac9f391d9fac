# Other people's agents and model servers: mini-swe-agent, OpenCode, LiteLLM's proxy and llama.cpp.

OPENCODE := opencode-ai@1.19.5
LLAMA_CPP := llama.cpp=9222=cpu*
MODEL_TOOLS := $(TOOLS)/litellm/.installed $(TOOLS)/opencode/.installed $(TOOLS)/llama/model.gguf

# A sandbox cannot store bytecode, and compiling all of it takes a minute. So one import does it.
$(TOOLS)/litellm/.installed: tests/tools/models/requirements.lock | $(VENV)/.development
	@echo "Installing mini-swe-agent and LiteLLM into $(@D)."
	rm -rf $(@D) && $(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --requirement $<
	env -i HOME="$(abspath $(@D))" LITELLM_MODE=PRODUCTION LITELLM_LOCAL_MODEL_COST_MAP=True \
		MSWEA_SILENT_STARTUP=1 $(@D)/bin/python -I -c \
		'import minisweagent.run.mini, minisweagent.models.litellm_model, openai.resources'
	@touch $@

# Its install script only chooses the binary for this machine.
$(TOOLS)/opencode/.installed: tests/tools/models.mk
	@deploy/install-packages.sh node=nodejs npm=npm
	@echo "Installing OpenCode into $(@D)."
	rm -rf $(@D) && mkdir -p $(@D)
	npm install --prefix $(@D) --no-package-lock --no-audit --no-fund --loglevel=error $(OPENCODE)
	@touch $@

# Without micromamba, the tests that need it are skipped.
$(TOOLS)/llama/model.gguf: tests/tools/models.mk tests/tools/models/make_gguf.py \
		| $(TOOLS)/litellm/.installed
ifeq ($(shell command -v micromamba),)
	@echo "Not installing llama.cpp: there is no micromamba on PATH."
else
	@echo "Installing llama.cpp and SmolLM2 into $(@D)."
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(abspath $(@D))" \
		--override-channels --channel conda-forge "$(LLAMA_CPP)"
	HF_HUB_DISABLE_TELEMETRY=1 $(TOOLS)/litellm/bin/python tests/tools/models/make_gguf.py $@
endif
