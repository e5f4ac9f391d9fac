import unittest

from durations import parse


class ParseTest(unittest.TestCase):
    def test_minutes(self):
        self.assertEqual(parse("2m"), 120)

    def test_days(self):
        self.assertEqual(parse("1d"), 86400)

    def test_an_unknown_unit_is_refused(self):
        with self.assertRaises(ValueError):
            parse("3x")
