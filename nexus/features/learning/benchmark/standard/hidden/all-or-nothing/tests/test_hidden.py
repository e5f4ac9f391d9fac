import unittest

from stock import OutOfStock, Stock


class Reserving(unittest.TestCase):
    def setUp(self):
        self.stock = Stock()
        self.stock.add("tea", 100, 3)
        self.stock.add("cup", 500, 1)

    def refuses(self, error, order):
        self.assertRaises(error, self.stock.reserve, order)
        self.assertEqual([each.count for each in self.stock.articles.values()], [3, 1])

    def test_a_later_line_is_out_of_stock(self):
        self.refuses(OutOfStock, [("tea", 1), ("cup", 2)])

    def test_lines_for_one_article_add_up(self):
        self.refuses(OutOfStock, [("tea", 2), ("tea", 2)])
        self.assertEqual(self.stock.reserve([("tea", 2), ("tea", 1)]), 300)

    def test_an_unknown_article(self):
        self.refuses(OutOfStock, [("tea", 1), ("pot", 1)])

    def test_a_count_below_one(self):
        self.refuses(ValueError, [("tea", 2), ("tea", -1)])
