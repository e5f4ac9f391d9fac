"""The artifacts that a person supplies by answering: two picks, and inception's questions."""

from harness.records.base import digest
from harness.records.documents import validate_model
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.ideation import (
    ChosenConcept,
    ChosenOpportunity,
    ConceptRisks,
    ConceptScores,
    Opportunities,
    ProductConcepts,
)
from nexus.flows.discovery.documents.inception import ScopeAnswers, ScopeQuestions
from nexus.flows.discovery.facts import QuestionAsked
from nexus.flows.discovery.shelf import ArtifactStore


def ask_or_collect(shelf: ArtifactStore, name: str) -> QuestionAsked | Document:
    """The next question, or the document once there is none left."""
    if name == "answers":
        return _collect_answers(shelf)
    asked = _ask_opportunity(shelf) if name == "focus" else _ask_concept(shelf)
    if (reply := shelf.project.replies.get(digest(asked.question))) is None:
        return asked
    return ChosenOpportunity(opportunity=reply) if name == "focus" else ChosenConcept(concept=reply)


def _ask_to_choose(question: str, options: dict[str, str]) -> QuestionAsked:
    lines = (f"{name}: {text}" for name, text in options.items())
    text = "\n".join([f"{question} Answer with its id.", *lines])
    return QuestionAsked(question=text, options=tuple(options))


def _ask_opportunity(shelf: ArtifactStore) -> QuestionAsked:
    found = shelf.get("opportunities", Opportunities).opportunities
    options = {each.id: f"{each.who}: {each.need} ({', '.join(each.evidence)})" for each in found}
    return _ask_to_choose("Which opportunity should be pursued?", options)


def _ask_concept(shelf: ArtifactStore) -> QuestionAsked:
    totals = {each.concept: each.total for each in shelf.get("scores", ConceptScores).scores}
    attacks = shelf.get("attacks", ConceptRisks).attacks
    fatal = {a.concept: f" It may be fatal that: {a.fails_because}" for a in attacks if a.is_fatal}
    options = {
        c.id: f"{c.name}. {c.pitch} A model scores it {totals[c.id]} of 20.{fatal.get(c.id, '')}"
        for c in sorted(
            shelf.get("concepts", ProductConcepts).concepts, key=lambda c: -totals[c.id]
        )
    }
    return _ask_to_choose("Which concept should be built?", options)


def _collect_answers(shelf: ArtifactStore) -> QuestionAsked | Document:
    """Nobody is asked the same thing twice, unless they want to be."""
    project, answers = shelf.project, []
    earlier = shelf.get_or_none("answers")
    stands = isinstance(earlier, ScopeAnswers) and not project.artifacts["answers"].redo
    known = (
        {a.question: a.answer for a in earlier.answers}
        if isinstance(earlier, ScopeAnswers) and stands
        else {}
    )
    for each in shelf.get("questions", ScopeQuestions).questions:
        question = f"{each.question}\nIt decides: {each.decides}"
        if not (answer := project.replies.get(digest(question)) or known.get(each.question)):
            return QuestionAsked(question=question)
        answers.append({"id": f"AN{each.id[1:]}", "question": each.question, "answer": answer})
    return validate_model(ScopeAnswers, {"answers": answers}, "The answers")
