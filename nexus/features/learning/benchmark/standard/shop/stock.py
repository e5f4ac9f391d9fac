"""What the shop has, and what it costs."""

from dataclasses import dataclass


class OutOfStock(Exception):
    pass


@dataclass
class Article:
    price: int
    count: int


class Stock:
    def __init__(self):
        self.articles = {}

    def add(self, name, price, count):
        article = self.articles.setdefault(name, Article(price, 0))
        article.price = price
        article.count += count

    def deliver(self, note):
        """A supplier's note has a line `COUNT PRICE NAME` for each article."""
        for line in filter(str.strip, note.splitlines()):
            count, price, name = line.split(maxsplit=2)
            self.add(name, int(float(price) * 100), int(count))

    def reserve(self, order):
        """Take out each (name, count), and return the total price."""
        total = 0
        for name, count in order:
            if count < 1:
                raise ValueError(f"Cannot order {count} of {name}.")
            article = self.articles[name]
            if article.count < count:
                raise OutOfStock(name)
            article.count -= count
            total += article.price * count
        return total
