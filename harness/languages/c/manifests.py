"""Read CMakeLists.txt."""

import re
from collections.abc import Iterator

from harness.languages.c.cmake import ADDS_TESTS, Command, find_test_commands, list_commands
from harness.languages.documents import flatten
from harness.languages.manifests import Manifest, ManifestFormat

# These take lists, of which each item is one more test, or something that one needs.
_LISTS = ("add_executable", "target_sources", "target_link_libraries")
_LIST_VARIABLE = re.compile(r"(?i)(tests|sources|srcs)$")


def read_cmake_lists(text: str) -> Manifest:
    commands = list(list_commands(text))
    for_tests = find_test_commands(commands)
    version, settings, registrations = "", [], set[str]()
    for command in commands:
        words = list(command.arguments)
        if command.name == "project" and "VERSION" in words[:-1]:
            version = words.pop(words.index("VERSION") + 1).strip('"')
        if command in for_tests and (entries := set(_list_registrations(command))):
            registrations |= entries
        else:
            settings.append({command.name: " ".join(words)})
    return Manifest(version, settings=flatten(settings), registrations=registrations)


def _list_registrations(command: Command) -> Iterator[str]:
    name, words = command.name, command.arguments
    if ADDS_TESTS.fullmatch(name):
        yield f"{name}({' '.join(words)})"
    elif name in _LISTS or (name == "set" and _LIST_VARIABLE.search(words[0])):
        yield from (f"{name}({words[0]} {word})" for word in words[1:])


MANIFESTS = (
    ManifestFormat(
        r"CMakeLists\.txt",
        read_cmake_lists,
        requirement=r"(?i)\b(find_package|pkg_check_modules|CPMAddPackage|GIT_TAG|URL_HASH"
        r"|FetchContent_Declare|ExternalProject_Add)\b",
        runner_setting=r"\b(set_tests_properties|WILL_FAIL|DISABLED|SKIP_RETURN_CODE|-?D?NDEBUG"
        r"|(PASS|FAIL|SKIP)_REGULAR_EXPRESSION|TEST_FILTER|gtest_filter)\b",
    ),
)
