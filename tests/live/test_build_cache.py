"""Real compilers start from what the base built, and never run anything stale."""

import hashlib
import io
import json
import tarfile

import pytest
import tomli_w

from harness.workspaces.build_cache import BUILD_CACHE
from tests.bench import ReviewBench
from tests.programs import program, require
from tests.toolchains import NODE_MODULES, mounts_of, tool


class Builds:
    """A repository whose one check has run on the base."""

    def __init__(self, folder, files, mounts, run):
        config = tomli_w.dumps({"checks": [{"name": "build", "run": run}]})
        self.bench = ReviewBench(folder, files | {"openflows.toml": config}, mounts)
        self.base = self.run({})

    def run(self, files):
        trees = self.bench.compare({"note": "A change"})
        tree = trees.mirror.get_tree(trees.base)
        if files:
            tree = trees.mirror.with_files(tree, {p: text.encode() for p, text in files.items()})
        return self.bench.runner(trees).run(trees.config.checks[0], tree, trees.base, "a tree")

    @property
    def archives(self):
        return list(self.bench.settings.folder(BUILD_CACHE).glob("*/*.tar"))


GO = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "rates/rates.go": "package rates\n\nconst VAT = 20\n",
    "shop.go": 'package shop\n\nimport "shop/rates"\n\nfunc Tax() int { return rates.VAT }\n',
    "shop_test.go": 'package shop\n\nimport "testing"\n\n'
    "func TestTax(t *testing.T) {\n\tif Tax() != 20 {\n\t\tt.Fatal(Tax())\n\t}\n}\n",
}
GO_RUN = "go test -vet=off -x ./... 2>&1 | grep -E '^(ok|FAIL)|/compile ' | sed 's/.* -p /built /'"


def test_go_compiles_only_what_changed_and_reuses_no_test_result(tmp_path):
    go = Builds(tmp_path, GO, mounts_of("go"), f"{GO_RUN} | cut -c 1-40")
    assert "built shop/rates" in go.base.whole_output

    same = go.run({"README": "Words"}).whole_output
    assert same.startswith("ok") or "\nok" in same
    assert "built shop/rates" not in same
    assert "(cached)" not in same

    changed = go.run({"rates/rates.go": GO["rates/rates.go"].replace("20", "21")})
    assert "FAIL" in changed.whole_output


def test_go_notices_a_header_that_its_own_cache_would_miss(tmp_path):
    program("cc")
    rates = 'package rates\n\n// #include "../c/vat.h"\nimport "C"\n\nconst VAT = C.VAT\n'
    files = GO | {"rates/rates.go": rates, "c/vat.h": "#define VAT 20\n"}
    go = Builds(tmp_path, files, mounts_of("go"), "go test -vet=off ./...")

    assert go.base.status == 0
    assert go.archives
    assert go.run({"c/vat.h": "#define VAT 21\n"}).status == 1


def publish(registry, name, files):
    """Add a crate to a registry on disk, which Cargo unpacks as it does a download."""
    (registry / "index" / name[:2] / name[2:4]).mkdir(parents=True)
    crate = registry / f"{name}-1.0.0.crate"
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    with tarfile.open(crate, "w:gz") as tar:
        for path, text in (files | {"Cargo.toml": manifest}).items():
            member = tarfile.TarInfo(f"{name}-1.0.0/{path}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    checksum = hashlib.sha256(crate.read_bytes()).hexdigest()
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    (registry / "index" / name[:2] / name[2:4] / name).write_text(json.dumps(entry))


GENERATE = (
    'fn main() { let out = std::env::var("OUT_DIR").unwrap(); '
    'std::fs::write(out + "/n.rs", "10").unwrap(); }'
)
GENERATED = 'pub const N: u8 = include!(concat!(env!("OUT_DIR"), "/n.rs"));\n'


def test_cargo_keeps_downloaded_crates_and_runs_nothing_stale_whatever_the_clock(tmp_path):
    program("cc")
    publish(
        registry := tmp_path / "registry", "rates", {"build.rs": GENERATE, "src/lib.rs": GENERATED}
    )
    code = GENERATED + "#[test]\nfn adds_up() { assert_eq!(N + rates::N, 20) }\n"
    files = {
        ".gitignore": "/target\n",
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "disk"\n'
        f'[source.disk]\nlocal-registry = "{registry}"\n',
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
        '[dependencies]\nrates = "1"\n',
        "build.rs": GENERATE,
        "src/lib.rs": code,
    }
    run = "touch -d @1 build.rs src/lib.rs; cargo test --offline --lib"
    cargo = Builds(tmp_path, files, [*mounts_of("cargo"), str(registry)], run)
    assert cargo.base.status == 0, cargo.base.output
    assert "Compiling rates" in cargo.base.output

    changed = cargo.run({"src/lib.rs": code.replace("20", "21")})
    assert "Compiling rates" not in changed.output
    assert "adds_up ... FAILED" in changed.output

    assert "couldn't read" in cargo.run({"build.rs": "fn main() {}"}).output


def typescript(folder, run):
    tsc = NODE_MODULES / "typescript/bin/tsc"
    require(tsc.exists(), "TypeScript: run `make tools`")
    options = {"incremental": True, "outDir": "dist", "lib": ["es5"], "types": []}
    files = {
        ".gitignore": "dist\n*.tsbuildinfo\n",
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        "src/globals.d.ts": "declare const VAT: number;\n",
        "src/shop.ts": "export const tax = (): number => VAT;\n",
    }
    mounts = [*mounts_of("node"), str(tool("node"))]
    return Builds(folder, files, mounts, run.format(tsc=f"node {tsc}"))


@pytest.mark.parametrize("mode", ["--noEmit", "--build --noEmit"])
def test_tsc_starts_from_the_types_that_the_base_checked_and_finds_new_errors(tmp_path, mode):
    tsc = typescript(tmp_path, f"find . -name '*.tsbuildinfo'; {{tsc}} {mode}")
    assert (tsc.base.status, tsc.base.output) == (0, "")

    changed = tsc.run({"src/globals.d.ts": "declare const VAT: string;\n"})
    assert "tsconfig.tsbuildinfo" in changed.output
    assert "src/shop.ts(1,34): error TS2322" in changed.output


def test_tsc_writes_every_file_into_every_workspace(tmp_path):
    tsc = typescript(tmp_path, "{tsc} && test -f dist/shop.js")

    assert tsc.base.status == 0
    assert not tsc.archives
    assert tsc.run({"src/other.ts": "export const other = 1;\n"}).status == 0
