"""Keep a tool's result short, since an agent pays for each token of it."""

from harness.base.errors import InputError
from harness.base.text import pluralise

PAGE_CHARACTERS = 12_000


def select_page(text: str, page: int, *, from_the_end: bool = False) -> str:
    text = text.rstrip()
    count = max(1, -(-len(text) // PAGE_CHARACTERS))
    if page > count:
        raise InputError(f"There is no page {page}. This has {pluralise(count, 'page')}.")
    if count == 1:
        return text
    start, end = (page - 1) * PAGE_CHARACTERS, page * PAGE_CHARACTERS
    if from_the_end:
        start, end = max(0, len(text) - end), len(text) - start
    rest = "what came before" if from_the_end else "the rest"
    more = f" For {rest}, call again with page={page + 1}." if page < count else ""
    return f"{text[start:end]}\n[Page {page} of {count}.{more}]"


def shorten(text: str) -> str:
    """For a result that cannot be asked for again. Its start and its end say the most."""
    text, half = text.rstrip(), PAGE_CHARACTERS // 2
    if (extra := len(text) - PAGE_CHARACTERS) <= 0:
        return text
    return f"{text[:half]}\n[{extra:,} characters are left out here.]\n{text[-half:]}"
