"""Give a workspace's package managers the operator's mirrors and certificates.

The mirrors go into the user's own settings files, so that a repository's settings still win.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

import tomli_w

from harness.base.errors import NeedsOperatorError
from harness.config.registry import WorkspacePolicy
from harness.sandbox.protocol import HOME
from harness.sandbox.providers.kit import CA_BUNDLES, CA_VARIABLES

MAX_CERTIFICATE_BYTES = 4 * 1024 * 1024
_BUNDLE = f"{HOME}/.config/certificates.pem"
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def render_home_files(policy: WorkspacePolicy) -> dict[str, bytes]:
    files = {f"{HOME}/{name}": text.encode() for name, text in _render_settings(policy.mirrors)}
    return files | ({_BUNDLE: _build_bundle(policy)} if policy.certificates else {})


def build_certificate_env(policy: WorkspacePolicy) -> dict[str, str]:
    # A `cafile` in the settings beside npm's own program would replace Node's certificates.
    return (
        dict.fromkeys([*CA_VARIABLES, "npm_config_cafile"], _BUNDLE) if policy.certificates else {}
    )


def read_certificates(path: Path) -> list[bytes]:
    """Read only the certificates of a PEM file, since a private key may be beside them."""
    try:
        with path.expanduser().open("rb") as file:
            return _CERTIFICATE.findall(file.read(MAX_CERTIFICATE_BYTES).replace(b"\r", b""))
    except OSError:
        return []


def read_system_certificates() -> list[bytes]:
    return [each for bundle in CA_BUNDLES for each in read_certificates(Path(bundle))]


def _build_bundle(policy: WorkspacePolicy) -> bytes:
    certificates = read_system_certificates()
    for path in policy.certificates:
        if not (own := read_certificates(Path(path))):
            raise NeedsOperatorError(
                f"`workspace.certificates` lists {path}, in which no PEM certificate can be read."
            )
        certificates += own
    return b"\n".join(dict.fromkeys(certificates)) + b"\n"


def _render_settings(mirrors: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    extras = [url for name, url in mirrors.items() if name.startswith("pypi-extra")]
    main = [mirrors["pypi"]] if "pypi" in mirrors else []
    if main or extras:
        # pip ignores an index on plain HTTP unless it is told to trust that host.
        plain = [urlsplit(url).netloc for url in main + extras if url.startswith("http:")]
        options = {"index-url": main, "extra-index-url": extras, "trusted-host": plain}
        lines = (f"{key} = {' '.join(values)}\n" for key, values in options.items() if values)
        yield ".config/pip/pip.conf", "".join(["[global]\n", *lines])
        indexes = [*({"url": url} for url in extras), *({"url": u, "default": True} for u in main)]
        yield ".config/uv/uv.toml", tomli_w.dumps({"index": indexes})
    npm = {f"{name}:registry": url for name, url in mirrors.items() if name.startswith("@")}
    if npm := npm | ({"registry": mirrors["npm"]} if "npm" in mirrors else {}):
        yield ".npmrc", "".join(f"{key}={url}\n" for key, url in npm.items())
    if "npm" in mirrors:  # Yarn 2 and later read no `.npmrc`
        yield ".yarnrc.yml", f'npmRegistryServer: "{mirrors["npm"]}"\n'
    if "go" in mirrors:
        yield ".config/go/env", f"GOPROXY={mirrors['go']}\n"
    if "cargo" in mirrors:
        name = "workspace-mirror"
        sources = {"crates-io": {"replace-with": name}, name: {"registry": mirrors["cargo"]}}
        yield ".cargo/config.toml", tomli_w.dumps({"source": sources})
