import unittest

from cart import shipping, total


class Cart(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(total([]), 0)

    def test_total(self):
        self.assertEqual(total([4, 6]), 10)

    def test_shipping(self):
        self.assertEqual(shipping(50), 0)
