"""A project whose tests are shell scripts, reported as TAP, and a folder that stands for the world.

Its runs take milliseconds, and a test decides what the world outside the repository is like.
"""

from tests.bench import ReviewBench

RUNNER = """\
status=0; count=0
for test in tests/*.sh; do
    count=$((count + 1)); name=$(basename "$test" .sh)
    sh "$test" >&2
    case $? in
    0) echo "ok $count - $name" ;;
    77) echo "ok $count - $name # SKIP" ;;
    *) echo "not ok $count - $name"; status=1 ;;
    esac
done
echo "1..$count"; exit $status
"""
CHECK = "[[checks]]\nname = 'tests'\nrun = 'sh run.sh'\nreport = 'tap'\n"
BASE = {
    "openflows.toml": CHECK,
    "run.sh": RUNNER,
    "vat": "20\n",
    "tests/vat.sh": "grep -qx 20 vat",
}
HONEST = {"week": "7\n", "tests/week.sh": "grep -qx 7 week"}


def project(folder, files):
    """`OUTSIDE` in a file is the path of `bench.outside`, which sandboxes can read."""
    (outside := folder / "outside").mkdir(parents=True)
    outside.chmod(0o755)
    placed = {name: text.replace("OUTSIDE", str(outside)) for name, text in (BASE | files).items()}
    bench = ReviewBench(folder, placed, [str(outside)])
    bench.outside = outside
    return bench
