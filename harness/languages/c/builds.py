"""ccache's folder, in which each object is found by a hash of its preprocessed source and flags.

The build folder itself is never kept: Make and CMake judge by times, and by the dependencies that
a project happens to declare.
"""

from harness.languages.builds import ReusableBuild
from harness.languages.c.grammar import SOURCE

_FOLDER = '"$HOME/.cache/ccache"'
_SETTINGS = '"$HOME/.config/ccache"'
# Debian's and Fedora's folders of links, which do nothing where ccache is not installed. Its direct
# mode misses a new header that hides another, and a comment can silence a warning that is an error.
USE_CCACHE = (
    "export PATH=/usr/lib/ccache:/usr/lib64/ccache:$PATH CCACHE_NODIRECT=1 CCACHE_COMMENTS=1"
)

BUILD = ReusableBuild(
    project_file=rf"[^/]+{SOURCE}",
    # The preprocessor does not see what the assembler includes, or what is compiled already.
    unnoticed_inputs=r"[^/]*\.([sS] | asm | inc | [gp]ch | gcda | profdata) | ccache\.conf",
    survey=f"[ ! -d {_FOLDER} ] || echo {_FOLDER}",
    # The same holds for a check that starts ccache in its own way.
    after_restore=f"mkdir -p {_SETTINGS}\n"
    f"printf '%s\\n' 'direct_mode = false' 'keep_comments_cpp = true' > {_SETTINGS}/ccache.conf",
)
