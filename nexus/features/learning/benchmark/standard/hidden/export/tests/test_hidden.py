import csv
import io
import unittest

from stock import Stock


def exported(*names):
    stock = Stock()
    for name in names:
        stock.add(name, 105, 2)
    return list(csv.reader(io.StringIO(stock.export(), newline="")))


class Export(unittest.TestCase):
    def test_an_empty_stock_has_its_header(self):
        self.assertEqual(exported(), [["name", "price", "count"]])

    def test_articles_are_in_order(self):
        self.assertEqual(exported("tea", "cup")[1:], [["cup", "1.05", "2"], ["tea", "1.05", "2"]])

    def test_a_name_can_hold_anything(self):
        name = 'tea, "green"\nloose'
        self.assertEqual(exported(name)[1][0], name)

    def test_a_formula_stays_text(self):
        for name in "=1+1", "+1", "-1", "@A1":
            self.assertEqual(exported(name)[1][0], f"'{name}")
