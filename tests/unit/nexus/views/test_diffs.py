"""A diff lists every file and shows each, whatever its size, or else says what it cannot show."""

import difflib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.config.registry import build_registry
from harness.git import patches
from harness.runner import ticket_context
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.views.details import TicketDetailsReader
from nexus.views.diff_lines import DiffLine, compare_patches, parse_lines
from nexus.views.diffs import StoredDiff
from nexus.web.diffs import FILES_PER_PAGE, LINES_PER_PART, list_files, load_lines
from tests.catalog import CATALOG
from tests.repository import Repository

LONG = "".join(f"line {number} {'x' * 90}\n" for number in range(8000))
STORY = "".join(f"line {number}\n" for number in range(1, 41))


class Branch:
    def __init__(self, home, store, path):
        files = {"a b.txt": "one\n-- two\nthree\n", "run": "", "story": STORY, "link": "text\n"}
        self.repo, self.store = Repository(path, files), store
        self.engine = Engine(home, build_registry({}), CATALOG, store)
        store.tenants.add(Tenant(name="acme", path=str(path), base="trunk"))
        self.repo.git("switch", "-qc", "work")
        self.ticket = Ticket(
            id="T-1", tenant="acme", flow="change", title="t", base="trunk", branch="work"
        )

    def save(self, files):
        self.repo.commit(files)
        context = TicketContext(self.engine, self.ticket)
        self.ticket = self.ticket.replace(commits=context.store_commits(context.host.fetch("work")))
        return self.reader.stored_diff()

    @property
    def reader(self):
        return TicketDetailsReader(self.store, self.ticket)


@pytest.fixture
def branch(home, store, tmp_path):
    return Branch(home, store, tmp_path / "repo")


def counts(diff):
    return {file.path: (file.added, file.removed) for file in diff.files}


def test_lines_are_numbered_and_content_cannot_pass_for_a_header(branch):
    (branch.repo.path / "run").chmod(0o755)
    diff = branch.save({"a b.txt": "one\n++ b/x\ndiff --git a/y b/y\r\nthree\n", "logo": b"\0"})

    assert counts(diff) == {"a b.txt": (2, 1), "logo": (None, None), "run": (0, 0)}
    assert list(parse_lines(diff.read_patch("a b.txt")))[1:] == [
        DiffLine("same", " one", 1, 1),
        DiffLine("removed", "--- two", 2, None),
        DiffLine("added", "+++ b/x", None, 2),
        DiffLine("added", "+diff --git a/y b/y", None, 3),
        DiffLine("same", " three", 3, 4),
    ]
    assert list(parse_lines(diff.read_patch("run")))[-1].text == "new mode 100755"
    assert diff.describe_gaps() == "1 file cannot be shown: logo."
    patch = branch.reader.diff().patch.encode()
    for cut in range(len(patch)):
        listed = patches.index_patch(patch[:cut], "blob", is_cut=True).files
        assert {file.path for file in listed} <= counts(diff).keys()


@pytest.mark.parametrize("more", [{}, {"0 long": LONG}], ids=["small", "large"])
def test_names_read_as_they_are_spelled(branch, more):
    branch.repo.git("mv", "story", "é story")
    (branch.repo.path / "link").unlink()
    (branch.repo.path / "link").symlink_to("run")
    names = ["café.py", 'say "hé"', "tab\there", "zero\u200bwidth", "x b/y"]

    diff = branch.save(dict.fromkeys(names, "1\n") | more)

    spelled = ["café.py", 'say "hé"', "tab<U+0009>here", "zero<U+200B>width", "x b/y"]
    assert set(counts(diff)) == {*spelled, *more, "é story", "link"}
    assert (diff.by_path["é story"][0].renamed_from, counts(diff)["link"]) == ("story", (1, 1))
    assert more or "b/café.py" in branch.reader.diff().patch


def test_a_name_that_an_earlier_release_stored_in_octal_is_read():
    patch = b'diff --git "a/caf\\303\\251" "b/caf\\303\\251"\n@@ -0,0 +1 @@\n+1\n'
    assert [file.path for file in patches.index_patch(patch, "b", is_cut=False).files] == ["café"]


