import subprocess
import tempfile
import unittest


def flaky(*words):
    done = subprocess.run(["sh", "scripts/flaky", *words], capture_output=True, text=True)
    return done.returncode, done.stdout


class Flaky(unittest.TestCase):
    def test_a_steady_command_passes(self):
        assert flaky("3", "true") == (0, "Failed 0 of 3 times.\n")

    def test_failures_are_counted_and_the_last_is_shown(self):
        with tempfile.TemporaryDirectory() as folder:
            every_other = 'rmdir "$0" 2>/dev/null || { mkdir "$0"; echo gone; false; }'
            assert flaky("4", "sh", "-c", every_other, folder) == (
                1,
                "gone\nFailed 2 of 4 times.\n",
            )
