"""Finding the machine's mirrors and the hosts that `setup` needs. No login gets into a sandbox."""

import pytest

from harness.base.errors import InputError, NeedsOperatorError
from harness.config.registry import build_registry
from harness.workspaces.mirrors import render_home_files
from nexus.onboarding.gates.records import RepositoryFiles
from nexus.onboarding.machine_mirrors import Machine, find_mirrors
from nexus.onboarding.package_hosts import drop_allowed, list_private_addresses, predict_hosts

URL = "https://mirror.example/x/"
PYPI = ["pypi.org", "files.pythonhosted.org"]
CARGO = f"source.crates-io.replace-with = 'own'\nregistries.own.index = 'sparse+{URL}'"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----"


@pytest.fixture
def find(tmp_path):
    def find(ecosystem, settings):
        """A name in capitals is a variable, and any other a file under the home folder."""
        for name in (name for name in settings if "." in name):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(settings[name])
        environ = {name: value for name, value in settings.items() if "." not in name}
        return find_mirrors(Machine(environ | {"HOME": str(tmp_path)}, tmp_path / "etc"), ecosystem)

    return find


@pytest.mark.parametrize(
    ("ecosystem", "settings", "name"),
    [
        ("pypi", {"etc/pip.conf": f"[global]\nindex_url = {URL}"}, "pypi"),
        (
            "pypi",
            {".pip/pip.conf": "[global]\nindex-url = http://old", "PIP_INDEX_URL": URL},
            "pypi",
        ),
        ("pypi", {".config/pip/pip.conf": f"[install]\nextra-index-url =\n  {URL}"}, "pypi-extra"),
        ("pypi", {".config/uv/uv.toml": f"[[index]]\nurl = '{URL}'\ndefault = true"}, "pypi"),
        ("pypi", {"UV_INDEX": f"own={URL}"}, "pypi-extra"),
        ("npm", {".npmrc": f"registry = {URL}\n//other.example/:_authToken=t"}, "npm"),
        ("npm", {".npmrc": f"; registry=http://old\n@acme:registry={URL}"}, "@acme"),
        ("npm", {"NPM_CONFIG_REGISTRY": URL}, "npm"),
        ("go", {".config/go/env": f"GOPROXY={URL},direct"}, "go"),
        ("cargo", {".cargo/config.toml": CARGO}, "cargo"),
    ],
)
def test_a_mirror_is_found_where_its_tool_looks(find, ecosystem, settings, name):
    [mirror], certificates = find(ecosystem, settings)

    assert (mirror.name, mirror.url.removeprefix("sparse+")) == (name, URL)
    assert (mirror.warning, certificates) == ("", [])


@pytest.mark.parametrize(
    ("ecosystem", "settings"),
    [
        ("pypi", {"PIP_INDEX_URL": "https://ada:s3cret@mirror.example/x/"}),
        ("pypi", {"PIP_INDEX_URL": "https://ada@corp:s3/cret@mirror.example/x/"}),
        ("pypi", {"PIP_INDEX_URL": "https://ada:s3?cret@mirror.example/x/"}),
        ("pypi", {"PIP_INDEX_URL": f"{URL}?token=s3cret"}),
        ("pypi", {"UV_DEFAULT_INDEX": f"own={URL}", "UV_INDEX_OWN_PASSWORD": "s3cret"}),
        ("npm", {".npmrc": f"registry={URL}\n//mirror.example/x/:_authToken=s3cret"}),
        ("npm", {".npmrc": f"registry={URL}\n_auth=s3cret"}),
        ("go", {"GOPROXY": URL, ".netrc": "machine mirror.example login ada password s3cret"}),
        (
            "cargo",
            {".cargo/config": CARGO, ".cargo/credentials.toml": "registries.own.token='s3cret'"},
        ),
    ],
)
def test_a_login_is_named_and_left_behind(find, ecosystem, settings):
    [mirror], _ = find(ecosystem, settings)

    assert mirror.url.removeprefix("sparse+") == URL
    assert mirror.warning.startswith("This machine logs in to mirror.example. No login is copied")
    assert "cret" not in mirror.warning


@pytest.mark.parametrize("url", ["file:///wheels", "http://localhost:3141/", "https://${HOST}/"])
def test_a_mirror_that_no_sandbox_can_use_is_only_mentioned(find, url):
    [mirror], _ = find("pypi", {"PIP_INDEX_URL": url})

    assert (mirror.url, mirror.warning.startswith("This machine's `pypi`")) == ("", True)


