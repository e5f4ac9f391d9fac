"""The options and arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="A ticket, such as T-42.")]
Text = Annotated[str, typer.Argument()]
Notes = Annotated[str, typer.Option(metavar="TEXT", help="Recorded, and shown to the agents.")]
Repo = Annotated[str, typer.Option(metavar="PATH", help="The repository.")]
RepoOrUrl = Annotated[
    str, typer.Option("--repo", metavar="PATH_OR_URL", help="A folder, OWNER/REPO or a URL.")
]
TenantName = Annotated[str, typer.Option(metavar="NAME", help="A tenant's name.")]
Base = Annotated[
    str, typer.Option(metavar="BRANCH", help="The branch to merge into, if not the default.")
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Stands in for a missing openflows.toml.")
]
Tasks = Annotated[
    list[str] | None,
    typer.Option("--task", metavar="TEXT", help="A ticket, titled by its first line. Repeatable."),
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=512, help="Default: enough to fill every role's slots."),
]
Budget = Annotated[float | None, typer.Option(metavar="USD", help="Default: `limits.goal_usd`.")]
TicketBudget = Annotated[
    float | None,
    typer.Option("--budget", metavar="USD", help="A ticket's cap, over `limits.ticket_usd`."),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="FORGE's model, over the registry's.")
]
Name = Annotated[str, typer.Argument()]
OneTenant = Annotated[
    str, typer.Option("--tenant", metavar="NAME", help="Default: the only one, or this folder's.")
]
PullNumber = Annotated[
    int | None,
    typer.Option("--pr", metavar="N", min=1, max=2**31, help="Somebody's pull request to mend."),
]
TicketPriority = Annotated[
    Literal["high", "normal", "low"],
    typer.Option("--priority", help="The order among the repository's tickets."),
]
After = Annotated[
    list[str] | None,
    typer.Option("--after", metavar="ID", help="A ticket that must succeed first. Repeatable."),
]
