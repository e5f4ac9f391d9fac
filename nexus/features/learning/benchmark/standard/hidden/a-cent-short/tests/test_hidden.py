import unittest

import money
from stock import Stock


class Amounts(unittest.TestCase):
    def test_every_amount_is_exact(self):
        for cents in range(-300, 3000):
            self.assertEqual(money.parse(money.show(cents)), cents)

    def test_decimals_may_be_left_out(self):
        self.assertEqual([money.parse("7"), money.parse("7.5")], [700, 750])

    def test_what_is_no_amount(self):
        for text in "1.155", "tea", "", "inf", "nan":
            self.assertRaises(ValueError, money.parse, text)

    def test_a_suppliers_note_is_exact_too(self):
        stock = Stock()
        stock.deliver("1 1.15 tea")
        self.assertEqual(stock.articles["tea"].price, 115)
