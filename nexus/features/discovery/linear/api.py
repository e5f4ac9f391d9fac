"""The `IssueTracker` for Linear."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from harness.base.errors import NeedsOperatorError
from nexus.features.discovery.linear import graphql
from nexus.features.discovery.linear.protocol import (
    CardMove,
    TrackerCard,
    TrackerColumn,
    TrackerProject,
    TrackerTeam,
)
from nexus.features.discovery.linear.transport import LinearIdExistsError, LinearTransport

BATCH_SIZE = 100

Item = TypeVar("Item")


class LinearTracker:
    def __init__(self, environ: Mapping[str, str], seconds: float) -> None:
        self._transport = LinearTransport(environ, seconds)
        self._ask = self._transport.query

    def close(self) -> None:
        self._transport.close()

    def get_team(self, key: str) -> TrackerTeam:
        with self._ask(graphql.TEAM, key=key) as data:
            for team in data["teams"]["nodes"]:
                rows = sorted(team["states"]["nodes"], key=itemgetter("position"))
                states = tuple(TrackerColumn(row["id"], row["name"], row["type"]) for row in rows)
                return TrackerTeam(team["id"], team["name"], states)
        raise NeedsOperatorError(
            f"Linear has no team with the key {key} that LINEAR_API_KEY can see."
        )

    def read(
        self, projects: Sequence[str], cards: Sequence[str]
    ) -> tuple[list[TrackerProject], list[TrackerCard]]:
        found = list[TrackerProject](), list[TrackerCard]()
        for at in range(0, max(len(projects), len(cards)), BATCH_SIZE):
            # An empty list might be taken for no filter at all.
            these, those = (list(ids[at : at + BATCH_SIZE] or ids[:1]) for ids in (projects, cards))
            most = max(len(these), len(those))
            with self._ask(graphql.BOARD, projects=these, cards=those, most=most) as data:
                found[0].extend(map(_parse_project, data["projects"]["nodes"]))
                found[1].extend(map(_parse_card, data["issues"]["nodes"]))
        return found

    def put_project(self, team: str, project: TrackerProject, was: TrackerProject | None) -> None:
        fields = {"name": project.name, "description": project.summary}
        if status := self._statuses.get(project.progress):
            fields["statusId"] = status
        if was:
            return self._write(graphql.UPDATE_PROJECT, id=project.id, input=fields)
        new = {"id": project.id, "teamIds": [team], **fields}
        return self._write(graphql.CREATE_PROJECT, input=new)

    def put_card(self, card: TrackerCard, was: TrackerCard | None) -> TrackerCard:
        fields = {"title": card.title, "description": card.text, "stateId": card.state}
        if card.project != (was.project if was else ""):
            fields["projectId"] = card.project
        if not was or card.team != was.team:
            fields["teamId"] = card.team
        if was and was.is_archived:
            self._write(graphql.RESTORE_CARD, id=card.id)
        query = graphql.UPDATE_CARD if was else graphql.CREATE_CARD
        variables = (
            {"id": card.id, "input": fields} if was else {"input": {"id": card.id, **fields}}
        )
        with self._ask(query, **variables) as data:
            return _parse_card(data["done"]["issue"])

    def get_last_move(self, card: str) -> CardMove | None:
        moves = filter(None, self._paginate(graphql.HISTORY, card, _parse_move))
        return max(moves, default=("", None))[1]

    def list_comment_ids(self, card: str) -> set[str]:
        return set(self._paginate(graphql.COMMENTS, card, itemgetter("id")))

    def add_comment(self, card: str, comment: str, text: str) -> None:
        fields = {"id": comment, "issueId": card, "body": text, "doNotSubscribeToIssue": True}
        self._write(graphql.COMMENT, input=fields)

    @cached_property
    def _statuses(self) -> dict[str, str]:
        """The first project status of each type."""
        with self._ask(graphql.STATUSES) as data:
            rows = sorted(data["organization"]["projectStatuses"], key=itemgetter("position"))
            return {row["type"]: row["id"] for row in reversed(rows)}

    def _write(self, query: str, **variables: object) -> None:
        with suppress(LinearIdExistsError), self._ask(query, **variables):  # made by an earlier try
            pass

    def _paginate(self, query: str, card: str, read: Callable[[Any], Item]) -> list[Item]:
        found, after = list[Item](), None
        while True:
            with self._ask(query, id=card, after=after) as data:
                page = data["issue"]["page"]
                found += map(read, page["nodes"])
                if not page["pageInfo"]["hasNextPage"]:
                    return found
                after = page["pageInfo"]["endCursor"]


def _parse_project(row: Any) -> TrackerProject:
    progress, is_archived = row["status"]["type"], bool(row["archivedAt"])
    return TrackerProject(row["id"], row["name"], row["description"], progress, is_archived)


def _parse_card(row: Any) -> TrackerCard:
    return TrackerCard(
        id=row["id"],
        title=row["title"],
        text=row["description"] or "",
        state=row["state"]["id"],
        project=row["project"]["id"] if row["project"] else "",
        team=row["team"]["id"],
        is_archived=bool(row["archivedAt"]),
    )


def _parse_move(row: Any) -> tuple[str, CardMove] | None:
    """Parse a move, with its time. Linear merges what one actor does in quick succession."""
    if not row["toStateId"]:
        return None
    actor, move = row["actor"], CardMove(f"{row['id']} {row['updatedAt']}", row["toStateId"], "")
    if actor and not (actor["app"] or row["botActor"]):
        move = move._replace(person=actor["name"], email=actor["email"], owns_the_key=actor["isMe"])
    return row["createdAt"], move
