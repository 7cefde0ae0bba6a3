import unittest

from basket import total


class Totals(unittest.TestCase):
    def test_shipping_is_added(self):
        self.assertEqual(total([1000, 250]), 1740)

    def test_an_empty_basket_costs_nothing(self):
        self.assertEqual(total([]), 0)
