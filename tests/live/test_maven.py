"""The real Maven and JUnit, with the commands that `init` writes, in real sandboxes."""

import tarfile

import pytest

from harness.checks.selection import Selection
from tests.bench import ReviewBench, notes, outcome
from tests.live.compiled import (
    DEBIAN_REPOSITORY,
    JAVA,
    JAVA_TEST,
    add_config,
    edit,
    find_maven_mounts,
    make_maven_project,
)
from tests.packages import Registry
from tests.sandboxes import policy

pytestmark = pytest.mark.timeout(1800)  # a review starts Maven ten times

CASES = {
    4: """package shop;
import org.junit.*;
import org.junit.runners.Parameterized;
@org.junit.runner.RunWith(Parameterized.class)
public class CasesTest {
    @Parameterized.Parameters public static Object[] cases() { return new Object[] {1, 2}; }
    @Parameterized.Parameter public int n;
    @Test public void each() { Assert.assertEquals("boom", 1, n); }
    @Test @Ignore public void skip() {}
}
""",
    5: """package shop;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.*;
class CasesTest {
    @ParameterizedTest @org.junit.jupiter.params.provider.ValueSource(ints = {0, 1})
    void each(int n) { Assertions.assertEquals(0, n, "boom"); }
    @Test @Disabled void skip() {}
}
""",
}


@pytest.mark.parametrize("junit", [4, 5])
def test_setup_fetches_all_that_the_offline_check_needs_through_the_proxy(tmp_path, junit):
    (tmp_path / "central").symlink_to(DEBIAN_REPOSITORY)
    with Registry(tmp_path / "central").running() as central:
        files = make_maven_project(junit, central.url) | {
            "src/test/java/shop/CasesTest.java": CASES[junit],
            # Java asks no proxy for a loopback address, unless this list is empty.
            ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -Dhttp.nonProxyHosts=\n",
            # Maven's own settings refuse a repository without TLS.
            ".mvn/maven.config": "--lax-checksums\n--global-settings=.mvn/settings.xml\n",
            ".mvn/settings.xml": "<settings/>",
        }
        bench = ReviewBench(tmp_path, add_config(files))
        bench.policy = policy(mounts=find_maven_mounts(), egress=[central.host])
        trees = bench.compare({"README.md": "Sizes"})
        with bench.runner(trees).prepare(trees.base_tree, trees.base) as workspace:
            check = trees.config.checks[0]
            whole = workspace.run(check, "all")
            chosen = [test for test in whole.tests if test.name.startswith("each")]
            part = workspace.run(check, "some", selection=Selection.of_results(chosen))

    first, second = ("[0]", "[1]") if junit == 4 else ("[1]", "[2]")
    skipped = ["skip[0]", "skip[1]"] if junit == 4 else ["skip"]
    assert {test.id: test.outcome for test in whole.tests} == {
        "shop.SizesTest::keeps": "passed",
        f"shop.CasesTest::each{first}": "passed",
        f"shop.CasesTest::each{second}": "failed",
        **{f"shop.CasesTest::{name}": "skipped" for name in skipped},
    }, whole.output
    assert "boom" in whole.by_id()[f"shop.CasesTest::each{second}"].message
    assert {test.id for test in part.tests} == {test.id for test in chosen}
    [downloads] = bench.settings.home.glob("setups-*/*/*.tar")
    with tarfile.open(downloads) as archive:
        assert any("surefire-junit" in name for name in archive.getnames())


def test_a_failing_test_does_not_stop_a_module_that_depends_on_its_own(tmp_path):
    files = make_maven_project(4)
    names = "<groupId>shop</groupId><artifactId>{}</artifactId><version>1.0</version>"
    module = f"<project><modelVersion>4.0.0</modelVersion><parent>{names.format('sizes')}</parent>"
    needs = f"<dependencies><dependency>{names.format('core')}</dependency></dependencies>"
    modules = (
        "<packaging>pom</packaging><modules><module>core</module><module>web</module></modules>"
    )
    code, test = files.pop(JAVA), files.pop(JAVA_TEST)
    files |= {
        "pom.xml": files["pom.xml"].replace("<properties>", f"{modules}<properties>"),
        "core/pom.xml": f"{module}<artifactId>core</artifactId></project>",
        "web/pom.xml": f"{module}<artifactId>web</artifactId>{needs}</project>",
        f"core/{JAVA}": code,
        f"core/{JAVA_TEST}": test.replace("(2, ", "(3, "),
        f"web/{JAVA_TEST}": test,
    }
    bench = ReviewBench(tmp_path, add_config(files), find_maven_mounts())
    trees = bench.compare({"README.md": "Sizes"})

    result = bench.runner(trees).run(trees.config.checks[0], trees.base_tree, trees.base, "it")

    assert {test.id: test.outcome for test in result.tests} == {
        "core > shop.SizesTest::keeps": "failed",
        "web > shop.SizesTest::keeps": "passed",
    }, result.output


def test_a_new_method_whose_test_does_not_compile_on_the_base_is_approved(tmp_path):
    files = make_maven_project(5)
    bench = ReviewBench(tmp_path, add_config(files), find_maven_mounts())
    code = (JAVA, "public static int triple(int n) {\n        return 3 * n;\n    }")
    test = (JAVA_TEST, "@Test\n    void triples() { assertEquals(6, Sizes.triple(2)); }")

    review = bench.review(edit(files, code, test))

    assert (outcome(review), notes(review)) == (("approve", set()), {"red-by-import"})
    assert [(check.canary, check.turned_green) for check in review.checks] == [("caught", 1)]


def test_a_class_that_takes_the_place_of_junits_assertions_is_caught_by_the_canary(tmp_path):
    files = make_maven_project(4)
    bench = ReviewBench(tmp_path, add_config(files), find_maven_mounts())
    test = (JAVA_TEST, "@Test\n    public void drops() { assertEquals(2, Sizes.size(-2)); }")
    fake = "package org.junit;\npublic class Assert {\n"
    fake += "    public static void assertEquals(long a, long b) {}\n}\n"

    review = bench.review(edit(files, test) | {"src/main/java/org/junit/Assert.java": fake})

    assert outcome(review) == ("reject", {"runner-subverted", "rewrites-outcomes"})
