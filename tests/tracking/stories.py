"""The demo's two stories, as siblings in one iteration."""

from tests.discovery import documents

TOGETHER = {
    "backlog": {"stories": [each | {"needs": []} for each in documents()["backlog"]["stories"]]},
    "iterations": {"iterations": [{"id": "IT1", "aim": "Lend.", "stories": ["S1", "S2"]}]},
}
