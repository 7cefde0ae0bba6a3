"""Prices are in cents."""

SHIPPING = 490


def total(prices):
    goods = sum(prices)
    return goods + (SHIPPING if goods else 0)
