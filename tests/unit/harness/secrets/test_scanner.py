import base64
import bz2
import gzip
import io
import lzma
import random
import zipfile

import pytest

from harness.secrets import scanner
from harness.secrets.scanner import ScannedFile, SecretScanError, SecretScanner
from tests.scanning import letters, private_key, token

pytestmark = pytest.mark.integration  # the real scanner

LINE = f'KEY = "{token()}"\n'
FILE = ScannedFile("client.py", LINE.encode())


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def replace_program(tmp_path, monkeypatch):
    def replace(script):
        (tmp_path / "program").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "program").chmod(0o755)
        monkeypatch.setattr(scanner, "find_kingfisher", lambda: str(tmp_path / "program"))

    return replace


def test_a_secret_is_found_whatever_the_files_name_size_or_encoding(settings):
    line, noise = LINE.encode(), random.Random(0).randbytes(5000)
    nested = zipped("a.zip", zipped("b.zip", zipped("c.txt", LINE * 9)))
    contents = {
        **dict.fromkeys(["logo.svg", "package-lock.json", "gitleaks.toml", "style.css"], line),
        **{codec: LINE.encode(codec) for codec in ("utf-16", "utf-16-be", "utf-32")},
        ".gitignore": b"*\n" + line,
        "excused.py": f'KEY = "{token()}"  # kingfisher:ignore gitleaks:allow\n'.encode(),
        "debug.log": b"a line\n" * 400_000 + line,
        "core": noise + b"\n" + line + noise,
        "encoded.txt": base64.b64encode(line),
        "debug.log.gz": gzip.compress(line * 9),
        "dump": gzip.compress(line * 9),
        "rotated.log.gz": gzip.compress(b"a line\n") + gzip.compress(line * 9),
        "cut-short.gz": gzip.compress(line * 9)[:-4],
        "dump.2": bz2.compress(line * 9),
        "dump.3": lzma.compress(line * 9),
        "bundle": zipped("c.txt", LINE * 9),
        "nested.zip": nested,
    }

    found = SecretScanner(settings).scan([ScannedFile(*each) for each in contents.items()])

    rules = {file.name: {match.rule for match in matches} for file, matches in found.items()}
    assert rules == {name: {"huggingface-access-token"} for name in contents}
    assert len({match.fingerprint for matches in found.values() for match in matches}) == 1


def test_a_rule_for_one_kind_of_file_applies_to_that_kind(settings):
    content = f'password = "{letters(16, 0).lower()}"\n'.encode()
    found = SecretScanner(settings).scan(
        [ScannedFile("main.tf", content), ScannedFile("main.txt", content)]
    )
    assert [[m.rule for m in each] for each in found.values()] == [["hashicorp-tf-password"], []]


def test_content_is_scanned_once_and_its_secret_is_kept_nowhere(settings, replace_program):
    files = [
        FILE,
        ScannedFile("key.pem", private_key().encode()),
        ScannedFile("", letters(40, 0).encode()),
    ]
    first = SecretScanner(settings).scan(files)
    replace_program("exit 1")

    assert [len(matches) for matches in first.values()] == [1, 1, 0]
    assert SecretScanner(settings).scan(files) == first
    kept = b"".join(path.read_bytes() for path in settings.home.rglob("*") if path.is_file())
    assert token().encode() not in kept


def test_plain_text_does_not_start_the_scanner(home, replace_program):
    replace_program("exit 1")
    file = ScannedFile("rates.py", b"VAT = 20\n")
    assert SecretScanner(home).scan([file]) == {file: []}


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("kill -SEGV $$", "status -11"),
        ("exit 0", "status 0"),
        ("exit 200", "planted"),
        ("cat files/*/content; exit 200", "JSONDecodeError"),
        ("exec sleep 60", "did not finish"),
    ],
)
def test_a_scan_that_fails_is_never_taken_for_clean(
    home, replace_program, monkeypatch, script, words
):
    replace_program(script)
    if "sleep" in script:
        monkeypatch.setattr(scanner, "SCAN_SECONDS", 0.1)

    with pytest.raises(SecretScanError, match=words) as raised:
        SecretScanner(home).scan([FILE])

    assert token() not in str(raised.value)
    assert [path.name for path in home.folder("scanner").rglob("*")] == ["results"]


def test_an_archive_that_unpacks_past_the_limit_fails_the_scan(settings, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_UNPACKED_BYTES", 1 << 20)
    archive = gzip.compress(b" " * (20 << 20) + LINE.encode())

    assert SecretScanner(settings).scan([FILE])[FILE]
    for vast in (
        ScannedFile("vast.gz", archive),
        ScannedFile("vast.zip", zipped("a", b" " * (20 << 20))),
    ):
        with pytest.raises(SecretScanError):
            SecretScanner(settings).scan([vast])
