"""Where the default registry and the workspace templates are, in a wheel or in a checkout."""

from pathlib import Path

_IN_WHEEL = Path(__file__).with_name("_shipped")
_ROOT = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parent.parent

REGISTRY = _ROOT / "registry.json"
TEMPLATES = _ROOT / "workspace-templates"
DESIGN = TEMPLATES / "design/MASTER.md"
MCP_WORDS = TEMPLATES / "mcp/tools.toml"
