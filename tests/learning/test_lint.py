"""What lint finds, and what a template cannot do when it runs."""

import pytest

from harness.base.errors import NeedsOperatorError
from harness.prompts.skills import list_skills
from harness.prompts.snapshot import PromptLibrarySnapshot, shipped_prompts
from harness.prompts.templates import PromptTemplate, render_template
from harness.tickets.ticket import Ticket
from nexus.features.learning.library.lint import lint_library
from tests.catalog import CATALOG

SKILL = "---\ndescription: Dates.\n---\n"


def edited(files):
    changed = {p: t.encode() if isinstance(t, str) else t for p, t in files.items()}
    return PromptLibrarySnapshot(
        {p: t for p, t in {**shipped_prompts().files, **changed}.items() if t is not None}
    )


def found_in(text, path="forge/plan.md"):
    return lint_library(edited({path: f"# A title\n{text}\n"}), CATALOG)


def test_the_shipped_library_is_clean():
    assert lint_library(shipped_prompts(), CATALOG) == []


@pytest.mark.parametrize(
    ("text", "code", "phrase"),
    [
        (
            "{{ tikcet.title }}",
            "undefined-variable",
            "`tikcet` is not defined (did you mean `ticket`",
        ),
        ("{{ ticket.titel }}", "undefined-variable", "`ticket` has no `titel`"),
        ("{{ ticket.commits.tip }}", "undefined-variable", "`ticket.commits` has no `tip`"),
        ("{% for c in config.checks %}{{ c.cmd }}{% endfor %}", "undefined-variable", "`cmd`"),
        ("{% set c = contract %}{{ c.aim }}", "undefined-variable", "`c` has no `aim`"),
        ("{% for x in egress %}{% endfor %}{{ x }}", "undefined-variable", "`x`"),
        ("{% if false %}{{ diff }}{% endif %}", "undefined-variable", "`diff`"),
        ('{% include "shared/tiket.md" %}', "missing-include", "`shared/ticket.md`?"),
        ('{% include "../registry.json" %}', "missing-include", "no template"),
        ('{% include "hats/" ~ step.role ~ ".md" %}', "missing-include", "hats/*.md"),
        ('{% include "forge/plan.md" %}', "cycle", "forge/plan.md > forge/plan.md"),
        ("Run `openflows-harness handoff send`.", "unknown-command", "`handoff send`"),
        ("Run openflows-harness deploy", "unknown-command", "`deploy`"),
        ("`openflows-harness gate approve|waive`", "unknown-command", "`gate waive`"),
        ("`openflows-harness pr opened --titel X`", "unknown-command", "`--title`?"),
        ("`openflows-harness status set done`", "unknown-state", "`done`"),
        ("Then `status set merged`.", "unknown-state", "`merged`"),
        ("`openflows-harness gate status --phase launch2`", "unknown-state", "no gate"),
        ('{% if ticket.state == "bulding" %}{% endif %}', "unknown-state", "`building`?"),
        ('{% if step.role in ["qa", "vessel"] %}{% endif %}', "unknown-role", "`vessel`"),
        ("Then hand the PR to VESSEL.", "unknown-role", "`vessel`"),
        ("Hand off to the librarian.", "unknown-role", "`librarian`"),
        ("Hand it over to `lore`.", "unknown-role", "`lore`"),
        ("{{ ticket.title | shout }}", "syntax", "no filter `shout`"),
        ('{{ ticket["nope"] }}', "undefined-variable", "has no `nope`"),
        ("{{ ticket.title.nope }}", "undefined-variable", "has no `nope`"),
        ("{% if not ticket.trial %}Unmeasured{% endif %}", "undefined-variable", "`trial`"),
        ("{% for loop in skills %}{% endfor %}", "syntax", "loop"),
        ("{{ ticket. }}", "syntax", "expected name"),
        ('{% extends "forge/build.md" %}', "syntax", "only `include`"),
    ],
)
def test_a_fault_is_named_with_its_line(text, code, phrase):
    [problem] = found_in(text)
    assert (problem.code, problem.path, problem.line) == (code, "forge/plan.md", 2)
    assert phrase in problem.message


@pytest.mark.parametrize(
    "text",
    [
        "{{ extra | default('') }}{% if extra is defined %}{{ extra }}{% endif %}",
        "{% if egress %}{% set way = 1 %}{% else %}{% set way = 2 %}{% endif %}{{ way }}",
        "{% macro say(word) %}{{ word }}{% endmacro %}{{ say(ticket.number) }}",
        "{{ 9 ** 9 ** 9 }}",  # it must not be worked out
        "{% raw %}{{ anything }}{% endraw %}",
        '{% include "shared/optional.md" ignore missing %}',
        "`openflows-harness` has `openflows-harness --help`.",
        "`openflows-harness status set PHASE`.",
        '`openflows-harness review observe AC1 --run "pytest --quiet"`',
        "`openflows-harness script run flaky --times 3`",
        "Hand the PR to SENTINEL, or hand off to a person. Hand the list to `sorted_by(key)`.",
    ],
)
def test_what_is_sound_passes(text):
    assert found_in(text) == []


