import unittest

import money
from stock import OutOfStock, Stock


class Shop(unittest.TestCase):
    def test_amounts_are_read_and_shown(self):
        self.assertEqual(money.parse("2.50"), 250)
        self.assertEqual(money.show(-205), "-2.05")

    def test_an_order_is_priced_and_taken_out(self):
        stock = Stock()
        stock.deliver("3 2.50 green tea\n")
        self.assertEqual(stock.reserve([("green tea", 2)]), 500)
        self.assertRaises(OutOfStock, stock.reserve, [("green tea", 2)])
