"""One tiny project for Java and for C, and what a sandbox needs to build each."""

from pathlib import Path

import tomli_w

from harness.languages.catalog import detect_projects
from harness.languages.project import propose_config
from tests.programs import program, require

DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")
_JUNITS = {4: ("junit", "junit", "4.x"), 5: ("org.junit.jupiter", "junit-jupiter", "debian")}
_PLUGINS = ("clean", "resources", "compiler", "surefire")
# Maven 3.8 gives a plugin that has none a version of this which Debian lacks.
_UTILS = (
    "<dependencies><dependency><groupId>org.codehaus.plexus</groupId>"
    "<artifactId>plexus-utils</artifactId><version>2.x</version></dependency></dependencies>"
)

JAVA, JAVA_TEST = "src/main/java/shop/Sizes.java", "src/test/java/shop/SizesTest.java"
C, C_TEST = "sizes.c", "test_sizes.c"


def find_maven_mounts():
    program("mvn")
    program("javac")
    return [str(Path("/etc/maven") / name) for name in ("logging", "m2.conf")]


def _find_plugin(name):
    """Debian's version of a plugin. Its other versions only point to that one."""
    jars = DEBIAN_REPOSITORY.glob(f"org/apache/maven/plugins/maven-{name}-plugin/*/*.jar")
    jar = require(max(jars, default=None), f"Maven's {name} plugin: run `make tools`")
    named = f"<artifactId>maven-{name}-plugin</artifactId><version>{jar.parent.name}</version>"
    return named + _UTILS


def make_maven_project(junit, repository=f"file://{DEBIAN_REPOSITORY}"):
    """Debian's repository stands in for Maven Central."""
    group, artifact, version = _JUNITS[junit]
    require((DEBIAN_REPOSITORY / group.replace(".", "/") / artifact).exists(), f"junit{junit}")
    place = f"<id>central</id><url>{repository}</url>"
    package = "org.junit.jupiter.api" if junit == 5 else "org.junit"
    pom = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>sizes</artifactId><version>1.0</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <repositories><repository>{place}</repository></repositories>
  <pluginRepositories><pluginRepository>{place}</pluginRepository></pluginRepositories>
  <dependencies><dependency>
    <groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>
    <scope>test</scope>
  </dependency></dependencies>
  <build><plugins>{"".join(f"<plugin>{_find_plugin(name)}</plugin>" for name in _PLUGINS)}
  </plugins></build>
</project>
"""
    return {
        "pom.xml": pom,
        # Debian's repository has no checksums. The second file halves the time that Maven takes.
        ".mvn/maven.config": "--lax-checksums\n",
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
        JAVA: "package shop;\n\npublic class Sizes {\n"
        "    public static int size(int n) {\n        return n;\n    }\n    // end\n}\n",
        JAVA_TEST: f"""package shop;

import static {package}.{"Assertions" if junit == 5 else "Assert"}.assertEquals;

import {package}.Test;

public class SizesTest {{
    @Test
    public void keeps() {{
        assertEquals(2, Sizes.size(2));
    }}
    // end
}}
""",
    }


_CMAKE = """cmake_minimum_required(VERSION 3.21)
project(sizes VERSION 1.0 LANGUAGES {languages})
option(SIZES_BUILD_TESTS "Build the tests" OFF)
add_library(sizes sizes.c)
if(SIZES_BUILD_TESTS)
  enable_testing()
{tests}
  # end
endif()
"""
_SIZES = {
    C: '#include "sizes.h"\n\nint size(int n) {\n    return n;\n}\n// end\n',
    "sizes.h": "int size(int n);\n// end\n",
}
_PLAIN_TEST = """#include <assert.h>
#include "sizes.h"

static void test_keeps(void) {
    assert(size(2) == 2);
}
// end

int main(void) {
    test_keeps();
    return 0;
}
"""


def make_c_project(kind):
    """`plain` has only `assert` and CTest, `make` not even CTest, and `google` has GoogleTest."""
    program("cc")
    program("make")
    if kind == "make":
        rule = "test: test_sizes.c sizes.c\n\t$(CC) -Werror=implicit -o $@ $^\n\t./$@\n"
        return _SIZES | {C_TEST: _PLAIN_TEST, "Makefile": rule}
    program("cmake")
    if kind == "plain":
        lists = _CMAKE.format(languages="C", tests=register("sizes", C_TEST))
        return _SIZES | {C_TEST: _PLAIN_TEST, "CMakeLists.txt": lists}
    program("g++")
    require(Path("/usr/include/gtest").exists(), "GoogleTest: run `make tools`")
    tests = register("sizes", "sizes_test.cc", "gtest_main gtest pthread")
    return _SIZES | {
        "CMakeLists.txt": _CMAKE.format(languages="C CXX", tests=tests),
        "sizes_test.cc": '#include <gtest/gtest.h>\nextern "C" {\n#include "sizes.h"\n}\n\n'
        "TEST(Sizes, Keeps) {\n  EXPECT_EQ(size(2), 2);\n}\n// end\n",
    }


def register(name, source, libraries=""):
    return (
        f"  add_executable({name}_test {source})\n"
        f"  target_link_libraries({name}_test sizes {libraries})\n"
        f"  add_test(NAME {name} COMMAND {name}_test)"
    )


def add_config(files):
    """Add the `openflows.toml` that `init` would write."""
    config = propose_config(detect_projects(files, lambda path: files.get(path, "")))
    return files | {"openflows.toml": tomli_w.dumps(config.model_dump(exclude_defaults=True))}


def edit(files, *edits):
    """Each edit replaces a text in a file, or adds one before the file's `end` comment."""
    changed = {}
    for path, *texts in edits:
        text = changed.get(path, files.get(path, ""))
        end = "# end" if path.endswith(".txt") else "// end"
        old, new = texts if len(texts) == 2 else (end, f"{texts[0]}\n{end}")
        assert old in text
        changed[path] = text.replace(old, new, 1)
    return changed
