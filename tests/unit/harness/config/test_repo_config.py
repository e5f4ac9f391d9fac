import pytest

from harness.base.errors import InputError
from harness.config.repo_config import RepoConfig, parse_config

CHECK = '[[checks]]\nname = "tests"\nrun = "make"\n'


def test_every_key_is_read():
    text = """
        setup = "uv sync --frozen"
        protected = [".github/**"]
        env = { DATABASE_URL = "postgresql://localhost/test" }

        [[checks]]
        name = "tests"
        run = "pytest --junitxml={report}"
        report = "junit"
        cwd = "./api/"
        timeout_seconds = 60
        scope = ["api/**"]
        changed_run = "pytest --junitxml={report_dir}/a.xml {changed}"
        tests = ["api/qa/**"]
        tools = ["browser"]
        format = "black ."
    """
    config = parse_config(text, "openflows.toml")
    assert (config.setup, config.protected) == ("uv sync --frozen", (".github/**",))
    assert config.env == {"DATABASE_URL": "postgresql://localhost/test"}
    assert config.checks[0].model_dump() == {
        "name": "tests",
        "run": "pytest --junitxml={report}",
        "report": "junit",
        "cwd": "api",
        "timeout_seconds": 60,
        "scope": ("api/**",),
        "changed_run": "pytest --junitxml={report_dir}/a.xml {changed}",
        "tests": ("api/qa/**",),
        "tools": ("browser",),
        "lint": False,
        "format": "black .",
    }
    assert RepoConfig.model_validate_json(config.model_dump_json()) == config


def test_a_linter_has_no_report():
    with pytest.raises(InputError, match="a `lint` check runs no tests"):
        parse_config(f"{CHECK}lint = true\nreport = 'tap'", "openflows.toml")


def test_a_check_needs_only_a_name_and_a_command():
    (check,) = parse_config(CHECK, "openflows.toml").checks
    assert (check.report, check.cwd, check.timeout_seconds) == ("none", ".", 900)
    assert parse_config("", "openflows.toml").checks == ()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[checks]]\nname = tests", "not valid TOML: Invalid value (at line 2, column 8)"),
        (CHECK + 'run = "again"\n', "Cannot overwrite a value (at line 4"),
        pytest.param("version = " + "9" * 5000, "not valid TOML", id="long number"),
        pytest.param("a = " + "[" * 50_000, "not valid TOML", id="deep"),
        ("version = 2", "`version`: input should be 1, not 2"),
        ("service = []", "unknown key `service`"),
        ('[[checks]]\nname = "a"\nrnu = "b"', "unknown key `checks[0].rnu` (did you mean `run`?)"),
        (CHECK + "protected = []", "`checks[0].protected` (`protected` belongs at the top level)"),
        ('[[checks]]\nname = "a"', "`checks[0].run` is missing"),
        ('[[checks]]\nname = " "\nrun = "b"', "`checks[0].name`: string should have at least 1"),
        ('[checks]\nname = "a"', "`checks`: input should be a list"),
        ('protected = "a"', '`protected`: input should be a list, not "a"'),
        ('protected = ["*.{yml,yaml}"]', "`protected[0]`: `*.{yml,yaml}` has alternatives"),
        ("env = { PORT = 80 }", "`env.PORT`: input should be a valid string, not 80"),
        ('env = { "A-B" = "c" }', "`env.A-B`: a variable's name has only letters"),
        ('setup = "a\\u0000"', "`setup`: cannot hold a NUL"),
        (CHECK * 2, "two checks are named `tests`"),
        (CHECK + 'report = "xml"', "`checks[0].report`: input should be 'junit', 'tap'"),
        (CHECK + 'report = "junit"', "`checks[0]`: a `junit` check must write to `{report}`"),
        (CHECK.replace("make", "make {report}"), "`run` writes a report, so name its format"),
        (CHECK + 'changed_run = "make"', "`changed_run` must hold `{changed}`"),
        (CHECK + 'cwd = "../a"', "`checks[0].cwd`: must be a folder inside the repository"),
        (CHECK + "timeout_seconds = true", "`checks[0].timeout_seconds`: input should be a valid"),
        (CHECK + "timeout_seconds = 1e300", "`checks[0].timeout_seconds`: input should be less"),
    ],
)
def test_a_fault_gets_one_message_with_the_file_the_place_and_the_cause(text, said):
    with pytest.raises(InputError, match=r"^openflows\.toml: ") as refusal:
        parse_config(text, "openflows.toml")
    assert said in str(refusal.value)
