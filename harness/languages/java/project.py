"""Detect a Maven project."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from harness.config.repo_config import Check
from harness.languages.java.manifests import parse_pom
from harness.languages.java.maven import ALLOW_NO_TESTS
from harness.languages.project import DetectedProject, FileReader, list_hosts
from harness.languages.toolchain import Toolchain

_CENTRAL = "repo.maven.apache.org"
_WRAPPER_SETTINGS = ".mvn/wrapper/maven-wrapper.properties"
# Surefire fetches its provider only once it has found a test class, so `dependency:go-offline` and
# `-DskipTests` both miss it. This finds every class and runs no method. A tree that does not
# compile is for the check to report.
_FETCH = (
    "clean test '-Dtest=*#noSuchTest' -Dmaven.compiler.failOnError=false "
    f"-Dmaven.test.failure.ignore {' '.join(ALLOW_NO_TESTS)}"
)
# `clean`, since Maven can miss what a change affects. A failure must not stop the later modules.
_TEST = "--offline clean test -Dmaven.test.failure.ignore"
# Surefire has no option for its reports' folder.
_REPORTS = "find . -path '*/surefire-reports/TEST-*.xml'"
_COLLECT = f"{_REPORTS} -exec cp --parents -t {{report_dir}} {{}} +"

_JAVA_HOME = r"java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p'"
# This runs outside a sandbox, where a repository's `.mvn/jvm.config` could start its own code.
_MAVEN_HOME = r"cd / && mvn -B --version | sed -n 's/^Maven home: //p'"
TOOLCHAINS = (
    # In Java 8, that is a folder inside the JDK.
    Toolchain("java", ("sh", "-c", f"{_JAVA_HOME} | sed 's,/jre$,,'"), dependents=("mvn",)),
    # Not the whole of /etc/maven, whose settings.xml may hold passwords.
    Toolchain(
        "mvn",
        ("sh", "-c", _MAVEN_HOME),
        system_paths=("/etc/maven/m2.conf", "/etc/maven/logging"),
    ),
)


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if "pom.xml" not in paths:
        return None
    addresses = list(_list_repositories(read("pom.xml")))
    maven = "mvn -B -q"
    programs: tuple[str, ...] = ("java", "mvn")
    if "mvnw" in paths and _WRAPPER_SETTINGS in paths:
        settings = read(_WRAPPER_SETTINGS).replace("\\", "")
        addresses += re.findall(r"(?m)^[ \t]*(?:distribution|wrapper)Url\s*=(.*)", settings)
        maven, programs = "sh mvnw -B -q", ("java",)
    run = f"{_REPORTS} -delete; {maven} {_TEST}; status=$?; {_COLLECT}; exit $status"
    check = Check(name="maven", run=run, report="junit")
    hosts = tuple(dict.fromkeys([_CENTRAL, *list_hosts(" ".join(addresses))]))
    return DetectedProject("Maven", f"{maven} {_FETCH}", check, programs, hosts)


def _list_repositories(pom: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Maven will explain what is wrong
        root = parse_pom(pom)
        for place in "repositories/repository/url", "pluginRepositories/pluginRepository/url":
            yield from (url.text or "" for url in root.findall(place))
