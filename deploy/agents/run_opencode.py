"""Start OpenCode as a `command` agent. The one argument is the path of its program."""

import json
import os
import sys
from pathlib import Path

SWITCHED_OFF = (
    "AUTOUPDATE",
    "CLAUDE_CODE",
    "DEFAULT_PLUGINS",
    "EXTERNAL_SKILLS",
    "LSP_DOWNLOAD",
    "MODELS_FETCH",
    "PROJECT_CONFIG",
)
COMMAND_MILLISECONDS = 3_600_000  # `openflows-harness tests red` runs the test suite
MAX_REPLY_TOKENS = 32_000


def describe_provider(model: str) -> dict[str, object]:
    if key := os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        package, url = "@ai-sdk/anthropic", f"{os.environ['ANTHROPIC_BASE_URL']}/v1"
    else:
        package, url = "@ai-sdk/openai-compatible", os.environ["OPENAI_BASE_URL"]
        key = os.environ["OPENAI_API_KEY"]
    about = {}
    if window := int(os.environ.get("OPENFLOWS_CONTEXT_TOKENS", 0)):
        about["limit"] = {"context": window, "output": min(window // 4, MAX_REPLY_TOKENS)}
    return {"npm": package, "options": {"baseURL": url, "apiKey": key}, "models": {model: about}}


def forbid_plugin_download() -> None:
    """It installs its plugin library into its own folder at each start, and has no switch."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".npmrc").write_text("offline=true\n")


def main(program: str) -> None:
    model = os.environ["OPENFLOWS_MODEL"]
    config = {
        "provider": {"gateway": describe_provider(model)},
        "enabled_providers": ["gateway"],
        "model": f"gateway/{model}",
        "share": "disabled",
        "snapshot": False,
        "formatter": False,
        "lsp": False,
        # The sandbox is the boundary, and nobody is there to be asked.
        "permission": {"*": "allow", "question": "deny", "webfetch": "deny", "websearch": "deny"},
    }
    environ = {k: v for k, v in os.environ.items() if not k.startswith("OPENCODE_")}
    environ |= {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHED_OFF}
    environ["OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"] = str(COMMAND_MILLISECONDS)
    environ["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    forbid_plugin_download()
    # With no title, it would pay the model to write one.
    os.execve(program, [program, "run", "--pure", "--title=OpenFlows"], environ)


if __name__ == "__main__":
    main(sys.argv[1])