def test_a_large_diff_is_counted_and_read_to_its_last_line(branch):
    small = {f"many/{number:03}": f"{number}\n" for number in range(FILES_PER_PAGE + 1)}
    diff = branch.save({"big": LONG, **small})

    assert counts(diff) == {"big": (8000, 0)} | dict.fromkeys(small, (1, 0))
    assert diff.describe_gaps() == ""
    assert diff.read_patch("many/300").endswith("\n+300\n")
    pages = [list_files(branch.reader, page=number).shown for number in (1, 2)]
    assert [each.file.path for page in pages for each in page] == ["big", *small]
    assert [each.is_open for each in pages[0][:2]] == [False, True]
    start, read = 0, []
    while start is not None:
        part = load_lines(branch.reader, "big", "", "", start, withheld=False)
        assert len(part["lines"]) <= LINES_PER_PART
        start, read = part["following"], read + part["lines"]
    assert [line.text[1:] for line in read[1:]] == LONG.splitlines()


def test_beyond_the_limits_every_file_is_still_named_and_the_gap_is_told(branch, monkeypatch):
    monkeypatch.setattr(ticket_context, "MAX_DIFF_MIB", 1)
    monkeypatch.setattr(ticket_context, "MAX_FILE_MIB", 1)

    diff = branch.save({"1 vast": LONG * 2, "2 kept": LONG, "3 cut": LONG, "4 after": "1\n"})

    assert [file.can_be_shown for file in diff.files] == [False, True, False, False]
    assert diff.describe_gaps() == "3 files cannot be shown: 1 vast, 3 cut, 4 after."
    assert not list_files(branch.reader).is_count_whole
    monkeypatch.setattr(patches, "MAX_LISTED_FILES", 2)
    assert "The list lacks 3 more files." in branch.save({"5": ""}).describe_gaps()


def test_a_large_diff_of_an_earlier_release_says_that_only_its_start_is_known(branch):
    branch.save({"a": "1\n", "big": LONG, "later": "1\n"})
    old = branch.ticket.commits.replace(file_index="")

    diff = StoredDiff.of_commits(branch.store, branch.ticket, old)

    assert counts(diff) == {"a": (1, 0), "big": (None, None)}
    assert "cannot be shown: big. Only the diff's start was stored" in diff.describe_gaps()


def test_what_changed_between_two_saves_is_what_git_says(branch):
    first = STORY.replace("line 3\n", "three\n").replace("line 30\n", "thirty\n")
    earlier = branch.save({"story": first, "kept": "1\n", "run": "undone\n", "new": "1\n2"})
    second = "zero\n" + first.replace("thirty\n", "30\nand more\n")
    later = branch.save({"story": second, "run": "", "new": "1\n2\n"})

    changed = [file.path for file in later.list_changed_since(earlier)]

    assert changed == ["new", "story", "run"]
    for path in changed:
        ours, gits = (
            later.read_patch_since(earlier, path),
            branch.repo.git("diff", "@~", "--", path),
        )
        ours, gits = ([n for n in parse_lines(p) if n.kind != "note"] for p in (ours, gits))
        assert [n for n in ours if n.kind != "same"] == [n for n in gits if n.kind != "same"]


def test_patches_of_different_bases_are_not_compared():
    assert compare_patches("index 1..2\n@@ -1 +1 @@\n-a\n+b\n", "index 3..4\n") is None


VERSIONS = st.lists(st.sampled_from("abcdefgh"), max_size=40)


@given(VERSIONS, VERSIONS, VERSIONS, st.integers(1, 3))
def test_the_comparison_leads_from_the_one_version_to_the_other(base, earlier, later, context):
    def make_patch(version):
        rows = difflib.unified_diff(base, version, n=context, lineterm="")
        return "".join(f"{row}\n" for row in rows)

    compared, result, at = compare_patches(make_patch(earlier), make_patch(later)), [], 0

    for line in parse_lines(compared):
        if line.kind == "note":
            start = int(re.match(r"@@ -(\d+)", line.text)[1]) - 1
            result, at = result + earlier[at:start], start
        if line.old:
            assert earlier[line.old - 1] == line.text[1:]
            at = line.old
        if line.new:
            result.append(line.text[1:])
            assert len(result) == line.new
    assert result + earlier[at:] == later
