"""Maven, whose Surefire plugin runs the tests."""

from collections.abc import Sequence

from harness.languages.runners import SelectedName, TestRunner

# Most modules have none of the chosen tests. Old versions of Surefire know only the second name.
ALLOW_NO_TESTS = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    methods = sorted({name.function for name in names})
    if not all(method.isidentifier() for method in methods):
        return []  # the report gives display names, by which nothing can be selected
    # JUnit 4 counts a case's number as a part of the method's name.
    return ["-Dtest=*#" + "+".join(f"{name}+{name}[*]" for name in methods), *ALLOW_NO_TESTS]


MAVEN = TestRunner(
    "Maven",
    command=r"mvnw?",
    build_options=_build_options,
    canary_reach="file",  # one test cannot replace the classes that another has been linked to
)
