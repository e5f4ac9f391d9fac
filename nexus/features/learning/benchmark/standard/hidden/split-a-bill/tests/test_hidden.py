import unittest

import money


class Split(unittest.TestCase):
    def test_the_first_take_the_odd_cents(self):
        self.assertEqual(money.split(1001, 3), [334, 334, 333])
        self.assertEqual(money.split(2, 4), [1, 1, 0, 0])

    def test_a_refund_mirrors_its_bill(self):
        self.assertEqual(money.split(-1001, 3), [-334, -334, -333])

    def test_a_large_amount_is_exact(self):
        self.assertEqual(sum(money.split(10**18 + 1, 7)), 10**18 + 1)

    def test_fewer_than_one_way(self):
        for ways in 0, -2:
            self.assertRaises(ValueError, money.split, 100, ways)
