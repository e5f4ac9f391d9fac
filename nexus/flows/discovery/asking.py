"""The artifacts that a person supplies by answering: two picks, and inception's questions."""

from harness.records.base import digest
from harness.records.documents import validate
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.ideation import (
    Attacks,
    Choice,
    Concepts,
    Focus,
    Opportunities,
    Scores,
)
from nexus.flows.discovery.documents.inception import Answers, Questions
from nexus.flows.discovery.facts import Asked
from nexus.flows.discovery.shelf import Shelf


def from_a_person(shelf: Shelf, name: str) -> Asked | Document:
    """The next question, or the document once there is none left."""
    if name == "answers":
        return _answers(shelf)
    asked = _which_opportunity(shelf) if name == "focus" else _which_concept(shelf)
    if (reply := shelf.project.replies.get(digest(asked.question))) is None:
        return asked
    return Focus(opportunity=reply) if name == "focus" else Choice(concept=reply)


def _offering(question: str, options: dict[str, str]) -> Asked:
    lines = (f"{name}: {text}" for name, text in options.items())
    text = "\n".join([f"{question} Answer with its id.", *lines])
    return Asked(question=text, options=tuple(options))


def _which_opportunity(shelf: Shelf) -> Asked:
    found = shelf.get("opportunities", Opportunities).opportunities
    options = {each.id: f"{each.who}: {each.need} ({', '.join(each.evidence)})" for each in found}
    return _offering("Which opportunity should be pursued?", options)


def _which_concept(shelf: Shelf) -> Asked:
    totals = {each.concept: each.total for each in shelf.get("scores", Scores).scores}
    attacks = shelf.get("attacks", Attacks).attacks
    fatal = {a.concept: f" It may be fatal that: {a.fails_because}" for a in attacks if a.is_fatal}
    options = {
        c.id: f"{c.name}. {c.pitch} A model scores it {totals[c.id]} of 20.{fatal.get(c.id, '')}"
        for c in sorted(shelf.get("concepts", Concepts).concepts, key=lambda c: -totals[c.id])
    }
    return _offering("Which concept should be built?", options)


def _answers(shelf: Shelf) -> Asked | Document:
    """Nobody is asked the same thing twice, unless they want to be."""
    project, answers = shelf.project, []
    earlier = shelf.peek("answers")
    stands = isinstance(earlier, Answers) and not project.artifacts["answers"].redo
    known = (
        {a.question: a.answer for a in earlier.answers}
        if isinstance(earlier, Answers) and stands
        else {}
    )
    for each in shelf.get("questions", Questions).questions:
        question = f"{each.question}\nIt decides: {each.decides}"
        if not (answer := project.replies.get(digest(question)) or known.get(each.question)):
            return Asked(question=question)
        answers.append({"id": f"AN{each.id[1:]}", "question": each.question, "answer": answer})
    return validate(Answers, {"answers": answers}, "The answers")
