"""Which features Cargo must be given, so that it compiles every test that can run here."""

import pytest

from tests.unit.harness.languages.test_project_detection import found

CRATE = """[package]
name = "a"
[features]
default = ["std"]
std = []
more = []
all = ["more", "nightly"]
nightly = []
checked = ["serde?/rc"]
[dependencies]
serde = { version = "1", optional = true }
"""
TEST = "#[test]\nfn a() {}\n"


def gated(feature, item=TEST):
    return f'#[cfg(feature = "{feature}")]\n{item}'


def lib(*items):
    return {"src/lib.rs": "".join(items)}


FEATURES = {
    "a test": (lib(gated("more")), "more"),
    "a file of tests": ({"tests/a.rs": f'#![cfg(feature = "serde")]\nuse a;\n{TEST}'}, "serde"),
    "a module with tests": (lib(gated("more", "pub mod b;")) | {"src/b/mod.rs": TEST}, "more"),
    "a target": ({"Cargo.toml": f"{CRATE}[[test]]\nrequired-features = ['more']"}, "more"),
    "a member": (
        {"Cargo.toml": "[workspace]\nmembers = ['crates/*']", "crates/a/Cargo.toml": CRATE}
        | {"crates/a/tests/a.rs": gated("more"), "fuzz/Cargo.toml": CRATE},
        "a/more",
    ),
    "only code": (lib(gated("more", "pub fn b() {}\n"), TEST), ""),
    "a default": (lib(gated("std")), ""),
    "one that turns a test off": (lib(f'#[cfg(not(feature = "more"))]\n{TEST}'), ""),
    "one that brings nightly": (lib(gated("all")), ""),
    "one that needs another": (lib(gated("checked")), ""),
    "one that needs nightly": (
        lib('#![cfg_attr(feature = "more", feature(never_type))]\nuse b;\n', gated("more")),
        "",
    ),
    "one that is refused": (lib(gated("more", 'compile_error!("no");\n'), gated("more")), ""),
}


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_is_turned_on_if_tests_stand_behind_it_and_it_is_safe(name):
    files, features = FEATURES[name]

    [project] = found({"Cargo.toml": CRATE} | files)

    assert project.check.run.partition(" --features ")[2] == features
