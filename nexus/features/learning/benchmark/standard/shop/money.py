"""Amounts are whole cents."""


def parse(text):
    return int(float(text) * 100)


def show(cents):
    euros, rest = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{euros}.{rest:02}"
