"""Submit a contract or an amendment: to the plan gate, or, if code may approve it, at once."""

from contextlib import suppress

from harness.base.globs import GlobSet
from harness.base.shared_files import drop_shared_files
from harness.changes import frozen_tests, plan_rules
from harness.contracts.contract import Contract
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.session import AgentSession
from harness.runner.step import AgentStep
from harness.store.scheduler import FilesLockedError
from harness.tickets.change_events import BuildRestarted, ContractApproved, ContractProposed
from harness.tickets.ticket import Decision

APPROVED = PromptTemplate(
    "forge/approved.md", {"contract": Contract, "is_amendment": bool}, is_optional=True
)
BUILD_GUIDE = "forge/guide.md"
CODE_APPROVER = "plan.approval"
MAX_CODE_APPROVALS = 10  # for one ticket. After that SENTINEL reads each, and its limits apply.


def submit_contract(session: AgentSession, contract: Contract, reason: str) -> str:
    attempt, is_amendment = session.attempt, bool(session.step.writable)
    session.save_commits()
    blob, keeps_red = attempt.put_blob(contract.text), frozen_tests.is_proof_intact(attempt)
    if keeps_red and (approval := _approve_by_code(attempt, contract, blob)):
        return _go_on(session, contract, approval)
    proposed = ContractProposed(
        contract=blob,
        files=contract.files,
        frozen_edits=frozen_tests.collect_edits_for_gate(attempt),
        keeps_red=keeps_red,
        reason=reason,
    )
    session.set_outcome(proposed, "planning", is_a_question=is_amendment)
    return "The contract goes to the plan gate once you exit. Exit now."


def _approve_by_code(attempt: Attempt, contract: Contract, blob: str) -> ContractApproved | None:
    change, paths = attempt.change, attempt.mirror.list_files(attempt.tip)
    # A library's documents instruct agents, and a story's contract is its acceptance.
    needs_reader = attempt.ticket.in_library or change.story
    if attempt.registry.plan.approval != "auto" or needs_reader:
        return None
    if change.code_approvals >= MAX_CODE_APPROVALS or plan_rules.list_objections(attempt, contract):
        return None
    # After the plan gate has seen a contract, a smaller one must go there too.
    is_unread = change.approved_by_code or not change.contract
    text, config = plan_rules.get_ticket_text(attempt), attempt.config
    # The critic is not shown how a contract changed, so none may ask less in answer to a review.
    asks_less = attempt.work.step == "revise" and plan_rules.asks_less(attempt.contract, contract)
    if is_unread and not asks_less and plan_rules.is_small(contract, text, config, paths):
        why = "It is small, and touches nothing sensitive."
    elif change.contract == change.approved_contract != "" and plan_rules.only_adds_docs_or_tests(
        attempt.contract, contract, config, paths
    ):
        why = "It only adds documents or tests."
    else:
        return None
    decision = Decision(
        gate="planning", subject=blob, actor=CODE_APPROVER, outcome="approve", notes=why
    )
    return ContractApproved(
        decision=decision, files=contract.files, is_unread=is_unread, in_attempt=True
    )


def _go_on(session: AgentSession, contract: Contract, approval: ContractApproved) -> str:
    """Let the agent build in this attempt if it can, and otherwise in the next."""
    attempt, is_amendment = session.attempt, bool(session.step.writable)
    if (is_amendment or _can_build_here(session)) and not _has_stale_files(attempt, contract):
        with suppress(FilesLockedError):
            attempt.record(approval)
            assert attempt.ticket.work is not None
            step = attempt.engine.catalog.steps[attempt.ticket.work.step]
            assert isinstance(step, AgentStep)
            session.continue_as(step)
            attempt.host.check_writable(attempt.ticket.branch)
            # A custom agent may exit here. Files that it left while planning are then dropped.
            keeps_work = is_amendment or session.agent.runtime != "command"
            session.set_outcome(BuildRestarted(), is_a_question=keeps_work, may_go_on=True)
            return attempt.render(APPROVED, contract=contract, is_amendment=is_amendment).strip()
    session.set_outcome(approval.replace(in_attempt=False), is_a_question=is_amendment)
    return "The contract is approved, and is built in a new workspace once you exit. Exit now."


def _can_build_here(session: AgentSession) -> bool:
    """Whether the plan step has the agent, the instructions and the clone that a build would."""
    attempt = session.attempt
    is_same_agent = session.agent == attempt.agent_for(session.step.role, "build")
    return (
        is_same_agent and BUILD_GUIDE in session.prompt_sources and not attempt.ticket.commits.head
    )


def _has_stale_files(attempt: Attempt, contract: Contract) -> bool:
    """Whether the base has changed the contract's files since a new ticket's clone was made."""
    if attempt.ticket.commits.head:
        return False
    claimed = GlobSet(drop_shared_files(contract.files))
    latest = attempt.host.fetch(attempt.ticket.base)
    return any(edit.path in claimed for edit in attempt.mirror.list_edits(attempt.tip, latest))
