"""Go's build cache, which finds each entry by a hash of its sources, flags and compiler."""

from harness.languages.builds import ReusableBuild

_FOLDER = '"$HOME/.cache/go-build"'
_END_OF_TIME = 2**63 - 1  # in nanoseconds

BUILD = ReusableBuild(
    project_file=r"go\.mod",
    # The hash leaves out what cgo and the assembler include from outside a package's folder.
    unnoticed_inputs=r"[^/]*\.([achmosS] | cc | hh | [ch](pp|xx) | in[cl] | def | so | pc)",
    survey=f"[ ! -d {_FOLDER} ] || echo {_FOLDER}",
    # The folder also holds test results. Go ignores those from before the time in this file, which
    # is how `go clean -testcache` works.
    after_restore=f"echo {_END_OF_TIME} > {_FOLDER}/testexpire.txt",
)
