"""A report's fault is posted in reviews, and the report's own text is not."""


class QuotedReportError(ValueError):
    """A fault that is shown by some text of the report."""

    def __init__(self, problem: str, quote: str) -> None:
        self.problem, self.quote = problem, quote[:200]
        super().__init__(f"{problem} ({self.quote})")
