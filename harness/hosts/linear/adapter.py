"""The Tracker protocol, in Linear's terms."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from harness.errors import Obstacle
from harness.hosts.linear import queries
from harness.hosts.linear.transport import Exists, Transport
from harness.hosts.tracker import Card, Move, Project, State, Team

AT_ONCE = 100

Item = TypeVar("Item")


class Linear:
    def __init__(self, environ: Mapping[str, str], seconds: float) -> None:
        self._transport = Transport(environ, seconds)
        self._ask = self._transport.ask

    def close(self) -> None:
        self._transport.close()

    def team(self, key: str) -> Team:
        with self._ask(queries.TEAM, key=key) as data:
            for team in data["teams"]["nodes"]:
                rows = sorted(team["states"]["nodes"], key=itemgetter("position"))
                states = tuple(State(row["id"], row["name"], row["type"]) for row in rows)
                return Team(team["id"], team["name"], states)
        raise Obstacle(f"Linear has no team with the key {key} that LINEAR_API_KEY can see.")

    def read(
        self, projects: Sequence[str], cards: Sequence[str]
    ) -> tuple[list[Project], list[Card]]:
        found = list[Project](), list[Card]()
        for at in range(0, max(len(projects), len(cards)), AT_ONCE):
            # An empty list might be taken for no filter at all.
            these, those = (list(ids[at : at + AT_ONCE] or ids[:1]) for ids in (projects, cards))
            most = max(len(these), len(those))
            with self._ask(queries.BOARD, projects=these, cards=those, most=most) as data:
                found[0].extend(map(_project, data["projects"]["nodes"]))
                found[1].extend(map(_card, data["issues"]["nodes"]))
        return found

    def put_project(self, team: str, project: Project, was: Project | None) -> None:
        fields = {"name": project.name, "description": project.summary}
        if status := self._statuses.get(project.progress):
            fields["statusId"] = status
        if was:
            return self._write(queries.UPDATE_PROJECT, id=project.id, input=fields)
        new = {"id": project.id, "teamIds": [team], **fields}
        return self._write(queries.CREATE_PROJECT, input=new)

    def put_card(self, card: Card, was: Card | None) -> Card:
        fields = {"title": card.title, "description": card.text, "stateId": card.state}
        if card.project != (was.project if was else ""):
            fields["projectId"] = card.project
        if not was or card.team != was.team:
            fields["teamId"] = card.team
        if was and was.is_archived:
            self._write(queries.RESTORE_CARD, id=card.id)
        with (
            self._ask(queries.UPDATE_CARD, id=card.id, input=fields)
            if was
            else self._ask(queries.CREATE_CARD, input={"id": card.id, **fields})
        ) as data:
            return _card(data["done"]["issue"])

    def last_move(self, card: str) -> Move | None:
        moves = filter(None, self._every(queries.HISTORY, card, _move))
        return max(moves, default=("", None))[1]

    def comments(self, card: str) -> set[str]:
        return set(self._every(queries.COMMENTS, card, itemgetter("id")))

    def comment(self, card: str, comment: str, text: str) -> None:
        fields = {"id": comment, "issueId": card, "body": text, "doNotSubscribeToIssue": True}
        self._write(queries.COMMENT, input=fields)

    @cached_property
    def _statuses(self) -> dict[str, str]:
        """The first of each type."""
        with self._ask(queries.STATUSES) as data:
            rows = sorted(data["organization"]["projectStatuses"], key=itemgetter("position"))
            return {row["type"]: row["id"] for row in reversed(rows)}

    def _write(self, query: str, **variables: object) -> None:
        with suppress(Exists), self._ask(query, **variables):  # made by an earlier try
            pass

    def _every(self, query: str, card: str, read: Callable[[Any], Item]) -> list[Item]:
        found, after = list[Item](), None
        while True:
            with self._ask(query, id=card, after=after) as data:
                page = data["issue"]["page"]
                found += map(read, page["nodes"])
                if not page["pageInfo"]["hasNextPage"]:
                    return found
                after = page["pageInfo"]["endCursor"]


def _project(row: Any) -> Project:
    progress, is_archived = row["status"]["type"], bool(row["archivedAt"])
    return Project(row["id"], row["name"], row["description"], progress, is_archived)


def _card(row: Any) -> Card:
    return Card(
        id=row["id"],
        title=row["title"],
        text=row["description"] or "",
        state=row["state"]["id"],
        project=row["project"]["id"] if row["project"] else "",
        team=row["team"]["id"],
        is_archived=bool(row["archivedAt"]),
    )


def _move(row: Any) -> tuple[str, Move] | None:
    """With its time. One entry takes in what the same actor does soon after."""
    if not row["toStateId"]:
        return None
    actor = row["actor"]
    is_a_person = actor and not (actor["app"] or row["botActor"])
    person = actor["name"] if is_a_person else ""
    return row["createdAt"], Move(f"{row['id']} {row['updatedAt']}", row["toStateId"], person)
