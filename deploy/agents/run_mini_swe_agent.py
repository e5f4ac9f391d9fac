"""Start mini-swe-agent as a `command` agent. Run it with the Python that has that package."""

import json
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

SWITCHES = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it loads a `.env`
    "MSWEA_CONFIGURED": "true",
    "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",  # the gateway tries again
    "MSWEA_SILENT_STARTUP": "1",
}


def describe_model() -> dict[str, object]:
    if key := os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        provider, url = "anthropic", os.environ["ANTHROPIC_BASE_URL"]
    else:
        provider, url, key = "openai", os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
    return {
        "model_name": f"{provider}/{os.environ['OPENFLOWS_MODEL']}",
        "model_kwargs": {"api_base": url, "api_key": key},
    }


def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="mini-"))
    # In a file, since a prompt can be longer than an argument may be.
    step = {"run": {"task": sys.stdin.read()}, "model": describe_model()}
    (folder / "step.yaml").write_text(json.dumps(step, ensure_ascii=False), encoding="utf-8")
    # By their whole paths, since it looks for a bare name in the repository first.
    configs = [
        Path(find_spec("minisweagent").origin).with_name("config") / "mini.yaml",
        Path(__file__).resolve().with_name("mini_swe_agent.yaml"),
        folder / "step.yaml",
    ]
    argv = [sys.executable, "-I", "-m", "minisweagent.run.mini", "--yolo", "--exit-immediately"]
    argv += [f"--config={path}" for path in configs]
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MSWEA_")}
    os.execve(argv[0], argv, kept | SWITCHES | {"MSWEA_GLOBAL_CONFIG_DIR": str(folder)})


if __name__ == "__main__":
    main()
