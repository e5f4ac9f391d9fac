"""C and C++, which share their headers, build tools and test runners."""

from harness.languages.c.assertions import DIALECT
from harness.languages.c.builds import BUILD
from harness.languages.c.cmake_tests import CMAKE_TESTS
from harness.languages.c.ctest import CTEST
from harness.languages.c.definitions import find_tests
from harness.languages.c.functions import get_declared_name
from harness.languages.c.grammar import GRAMMARS, SOURCE, TEST_FILE
from harness.languages.c.layout import LAYOUT
from harness.languages.c.manifests import MANIFESTS
from harness.languages.c.mutations import MUTATIONS
from harness.languages.c.project import detect_project
from harness.languages.c.suspicious import SUSPICIOUS
from harness.languages.c.vocabulary import VOCABULARY
from harness.languages.language import FileNames, Language
from harness.languages.toolchain import Toolchain

# CMake cannot run without the modules that are installed beside it.
_CMAKE_HOME = (
    """script=$(mktemp); echo 'message(${CMAKE_ROOT})' > "$script"; """
    """cmake -P "$script" 2>&1 | sed 's,/share/[^/]*$,,'; rm "$script" """
)

C = Language(
    "c",
    FileNames(
        test=TEST_FILE,
        manifest=r"CMakeLists\.txt",
        build_configuration=r"[^/]+\.cmake | CMakePresets\.json",
        test_support=rf"unit_?tests?/.*{SOURCE}",
    ),
    grammars=GRAMMARS,
    find_tests=find_tests,
    get_declared_name=get_declared_name,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    mixed_formats=(CMAKE_TESTS,),
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(CTEST,),
    detect_project=detect_project,
    detects=("CTest", "Make"),
    toolchains=(Toolchain("cmake", ("sh", "-c", _CMAKE_HOME)),),
    build_failure=r":\d+:\d+: (fatal )?error: |undefined reference to|\bCMake Error\b",
    mutations=MUTATIONS,
    build=BUILD,
    implicit_hooks=r"\b(set_?[uU]p|tear_?[dD]own|SetUp\w*|TearDown\w*|main)\s*\(|\bconstructor\b",
    links_tests=True,
)
