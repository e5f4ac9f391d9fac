"""Go."""

from harness.languages.go.assertions import DIALECT
from harness.languages.go.builds import BUILD
from harness.languages.go.definitions import find_tests
from harness.languages.go.gotest import GO_TEST
from harness.languages.go.grammar import GRAMMAR
from harness.languages.go.layout import LAYOUT
from harness.languages.go.manifests import MANIFESTS
from harness.languages.go.mutations import MUTATIONS
from harness.languages.go.project import detect_project
from harness.languages.go.suspicious import SUSPICIOUS
from harness.languages.go.vocabulary import VOCABULARY
from harness.languages.language import FileNames, Language
from harness.languages.toolchain import Toolchain

GO = Language(
    "go",
    FileNames(test=r"[^/]*_test\.go", manifest=r"go\.(mod|work)", lock_file=r"go\.sum"),
    grammars={".go": GRAMMAR},
    find_tests=find_tests,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(GO_TEST,),
    detect_project=detect_project,
    detects=("Go",),
    toolchains=(Toolchain("go", ("go", "env", "GOROOT")),),
    mutations=MUTATIONS,
    build=BUILD,
    implicit_hooks=(
        r"^(func (init|TestMain)|var _ =|_ |//go:(embed|debug))"
        # These would replace a built-in for the whole package, its code included.
        r"|^(func|var|const) (append|cap|clear|copy|delete|len|max|min|panic|recover|true|false)\b"
    ),
    shares_folder=True,
)
