"""Real package managers in a sandbox use the mirror that `init` found on the machine."""

import hashlib
import json
import re
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live.test_init import NODE_TEST, init, start, stored
from tests.packages import Registry, tarred, zipped
from tests.programs import program, require
from tests.toolchains import home_of

WHEEL = {
    "vat-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: vat\nVersion: 1\n",
    "vat-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "vat-1.dist-info/RECORD": "",
    "vat.py": "",
}


@pytest.fixture
def mirror(tmp_path):
    """It speaks TLS, with a certificate that no system trusts."""
    registry, pem = Registry(tmp_path / "packages"), tmp_path / "own.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mirror"
    # Through a proxy, npm checks a bare address's certificate against the name `localhost`.
    names = "subjectAltName=IP:127.0.0.2,DNS:localhost"
    extensions = f"-addext {names} -addext basicConstraints=CA:FALSE"
    words = [program("openssl"), *f"{request} {extensions}".split(), "-keyout", pem, "-out", pem]
    subprocess.run(words, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    registry.server.socket = context.wrap_socket(registry.server.socket, server_side=True)
    registry.url, registry.certificate = f"https://{registry.host}", str(pem)
    with registry.running():
        yield registry


def config(setup, run):
    return {"openflows.toml": f"setup = '{setup}'\n[[checks]]\nname = 'tests'\nrun = '{run}'"}


def put_home(world, name, text):
    (world.root / name).parent.mkdir(parents=True, exist_ok=True)
    (world.root / name).write_text(text)


def assert_is_used(world, mirror, name):
    # Seen before it is allowed, so that no other registry is ever let in.
    asked = init(world)
    assert (asked.status, re.findall(r"to reach +(.*)", asked.out)) == (3, [mirror.host]), asked
    assert mirror.asked == []

    result = init(world, "--yes")

    assert result.status == 0, result.out
    workspace = stored(world)["workspace"]
    assert (list(workspace["mirrors"]), workspace["egress"]) == ([name], [mirror.host])
    assert workspace["certificates"] == [mirror.certificate]
    assert any("vat" in path for path in mirror.asked)
    return result


@pytest.mark.parametrize(
    "setup",
    [
        "python3 -m venv ~/venv && ~/venv/bin/pip install --disable-pip-version-check vat",
        "uv venv --no-python-downloads ~/venv && uv pip install --python ~/venv vat",
    ],
)
def test_pip_and_uv_get_the_address_without_its_login(world, mirror, setup):
    require(Path(sys.executable).with_name("uv").exists(), "uv")
    mirror.put("simple/vat/vat-1-py3-none-any.whl", zipped(WHEEL))
    files = config(setup, '~/venv/bin/python -c "import vat" && ! grep -r s3cret ~/.config')
    start(world, files, Path(sys.base_prefix, "bin"), Path(sys.prefix, "bin"))
    url = f"https://ada:s3cret@{mirror.host}/simple"
    put_home(world, ".pip/pip.conf", f"[global]\nindex-url = {url}\ncert = {mirror.certificate}")

    result = assert_is_used(world, mirror, "pypi")

    assert "This machine logs in to 127.0.0.2." in result.out
    assert "ada:" not in result.out + json.dumps(stored(world))


def test_npm(world, mirror):
    mirror.add_npm_package()
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"vat": "1.0.0"}}
    files = {"package.json": json.dumps(manifest), "vat.test.js": NODE_TEST}
    files[".npmrc"] = "audit=false\nupdate-notifier=false\nfetch-retries=0"
    start(world, files, home_of("node") / "bin")
    put_home(world, ".npmrc", f"registry={mirror.url}/\ncafile={mirror.certificate}")

    assert_is_used(world, mirror, "npm")


def test_go_is_set_to_the_mirror(world, mirror):
    """Go sends nothing for a loopback address through a proxy, so it cannot download here."""
    files = config("go mod download", f'[ "$(go env GOPROXY)" = {mirror.url} ]')
    start(world, files | {"go.mod": "module rates\ngo 1.19\n"}, home_of("go") / "bin")
    world.env["GOPROXY"] = f"{mirror.url},direct"

    result = init(world, "--yes")

    assert (result.status, stored(world)["workspace"]["egress"]) == (0, [mirror.host]), result


def test_cargo_finds_the_mirrors_crates_in_a_check_too(world, mirror):
    crate = "[package]\nname = '{}'\nversion = '1.0.0'\nedition = '2021'\n".format
    archive = tarred({"vat-1.0.0/Cargo.toml": crate("vat"), "vat-1.0.0/src/lib.rs": ""})
    entry = {"name": "vat", "vers": "1.0.0", "deps": [], "features": {}}
    mirror.put("crates/vat/1.0.0/download", archive)
    mirror.put("config.json", json.dumps({"dl": f"{mirror.url}/crates"}))
    mirror.put("3/v/vat", json.dumps(entry | {"cksum": hashlib.sha256(archive).hexdigest()}))
    files = {"Cargo.toml": crate("rates") + "[dependencies]\nvat = '1'\n", "src/lib.rs": ""}
    start(world, files | config("cargo fetch", "cargo check --offline"), home_of("cargo") / "bin")
    settings = (
        f"http.cainfo = '{mirror.certificate}'\nsource.crates-io.replace-with = 'own'\n"
        f"source.own.registry = 'sparse+{mirror.url}/'"
    )
    put_home(world, ".cargo/config.toml", settings)

    assert_is_used(world, mirror, "cargo")