def test_a_certificate_is_found_and_the_key_beside_it_stays_out(find, tmp_path):
    path = str(tmp_path / "own.pem")
    key = CERTIFICATE.replace("CERTIFICATE", "PRIVATE KEY")

    assert find("npm", {"own.pem": f"{key}\n{CERTIFICATE}", ".npmrc": f"cafile={path}"}) == (
        [],
        [path],
    )
    [bundle] = render_home_files(
        build_registry({"workspace": {"certificates": [path]}}).workspace
    ).values()
    assert (CERTIFICATE.encode() in bundle, b"PRIVATE" in bundle) == (True, False)


def test_a_file_of_certificates_that_is_gone_is_named(tmp_path):
    policy = build_registry({"workspace": {"certificates": [f"{tmp_path}/gone"]}}).workspace

    with pytest.raises(NeedsOperatorError, match="gone, in which no PEM certificate"):
        render_home_files(policy)


@pytest.mark.parametrize(
    "url", ["https://ada:s3cret@a.example/", f"{URL}?s3cret", f"{URL}\ns3cret=1"]
)
def test_the_registry_refuses_an_address_with_a_login_and_does_not_repeat_it(url):
    with pytest.raises(InputError, match="no login") as refusal:
        build_registry({"workspace": {"mirrors": {"npm": url}}})

    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("setup", "files", "mirrors", "hosts"),
    [
        ("pip install -e .", {}, {}, PYPI),
        ("pip install -e .", {}, {"pypi": URL, "npm": "https://n.example"}, ["mirror.example"]),
        ("pip install -e .", {}, {"pypi-extra": URL}, [*PYPI, "mirror.example"]),
        ("pip install -r r.txt", {"r.txt": "-i http://own:81/"}, {"pypi": URL}, ["own:81"]),
        ("pip install --no-index a && python3 gen.py", {}, {}, []),
        (
            "uv sync",
            {"uv.lock": 'url = "https://own/a.whl"'},
            {"pypi": URL},
            ["mirror.example", "own"],
        ),
        ("poetry install", {}, {"pypi": URL}, PYPI),
        (
            "npm ci",
            {"package-lock.json": '"resolved": "https://registry.npmjs.org/a"'},
            {"npm": URL},
            ["mirror.example"],
        ),
        (
            "npm ci",
            {".npmrc": "@a:registry=https://own/\n@b:registry=https://*.com/"},
            {},
            ["registry.npmjs.org", "own"],
        ),
        ("yarn install", {}, {}, ["registry.yarnpkg.com"]),
        ("go mod download", {}, {}, ["proxy.golang.org", "sum.golang.org"]),
        (
            "cargo fetch",
            {"Cargo.toml": "[dependencies]"},
            {"cargo": f"sparse+{URL}"},
            ["mirror.example"],
        ),
        ("cargo fetch", {"Cargo.toml": "[package]"}, {}, []),
    ],
)
def test_the_hosts_are_known_before_setup_runs(setup, files, mirrors, hosts):
    repository = RepositoryFiles(files, lambda path: files.get(path, ""))

    assert predict_hosts(setup, repository, mirrors, []) == hosts


def test_a_private_address_is_asked_for_unless_a_rule_covers_it():
    addresses = list_private_addresses(["http://10.0.0.5:81/", "http://192.0.2.1/"])

    assert drop_allowed([*addresses, "a.example.com"], ["*.example.com"]) == ("10.0.0.5:81",)
    assert drop_allowed(addresses, ["10.0.0.0/8:81"]) == ()


def test_an_index_that_only_some_packages_ask_for_is_no_mirror_even_as_the_default(find):
    index = f"[[index]]\nurl = '{URL}'\ndefault = true\nexplicit = true"

    assert find("pypi", {".config/uv/uv.toml": index}) == ([], [])


def test_the_registry_says_that_an_address_is_too_long():
    longest = "https://a.example/".ljust(2000, "a")

    assert build_registry({"workspace": {"mirrors": {"npm": longest}}}).workspace.mirrors
    with pytest.raises(InputError, match="at most 2,000 characters"):
        build_registry({"workspace": {"mirrors": {"npm": f"{longest}a"}}})
