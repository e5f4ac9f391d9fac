"""Which parts of a pom.xml are a linter's settings."""

import pytest

from harness.languages.java.lint_settings import list_settings_files, restore_lint_settings

CHECKSTYLE = """<plugin><artifactId>maven-checkstyle-plugin</artifactId><configuration>
  <configLocation>${project.basedir}/config/style.xml</configLocation>
  <maxAllowedViolations>${most}</maxAllowedViolations>
</configuration></plugin>"""
POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <properties><most>0</most><junit.version>5.9</junit.version></properties>
  <build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><configuration>
    <release>11</release><compilerArgs><arg>-Werror</arg></compilerArgs>
  </configuration></plugin></plugins></build>
  <profiles><profile><id>ci</id><build><plugins>{CHECKSTYLE}</plugins></build></profile></profiles>
</project>"""
UPGRADED = POM.replace("5.9", "5.10").replace(">11<", ">17<")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("${most}", "99"),
        ("<most>0", "<most>99"),
        ("<most>", "<checkstyle.skip>true</checkstyle.skip><most>"),
        ("<id>ci</id>", "<id>ci</id><properties><pmd.skip>true</pmd.skip></properties>"),
        ("<arg>-Werror</arg>", ""),
        (f"<build><plugins>{CHECKSTYLE}</plugins></build>", ""),
    ],
)
def test_a_loosened_setting_is_put_back_and_the_rest_of_the_change_stays(old, new):
    restored = restore_lint_settings(POM, UPGRADED.replace(old, new))

    assert restore_lint_settings(POM, restored) is None
    assert ("5.10" in restored, ">17<" in restored) == (True, True)
    assert ("99" in restored, "skip" in restored, "-Werror" in restored) == (False, False, True)
    assert restored.index("<id>ci</id>") < restored.index("maven-checkstyle-plugin")


def test_other_edits_and_layout_leave_nothing_to_put_back():
    assert restore_lint_settings(POM, UPGRADED.replace("\n", "\n  <!-- why -->\n")) is None


def test_the_files_that_a_linter_is_given_are_listed():
    assert list_settings_files(POM) == {"style.xml"}
