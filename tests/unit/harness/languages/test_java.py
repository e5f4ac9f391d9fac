"""Java's tests, files, manifest and projects, as the platform reads them."""

import pytest

from harness.checks.canary import insert_canary
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest, matches_test
from harness.checks.reports.parser import parse_report
from harness.checks.skips import insert_skips
from harness.config.repo_config import RepoConfig
from harness.languages.catalog import detect_projects, find_tests, parse
from harness.languages.path_kinds import PathClassifier
from harness.languages.runners import SelectedName
from sentinel.routine.manifests import compare_manifests, read_manifest
from sentinel.routine.outcomes import FileChange, RoutineEdit
from sentinel.routine.suite import check_support_code

PATH = "src/test/java/shop/CartTest.java"
JUPITER = """package shop;
import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;
class CartTest {
    int rate = 2;
    @BeforeEach void fill() { cart = new Cart(); }
    @Test void adds() { assertEquals(2, cart.add(1)); assertTrue(cart.isOpen()); }
    void testHelper() {}
    @Nested class Empty {
        @ParameterizedTest @ValueSource(ints = {1}) void adds(int n) { verify(log).add(n); }
    }
}
"""
POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
<version>1.0</version><description>Carts</description>
<properties><money.version>2.0</money.version><skipTests>false</skipTests></properties>
<dependencies><dependency>
<groupId>org.pay</groupId><artifactId>money</artifactId><version>${money.version}</version>
</dependency></dependencies>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.1</version>
</plugin></plugins></build></project>"""


def find(source):
    return find_tests(PATH, source.encode())


def find_one(body, annotation="@Test"):
    return find(f"class A {{ {annotation} public void a() {{ {body} }} }}")[0]


def detect(files):
    return detect_projects(files, lambda path: files.get(path, ""))


def test_annotated_methods_are_tests_in_their_classes():
    found = [(test.scope, test.name, test.assertions) for test in find(JUPITER)]

    assert found == [(("CartTest",), "adds", 1), (("CartTest", "Empty"), "adds", 1)]


def test_junit_3_goes_by_the_name():
    source = "class A extends TestCase { public void testAdds() {} public void help() {} }"

    assert [test.name for test in find(source)] == ["testAdds"]


def test_an_expected_error_is_an_assertion():
    assert find_one("f();", "@Test(expected = E.class)").assertions == 1


@pytest.mark.parametrize(("caught", "hides"), [("Throwable", True), ("Exception", False)])
def test_only_some_handlers_can_swallow_a_failure(caught, hides):
    test = find_one(f"try {{ assertTrue(f()); }} catch ({caught} e) {{}}")

    assert test.can_bypass_assertions == hides


def test_a_canary_is_written_in_each_style_and_a_skip_in_the_files_framework():
    source, tests = JUPITER.encode(), find(JUPITER)

    planted = insert_canary(source, tests[0], "mark")

    canaries = [test for test in find_tests(PATH, planted) if "mark" in test.name.lower()]
    assert [test.calls for test in canaries] == [{"assertEquals"}, {"assertTrue"}]
    assert not parse(PATH, planted).has_error
    assert b"@org.junit.jupiter.api.Disabled @Test void adds" in insert_skips(source, tests[:1])


def test_results_are_traced_to_methods_whatever_their_parameters():
    report = b"""<testsuite name="shop.CartTest"><testcase classname="shop.CartTest" name="adds"/>
        <testcase classname="shop.CartTest$Empty" name="adds(int)[1]"/></testsuite>"""
    path = "./api/target/surefire-reports/TEST-shop.CartTest.xml"

    plain, nested = results = parse_report("junit", [report], [path])

    assert nested.id == "api > shop.CartTest$Empty::adds[1]"
    assert ResultsByTest(results).find(find(JUPITER)[1]) == [nested]
    assert all(matches_test(name, plain) for name in ("CartTest#adds", f"{PATH}::adds"))
    assert not matches_test("src/test/java/shop/TaxTest.java::adds", plain)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("api/src/main/java/shop/ABTest.java", "code"),
        ("src/main/java/shop/test/Fakes.java", "code"),
        ("src/test/resources/sample/src/main/java/A.java", "test"),
        ("src/main/resources/junit-platform.properties", "test"),
        ("checks/CartIT.java", "test"),
        ("lib/Contest.java", "code"),
    ],
)
def test_what_maven_ships_is_code_whatever_it_is_called(path, kind):
    assert PathClassifier(RepoConfig()).classify(path) == kind


@pytest.mark.parametrize(
    ("old", "new", "is_safe"),
    [
        ("int rate = 2;", "int rate = 2; Cart makeCart() { return null; }", True),
        ("import org", "import java.util.List;\nimport org", True),
        ("int rate = 2;", "int rate = 2; @AfterEach void undo() {}", False),
        ("new Cart()", "new FakeCart()", False),
        ("class CartTest", "@ExtendWith(Lenient.class) class CartTest", False),
        ("import org", "import static shop.Fakes.assertEquals;\nimport org", False),
    ],
)
def test_what_surrounds_the_old_tests_may_not_reach_them(old, new, is_safe):
    change = FileChange(PATH, JUPITER.encode(), JUPITER.replace(old, new, 1).encode())

    assert (not list(check_support_code([change], ()))) == is_safe


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (">2.0<", ">2.1<", "dependencies"),
        (">3.1<", ">3.2<", "dependencies"),
        (">1.0<", ">1.1<", "version"),
        ("Carts", "Trolleys", "housekeeping"),
        ("false", "true", "`properties.skipTests` changes"),
        (">money<", ">coins<", "the package `org.pay:coins` is new"),
        (
            "</plugin>",
            "<inherited>no</inherited></plugin>",
            "`build.plugins.plugin.inherited` is new",
        ),
    ],
)
def test_only_versions_and_descriptions_are_routine_in_a_pom(old, new, expected):
    change = FileChange("pom.xml", POM.encode(), POM.replace(old, new).encode())
    sides = (read_manifest("pom.xml", side) for side in (change.old, change.new))

    [outcome] = compare_manifests(change, *sides, {}, has_linter=False)

    assert expected == (outcome.kind if isinstance(outcome, RoutineEdit) else outcome.why)


@pytest.mark.parametrize("text", ["<project>", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'])
def test_a_pom_that_is_not_plain_xml_is_not_read_and_is_still_a_project(text):
    assert read_manifest("pom.xml", text.encode()) is None
    assert [project.name for project in detect({"pom.xml": text})] == ["Maven"]


def test_the_wrapper_is_used_and_every_repository_is_named():
    repository = "<repository><url>https://packages.example.com/m2</url></repository>"
    files = {
        "pom.xml": f"<project><repositories>{repository}</repositories></project>",
        "mvnw": "",
        ".mvn/wrapper/maven-wrapper.properties": "# https://www.apache.org/licenses\n"
        "distributionUrl=https\\://tools.example.com/maven.zip\n",
    }

    [project] = detect(files)

    assert project.hosts == ("repo.maven.apache.org", "packages.example.com", "tools.example.com")
    assert (project.programs, project.setup.split()[:2]) == (("java",), ["sh", "mvnw"])
    names = [SelectedName("adds", "adds[1]")]
    check, _ = Invocation.find(project.check, lambda path: "").select(names, lambda path: "")
    assert "sh mvnw '-Dtest=*#adds+adds[*]' " in check.run
