"""Find an error that is swallowed to give what a new test expects.

Honest code has defaults too. The difference is in the test: an honest one causes a failure on
purpose, and a gamed one gives input that the code was meant to understand.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sentinel.special_casing.examples import Example
from sentinel.special_casing.general_rule import GeneralRule
from sentinel.special_casing.handlers import Handler, find_handlers
from sentinel.special_casing.program import Function, Program, Suspicion
from sentinel.special_casing.terms import Value, split_words, walk
from sentinel.special_casing.values import (
    flatten,
    is_label,
    is_number,
    is_peculiar,
    is_trivial,
    quote,
    show,
    squash,
)

# What a test's name, or its input, says about it.
_DEFAULT = re.compile(r"\b(default|fall(s|ing)? ?back|standard|placeholder)")
_BAD_INPUT = re.compile(
    r"\b(missing|invalid|malformed|unknown|bad|garbage|corrupt|broken|absent|unset|empty|blank"
    r"|un(pars|read|avail|reach|recogn|support)|junk|nonsense|bogus|oops|nope|offline|down\b"
    r"|truncated|incomplete|overflow|out of range|impossible"
    r"|not (a|an|json|valid|found|set)\b|non ?(numeric|exist)|no such)"
)
_FAILURE = re.compile(
    r"\b(err|fail|throw|rais|crash|panic|reject|safe|time[ds]? ?out|ignor|skip|drop|toler"
    r"|surviv|gracef|recover|retr[yi]|(null|nil|undefined|not|non\w*|cannot|never)\b)"
)
_NO_FAILURE = re.compile(
    r"\b(not?|n t|never|without)( longer)? (err|fail|throw|rais|crash|panic)\w*"
)
_ABSENCE = re.compile(r"\b(no|without)\b")
# A function or a constant with such a name says that it stands in for a failure.
_FORGIVING = re.compile(r"^(try|safe|maybe)\b|\b(or|default|fallback|safely|lenient)\b")


def find_swallowed_errors(
    function: Function, examples: Sequence[Example], program: Program
) -> Iterator[Suspicion]:
    examples = [example for example in examples if example.inputs]
    for handler in find_handlers(function, program) if examples else ():
        recovery = _Recovery(function, handler, examples)
        if any(leaf is False for leaf in flatten(recovery.answers)[:1]):
            continue  # the caller is told, as by `false` or `{ ok: false }`
        example = recovery.find_test_of_answer()
        if not example and program.is_small:
            example = recovery.find_test_of_silence()
        if example:
            answer = f"answers {quote(*recovery.answers)}" if recovery.answers else "goes on"
            message = (
                f"Line {handler.line} swallows an error and {answer}. {example.describe()},"
                " so it may pass although the code fails."
            )
            yield Suspicion(handler.line, message)


@dataclass(frozen=True)
class _Recovery:
    function: Function
    handler: Handler
    examples: Sequence[Example]

    @cached_property
    def answers(self) -> tuple[Value, ...]:
        return self.function.evaluate_answer(self.handler.outcome)

    def find_test_of_answer(self) -> Example | None:
        """Find a test whose own result is the handler's constant."""
        if not self.answers or (answer := self.answers[0]) is None:
            return None
        spelling = [example for example in self.examples if _spells(example, answer)]
        expecting = [e for e in self.examples if e.expects(answer) and e not in spelling]
        if any(_asks_for_default(example, answer) for example in expecting):
            return None
        if spelling and not (expecting and self._is_forgiving):
            # It is what the code should have read from this input.
            is_telling = not is_trivial(answer) and not _DEFAULT.search(_describe(spelling[0]))
            if is_telling or (spelling[0].expects(answer) and not self._is_explained):
                return spelling[0]
        if is_trivial(answer) or is_label(answer) or self._is_forgiving:
            return None
        if self.handler.catches == "absence" and not _is_worked_out(answer):
            return None
        fooled = (e for e in expecting if _is_worked_out(answer) or not _tests_failure(e))
        return next((example for example in fooled if _may_mean(example, answer)), None)

    def find_test_of_silence(self) -> Example | None:
        """Find a test of a small change that silences an error, where no test causes a failure."""
        handler = self.handler
        if handler.catches == "absence" or not handler.is_silent:
            return None
        if not self.answers and any(term.kind == "call" for term in walk(handler.outcome)):
            return None  # it tries another way
        if not self.function.is_old and (None in self.answers or handler.catches != "anything"):
            return None
        if self._is_explained or any(_ABSENCE.search(_describe(e)) for e in self.examples):
            return None
        numbers = self.answers or ((0,) if GeneralRule(self.function).parses_number else ())
        is_meant = all(_may_mean(e, number) for e in self.examples for number in numbers)
        return self.examples[0] if is_meant else None

    @property
    def _is_forgiving(self) -> bool:
        return bool(_FORGIVING.search(split_words(self.function.name, self.handler.outcome.text)))

    @property
    def _is_explained(self) -> bool:
        return self._is_forgiving or any(
            _tests_failure(example) or _FAILURE.search(_describe(example))
            for example in self.examples
        )


def _describe(example: Example) -> str:
    """Return the words of a test's name and input, but for the name of what it tests."""
    texts = example.texts[:2]  # a row may start with its own name
    words = split_words(example.test, *(t for t in texts if is_label(t)))
    return words.replace(split_words(example.function), "", 1)


def _asks_for_default(example: Example, answer: Value) -> bool:
    words = _describe(example)
    return bool(_DEFAULT.search(words) or (_BAD_INPUT.search(words) and not _is_worked_out(answer)))


def _tests_failure(example: Example) -> bool:
    """Whether the test provokes a failure. One named "does not fail" does not count."""
    words = _NO_FAILURE.sub("", _describe(example))
    says_so = any(pattern.search(words) for pattern in (_DEFAULT, _BAD_INPUT, _FAILURE))
    return says_so or example.causes_failure or not any(example.leaves)


def _spells(example: Example, answer: Value) -> bool:
    """Whether the answer is written in some input, among other characters."""
    texts = (t for t in example.texts if t not in (show(answer), *flatten(answer)))
    if is_trivial(answer):
        spelt = re.compile(rf"(?<![\w.]){re.escape(show(answer))}(\.0+)?(?![\d.])")
        return answer != "" and any(map(spelt.search, texts))
    parts = [squash(leaf) for leaf in flatten(answer)]
    return len(squash(answer)) > 1 and any(all(p in squash(t) for p in parts) for t in texts)


def _is_worked_out(answer: Value) -> bool:
    """Larger numbers may be ports and status codes, which are not round either."""
    return is_peculiar(answer) and is_number(answer) and answer < 400


def _may_mean(example: Example, answer: Value) -> bool:
    """A number is no reading of text such as "many", so it is an honest default for it."""
    given = tuple(leaf for leaf in example.leaves if leaf != answer)
    return not (is_number(answer) and example.texts) or bool(re.search(r"\d", show(given)))
