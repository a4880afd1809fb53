import unittest

from splitbill import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_nobody_to_pay(self):
        with self.assertRaises(ValueError):
            split(900, 0)
