import json
from pathlib import Path

import pytest

from harness.base.errors import InputError
from harness.base.settings import Settings
from harness.config.registry import build_registry, load_registry

EXAMPLE = """{
  "version": 1,
  "agents": {
    "forge": {"runtime": "claude-code", "model": "sonnet", "plan_mode": false,
              "max_instances": 4, "skills": [], "mcp": {}},
    "sentinel": {"runtime": "claude-code", "model": "sonnet", "plan_mode": true, "max_instances": 2}
  },
  "workspace": {"provider": "bubblewrap", "mounts": [], "egress": []},
  "limits": {"review_rounds": 3, "attempts": 3, "ticket_usd": 10, "day_usd": 50,
             "step_minutes": 45, "lease_seconds": 30},
  "merge": {"approval": "human", "method": "squash"}
}"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "own.json"
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_registry(Settings({"OPENFLOWS_REGISTRY": str(path)}))

    return load


def test_the_documented_example_is_what_ships(load, home):
    assert load(EXAMPLE) == load_registry(home) == build_registry({})
    assert load(EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig")) == build_registry({})


def test_the_operators_file_is_laid_over_the_shipped_one_key_by_key(load):
    expected = build_registry({}).model_dump()
    expected["agents"]["sentinel"]["model"] = "opus"
    expected["limits"]["day_usd"] = 0
    own = {"agents": {"sentinel": {"model": "opus"}}, "limits": {"day_usd": 0}}
    assert load(own).model_dump() == expected


def test_a_step_or_an_outage_overrides_only_what_it_names_and_like_takes_it_all(load):
    forge = {"model": "opus", "effort": "high", "steps": {"plan": {"effort": "low"}}}
    registry = load({"agents": {"forge": forge | {"fallback": {"model": "sonnet"}}}})

    variants = [(each.model, each.effort) for each in registry.agents["forge"].list_variants()]
    assert variants == [("opus", "high"), ("opus", "low"), ("sonnet", "high"), ("sonnet", "low")]
    assert (registry.agents["ux"].effort, registry.agents["ux"].fallback.model) == (
        "high",
        "sonnet",
    )


def test_mounts_are_made_absolute_and_plain(load):
    mounts = load({"workspace": {"mounts": ["~/tools", "//opt/node/"]}}).workspace.mounts
    assert mounts == (str(Path.home() / "tools"), "/opt/node")


def test_the_original_team_format_loads(load):
    forge = {"id": "forge", "cli": "claude", "active": True, "instances": 2, "mcp": None}
    registry = load(
        {
            "default_cli": "claude",
            "allowed_domains": ["*.example.com"],
            "team": [
                {"id": "nexus", "cli": "goose"},
                forge | {"model_backend": "opus", "routing_key": "k", "plan_mode": True},
                {"id": "sentinel", "cli": "", "max_instances": 3, "plan_mode": False},
            ],
        }
    )
    assert [
        (a.runtime, a.model, a.max_instances, a.plan_mode)
        for a in (registry.agents["forge"], registry.agents["sentinel"])
    ] == [
        ("claude-code", "opus", 2, False),
        ("claude-code", "sonnet", 3, True),
    ]
    assert registry.workspace.egress == ("*.example.com",)


def test_a_disabled_sentinel_leaves_the_mechanical_checks(load):
    team = [{"id": "sentinel", "enabled": False, "max_instances": 0}]
    assert load({"team": team}).agents["sentinel"].runtime == "none"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"limits": {"atempts": 1}}, "unknown key `limits.atempts` (did you mean `attempts`?)"),
        ({"agents": {"FORGE": {}}}, "unknown key `agents.FORGE` (did you mean `forge`?)"),
        ({"agents": {"merge": {}, "x": {"limits": 1}}}, "`limits` belongs at the top level"),
        (
            {"limits": {"attempts": True}},
            "`limits.attempts`: input should be a valid integer, not true",
        ),
        ({"limits": {"day_usd": "5"}}, '`limits.day_usd`: input should be a valid number, not "5"'),
        ({"limits": {"attempts": 0}}, "`limits.attempts`: input should be greater than 0"),
        ('{"limits": {"day_usd": NaN}}', "`limits.day_usd`: input should be a finite number"),
        ({"limits": None}, "`limits`: input should hold keys and values, not null"),
        ({"agents": {"sentinel": {"plan_mode": "off"}}}, "`agents.sentinel.plan_mode`"),
        (
            {"agents": {"forge": {"command": "make"}}},
            "`agents.forge.command`: input should be a list",
        ),
        (
            {"agents": {"forge": {"runtime": "command"}}},
            "`agents.forge`: the `command` runtime needs",
        ),
        ({"agents": {"forge": {"command": ["make"]}}}, 'needs `"runtime": "command"`'),
        ({"agents": {"forge": {"runtime": "none"}}}, "`agents.forge.runtime` cannot be `none`"),
        ({"agents": {"forge": {"plan_mode": True}}}, "`agents.forge.plan_mode` must be false"),
        ({"merge": {"approval": "never"}}, "should be 'human' or 'auto', not \"never\""),
        ({"version": 2, "novelty": 1}, "`version` is 2; this OpenFlows reads version 1"),
        ({"version": True}, "`version`: input should be a valid integer"),
        ('{"limits": {"attempts": 1, "attempts": 2}}', "`limits.attempts` appears twice"),
        ('{\n"version": 1,\n// why\n}', "line 3, column 1: not valid JSON at `// why`"),
        ("", "line 1, column 1: not valid JSON at the end"),
        ("[]", "the top level must be a JSON object"),
        pytest.param("[" * 100_000, "not usable JSON", id="deep"),
        pytest.param(" " * 300_000, "larger than the limit of 256 KiB", id="large"),
        ("{}".encode("utf-16"), "line 1: not UTF-8 text"),
        (b"\xef\xbb\xbf{\n\xe9}", "line 2: not UTF-8 text"),
        ({"team": {"id": "forge"}}, "`team` must be a list"),
        ({"team": [{"id": "forge"}, {"id": "forge"}]}, "`team` lists `forge` twice"),
        ({"team": [{"id": "forge", "active": "false"}]}, "enabled by true or false"),
        ({"team": [{"id": "forge", "instances": 0}]}, "as `agents`): `agents.forge.max_instances`"),
        *[
            ({"workspace": {"mounts": [mount]}}, "`workspace.mounts[0]`: `")
            for mount in ("tools", "/", "/a/../proc", "//proc/1", "/opt", "/etc/", "\x1b[2J\n")
        ],
        *[
            ({"workspace": {"egress": ["example.com", host]}}, f"`{host}`")
            for host in ("*", "", "https://example.com", "example.com/a", "example.com:99999")
        ],
    ],
)
def test_a_fault_gets_one_message_with_the_file_the_place_and_the_cause(load, content, said):
    with pytest.raises(InputError, match=r"own\.json") as refusal:
        load(content)
    assert said in str(refusal.value)
    assert str(refusal.value).isprintable()


def test_a_file_that_was_meant_to_be_there_is_not_passed_over(tmp_path):
    (tmp_path / "registry.json").symlink_to("moved.json")
    for environ in (
        {"OPENFLOWS_REGISTRY": f"{tmp_path}/no.json"},
        {"OPENFLOWS_HOME": str(tmp_path)},
    ):
        with pytest.raises(InputError, match=r"Cannot read .*\.json: No such file"):
            load_registry(Settings(environ))


def test_a_role_that_a_step_uses_must_be_there(home):
    with pytest.raises(InputError, match=r"`agents\.lore` is missing"):
        load_registry(home, roles=("forge", "sentinel", "lore"))


def test_discoverys_roles_take_after_forge_unless_they_name_a_runtime():
    own = {"forge": {"runtime": "codex", "model": "big"}, "qa": {"model": "small"}}
    agents = build_registry({"agents": own | {"ux": {"runtime": "claude-code"}}}).agents
    chosen = {role: (agents[role].runtime, agents[role].model) for role in ("security", "qa", "ux")}
    assert chosen == {
        "security": ("codex", "big"),
        "qa": ("codex", "small"),
        "ux": ("claude-code", "sonnet"),
    }


@pytest.mark.parametrize("command", ["", " ", [], "a\0b"])
def test_a_key_command_that_cannot_run_is_refused(load, command):
    with pytest.raises(InputError, match="`key_command` must be a shell command"):
        load({"agents": {"forge": {"upstream": {"key_command": command}}}})


@pytest.mark.parametrize(
    ("own", "example"),
    [
        ({"commits": {"author": {"name": "Ada\n", "email": "a@b"}}}, "Ada Lovelace"),
        ({"commits": {"author": {"name": "Ada", "email": "<a@b>"}}}, "ada@example.com"),
        ({"workspace": {"certificates": ["ca.pem"]}}, "/an/absolute/path"),
    ],
)
def test_a_name_or_path_of_the_wrong_shape_is_refused_with_an_example(load, own, example):
    with pytest.raises(InputError, match=f"must look like `{example}`"):
        load(own)
