"""A real Prometheus, with the shipped rules, that scrapes one NEXUS several times a second."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.programs import require
from tests.world import wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
_PROGRAMS = Path(__file__).parents[2] / ".tools/prometheus/usr/bin"


def _program(name):
    return require((_PROGRAMS / name).exists() and _PROGRAMS / name, f"{name}, from `make tools`")


def promtool(*words, stdin=""):
    """Its complaints."""
    argv = [_program("promtool"), *words]
    done = subprocess.run(argv, input=stdin, env={}, capture_output=True, text=True)
    return done.returncode and done.stdout + done.stderr


@contextmanager
def scraping(folder, *boards):
    """Yields a function that gives a query's values, by their labels'."""
    targets = '", "'.join(board.url.removeprefix("http://") for board in boards)
    shipped = (DEPLOY / "prometheus/prometheus.yml").read_text()
    config = shipped.replace("nexus:8040", targets).replace("15s", "1s").replace("30s", "1s")
    config = config.replace("# authorization", "authorization").replace("TOKEN", boards[0].token)
    (folder / "prometheus.yml").write_text(
        config.replace("alerts.yml", f"{DEPLOY}/prometheus/alerts.yml")
    )
    argv = [
        _program("prometheus"),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",  # Debian's default would keep an earlier run's series
        "--web.listen-address=127.0.0.1:0",
    ]
    log = folder / "prometheus.log"
    with log.open("w") as file, subprocess.Popen(argv, cwd=folder, env={}, stderr=file) as server:
        try:
            wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus")
            address = re.search(r'msg="Listening on" address=(\S+)', log.read_text())[1]

            def query(expression):
                url = f"http://{address}/api/v1/query"
                answer = httpx.post(url, data={"query": expression}, trust_env=False).json()
                assert answer["status"] == "success", (expression, answer)
                rows = answer["data"]["result"]
                return {" ".join(row["metric"].values()): float(row["value"][1]) for row in rows}

            wait_until(lambda: query("count(openflows_leader)") == {"": len(boards)}, "a scrape")
            yield query
        finally:
            server.kill()