def test_a_fragment_is_held_to_every_directive_that_includes_it():
    [problem] = found_in("{{ contract.goal }}", "shared/workspace.md")
    assert "`contract` is not defined in " in problem.message


@pytest.mark.parametrize(
    ("files", "code", "path"),
    [
        ({"forge/plan.md": None}, "missing-directive", "forge/plan.md"),
        ({"roles/ux.md": None}, "missing-directive", "roles/ux.md"),
        ({"roles/vessel.md": "You merge."}, "unknown-role", "roles/vessel.md"),
        ({"shared/unused.md": "{% if %}"}, "syntax", "shared/unused.md"),
        ({"shared/feedback.md": "caf\xe9".encode("latin-1")}, "unreadable", "shared/feedback.md"),
        ({"shared/unused.md": "{{ " + "9" * 5000 + " }}"}, "syntax", "shared/unused.md"),
        ({"shared/unused.md": "{{ " + "(" * 5000}, "syntax", "shared/unused.md"),
        ({"openflows.toml": "[[checks]]"}, "unreadable", "openflows.toml"),
        (
            {"skills/a/SKILL.md": "description: Not in front."},
            "missing-description",
            "skills/a/SKILL.md",
        ),
        (
            {"skills/a/SKILL.md": "---\ndescription:\nname: a\n---\n"},
            "missing-description",
            "skills/a/SKILL.md",
        ),
        ({"skills/a/skill.md": SKILL}, "missing-description", "skills/a"),
        ({"skills/a/SKILL.md": SKILL + "x\n" * 498}, "skill-too-long", "skills/a/SKILL.md"),
        (
            {"skills/a/SKILL.md": SKILL + "`openflows-harness fly`"},
            "unknown-command",
            "skills/a/SKILL.md",
        ),
        ({"scripts/a": "#!/bin/sh\n"}, "missing-description", "scripts/a"),
        ({"scripts/a": "#!/bin/sh\r\n# description: A.\r\n"}, "not-runnable", "scripts/a"),
    ],
)
def test_a_fault_of_a_whole_file(files, code, path):
    assert [(p.code, p.path) for p in lint_library(edited(files), CATALOG)] == [(code, path)]


def test_a_skill_of_500_lines_passes_and_its_description_may_be_folded():
    text = (
        "\ufeff---\r\nname: a\r\ndescription: >-\r\n  How we\r\n  count.\r\n---\r\n" + "x\r\n" * 494
    )
    library = edited({"skills/a/SKILL.md": text})
    assert (lint_library(library, CATALOG), list_skills(library)[0].description) == (
        [],
        "How we count.",
    )


def test_a_cycle_through_several_files_is_found_and_a_flood_of_includes_ends():
    [problem] = lint_library(
        edited({"shared/feedback.md": '{% include "forge/revise.md" %}'}), CATALOG
    )[:1]
    assert problem.code == "cycle"
    flood = {f"shared/{n}.md": f'{{% include "shared/{n + 1}.md" %}}' * 2 for n in range(40)}
    assert {p.code for p in lint_library(edited(flood | {"shared/40.md": ""}), CATALOG)} == {
        "too-large"
    }


def composed(text):
    ticket = Ticket(id="T-1", tenant="a", flow="change", title="Hi", base="b", branch="c")
    library = PromptLibrarySnapshot({"a/b.md": text.encode()}, "c0ffee")
    return render_template(
        library, PromptTemplate("a/b.md", {"ticket": Ticket}), {"ticket": ticket}
    )


def test_a_file_as_windows_saves_it_gives_the_same_prompt():
    text = "{% if ticket %}\n{{ ticket.title }}\n{% endif %}\nEnd\n"
    assert (
        composed("\ufeff" + text.replace("\n", "\r\n"))
        == composed(text)
        == ("Hi\nEnd\n", ("a/b.md",), 0)
    )


def test_a_template_may_call_the_methods_of_text():
    assert composed("{{ '{}!'.format(ticket.title.upper()) }}").text == "HI!"


def test_a_library_from_before_an_upgrade_borrows_what_it_lacks_and_says_so():
    assert composed('{% include "roles/qa.md" %}').sources == ("a/b.md", "roles/qa.md (shipped)")


@pytest.mark.parametrize(
    "text",
    [
        "{{ ticket.__class__.__init__.__globals__ }}",
        "{{ ticket.parse_file('FILE') }}",
        "{{ '{0.__class__}'.format(ticket) }}",
        "{{ ticket.facts.update(a=1) }}",
        '{% include "FILE" %}',
        "{{ range(10) }}",
        "{% for a in 'x' * 100 %}{{ 'y' * 100000 }}{% endfor %}",
    ],
)
def test_a_template_reaches_nothing_but_its_variables(text, tmp_path):
    (tmp_path / "own.md").write_text("planted")
    with pytest.raises(NeedsOperatorError, match=r"The library c0ffee fails at a/b\.md") as refusal:
        composed(text.replace("FILE", str(tmp_path / "own.md")))
    assert "planted" not in str(refusal.value)
