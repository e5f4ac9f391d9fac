import subprocess
import sys
import tempfile
import unittest


def tally(*words, text=""):
    argv = [sys.executable, "-B", "-m", "tally", *words]
    return subprocess.run(argv, input=text, capture_output=True, encoding="utf-8")


class Tally(unittest.TestCase):
    def test_the_most_frequent_come_first(self):
        self.assertEqual(tally(text="b A a, c. B b").stdout, "3 b\n2 a\n1 c\n")

    def test_what_a_word_is(self):
        said = tally(text="Don't 'stop' x2y_z \u00c9t\u00e9").stdout.split()[1::2]
        self.assertEqual(set(said), {"don't", "stop", "x", "y", "z", "\u00e9t\u00e9"})

    def test_files_count_together(self):
        with tempfile.NamedTemporaryFile("w") as file:
            print("b a", end="", file=file, flush=True)
            self.assertEqual(tally("--top", "1", file.name, file.name).stdout, "2 a\n")

    def test_a_missing_file(self):
        done = tally("absent.txt")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertEqual(len(done.stderr.splitlines()), 1)
        self.assertIn("absent.txt", done.stderr)
