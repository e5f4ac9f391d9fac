"""The log of `serve` and `worker`: sentences in a terminal, and elsewhere lines of JSON."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from urllib.parse import unquote

from harness.runner.engine import Engine
from harness.tickets.events import JournalEntry
from nexus.cli import terminal
from nexus.daemon.notifier import list_notification_urls

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/]+)@|[?&]password=([^&]+)")
_MIN_SECRET_LENGTH = 8  # anything shorter would garble ordinary words
_LEVELS = {"openflows": logging.INFO, "py.warnings": logging.WARNING, "uvicorn": logging.ERROR}

log = logging.getLogger("openflows")


def configure_logging(engine: Engine, *, for_people: bool) -> None:
    handler = _ServeLogHandler(_collect_secrets(engine), for_people)
    logging.captureWarnings(True)
    for name, level in _LEVELS.items():
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
    engine.store.retry.notify = log.warning


def log_entry(entry: JournalEntry) -> None:
    fields = entry.model_dump(include={"tenant", "ticket", "attempt", "kind", "actor", "state"})
    log.info(entry.text, extra={"fields": fields, "entry": entry})


def _collect_secrets(engine: Engine) -> list[str]:
    """Return every secret that this process was given, longest first, to mask in the log."""
    environ, agents = engine.settings.environ, engine.registry.agents.values()
    choices = [*agents, *(choice for agent in agents for choice in agent.steps.values())]
    keys = {upstream.key_variable for c in choices if (upstream := getattr(c, "upstream", None))}
    keys.update(name for grant in engine.registry.deploy.values() for name in grant.secrets)
    found = {value for name, value in environ.items() if name in keys or _SECRET_NAME.search(name)}
    for match in (match for value in environ.values() for match in _URL_PASSWORD.finditer(value)):
        found |= {password := match[1] or match[2], unquote(password)}
    found.update(list_notification_urls(engine.settings))
    return sorted((s.strip() for s in found if len(s.strip()) >= _MIN_SECRET_LENGTH), key=len)[::-1]


class _ServeLogHandler(logging.Handler):
    def __init__(self, secrets: list[str], for_people: bool) -> None:
        super().__init__()
        self._secrets, self._for_people = secrets, for_people

    def emit(self, record: logging.LogRecord) -> None:
        message, is_warning = record.getMessage(), record.levelno >= logging.WARNING
        if record.exc_info:
            message += f"\n{''.join(traceback.format_exception(*record.exc_info)).rstrip()}"
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        entry: JournalEntry | None = getattr(record, "entry", None)
        if not self._for_people:
            moment = datetime.fromtimestamp(entry.at if entry else record.created, UTC)
            line = {
                "time": moment.isoformat(timespec="milliseconds"),
                "level": record.levelname.lower(),
                **getattr(record, "fields", {}),
                "message": message,
            }
            terminal.say(json.dumps(line), stderr=is_warning)
        elif entry:
            terminal.console().print(
                terminal.journal_line(entry.replace(text=message)), soft_wrap=True
            )
        else:
            terminal.say(message, stderr=is_warning)
