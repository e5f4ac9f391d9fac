"""Java."""

from harness.languages.java.assertions import DIALECT
from harness.languages.java.definitions import find_tests, get_declared_name
from harness.languages.java.grammar import GRAMMAR
from harness.languages.java.layout import LAYOUT
from harness.languages.java.manifests import MANIFESTS
from harness.languages.java.maven import MAVEN
from harness.languages.java.mutations import MUTATIONS
from harness.languages.java.project import TOOLCHAINS, detect_project
from harness.languages.java.suspicious import SUSPICIOUS
from harness.languages.java.vocabulary import VOCABULARY
from harness.languages.language import FileNames, Language

JAVA = Language(
    "java",
    FileNames(
        test=r"(Test[A-Z]\w* | \w*(Tests?|TestCase|[a-z]IT))\.java",
        runner_hook=r"junit-platform\.properties | META-INF/services/org\.junit\.[\w.]+",
        manifest=r"pom\.xml",
        build_configuration=r"\.mvn/.+ | mvnw",
        shipped=r"src/main/java/.+",
    ),
    grammars={".java": GRAMMAR},
    find_tests=find_tests,
    get_declared_name=get_declared_name,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(MAVEN,),
    detect_project=detect_project,
    detects=("Maven",),
    toolchains=TOOLCHAINS,
    downloads=(".m2/repository", ".m2/wrapper"),
    build_failure=r"\.java:\[?\d+(,\d+\]|: error:)",
    mutations=MUTATIONS,
    implicit_hooks=(
        r"@(\w+\.)*((Before|After)\w*|(Class)?Rule|RegisterExtension|Override|Mock\w*|Spy\w*)\b"
        r"|\b(setUp|tearDown|runTest|suite)\s*\("
    ),
    shares_folder=True,
)
