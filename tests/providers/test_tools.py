"""A tool with compiled code works under each provider, whose Python need not be the worker's."""

import os

from harness.base.settings import Settings
from tests.toolbox.workbench import Workbench

# Its extension module is built for one version of Python.
ESCAPE = {
    "description": "Escapes HTML.",
    "pypi": ["markupsafe==3.0.2"],
    "programs": {"escape": "{python} -c 'import markupsafe._speedups as m; print(m.__file__)'"},
}


def test_a_tool_is_installed_for_the_sandboxs_python(sandbox, tmp_path):
    settings = Settings({**os.environ, **sandbox.settings.environ})
    own = {"workspace": sandbox.choice, "tools": {"escape": ESCAPE}}

    with Workbench(tmp_path, settings, {"a.txt": "a"}, own).open() as bench:
        ran = bench.run("escape", "escape", services=())

    assert ran.shows(0, "/opt/openflows-tools/markupsafe-", ".so")
