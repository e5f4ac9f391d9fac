"""Who gets in, from where, and under which name."""

import re
import socket

import httpx
import pytest

from harness.base.settings import Settings
from harness.store.shared import open_store
from tests.operations.board import API, Board, serving
from tests.server_process import free_port


def test_only_metrics_and_health_answer_without_a_token(world, board):
    described = board.get("/openapi.json")["paths"]
    routes = [
        (method, re.sub("{.*?}", "T-1", path)) for path in described for method in described[path]
    ]
    pages = ["/", "/inbox", "/fleet", "/spend", "/tickets/T-1", "/static/board.js", "/nowhere"]
    near = ["/metrics/", "/healthz/x", "/healthz/%2e%2e/inbox", f"{API}/openapi.json", "/docs"]
    with open_store(Settings(world.env)) as store:
        expired = store.tokens.add("old", days=-1)

    for method, path in [*routes, *(("get", path) for path in pages + near), ("post", "/logout")]:
        assert board.stranger.request(method, path).status_code == 401, path
        assert board.ask(method, path, token=expired).status_code == 401, path
    assert board.stranger.get("/?token=wr%C3%B8ng%00").status_code == 401
    for path in "/metrics", "/healthz", "/readyz":
        assert board.stranger.get(path).status_code == 200
    assert board.stranger.head("/healthz").status_code == 200
    assert board.stranger.post("/webhook").status_code == 403


def test_the_link_sets_a_cookie_and_leads_only_to_this_site(board):
    reply = board.stranger.get(f"/tickets/T-1?tab=diff&token={board.token}")
    assert (reply.status_code, reply.headers["location"]) == (303, "/tickets/T-1?tab=diff")
    assert {"HttpOnly", "SameSite=lax"} <= set(reply.headers["set-cookie"].split("; "))

    for path in "//example.invalid", "/%5Cexample.invalid", "/%09/example.invalid":
        reply = board.stranger.get(f"{board.url}{path}?token={board.token}")
        assert re.fullmatch(r"/[\w%][\w%./]*", reply.headers["location"])
    page = board.stranger.get("/?token=an-old-bookmark", follow_redirects=True)
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_a_foreign_host_header_is_refused_unless_the_operator_names_it(world):
    world.env["OPENFLOWS_WEB_URL"] = "https://Flows.example.invalid/"
    address = f"127.0.0.1:{free_port()}"
    process = world.start("serve", "--workers=0", f"--listen={address}", "--allow-host=nexus")
    board = Board(world, process)
    assert board.url == "https://flows.example.invalid"
    board.stranger.base_url = f"http://{address}"

    def answer(host, path="/"):
        return board.ask("GET", path, headers={"Host": host})

    foreign = [
        "example.invalid",
        "localhost.example.invalid",
        "10.0.0.1",
        "x@localhost",
        "localhost/x",
        "",
    ]
    for host in foreign:
        assert (answer(host).status_code, answer(host, "/metrics").status_code) == (400, 400), host
    for host in "localhost:9", "[::1]", "nexus:8040", "flows.example.invalid":
        assert answer(host).status_code == 200, host
    cookie = answer("flows.example.invalid", f"/?token={board.token}").headers["set-cookie"]
    assert "Secure" in cookie.split("; ")
    board.stop()


def test_by_default_each_nexus_has_a_port_of_its_own_on_loopback(world):
    boards = [Board(world, world.start("serve", "--workers=0")) for _ in range(2)]

    assert {httpx.URL(board.url).host for board in boards} == {"127.0.0.1"}
    assert boards[0].url != boards[1].url
    assert boards[1].ask("GET", "/", token=boards[0].token).status_code == 200
    taken = boards[0].url.removeprefix("http://")
    assert world.openflows("serve", f"--listen={taken}").complains(4, "Cannot listen on")
    for board in boards:
        board.stop()


@pytest.mark.parametrize(
    ("env", "words", "phrase"),
    [
        ({}, ["token", "add", "a\nb"], "cannot be a name"),
        ({}, ["token", "remove", "nobody"], "has no token"),
        ({}, ["serve", "--allow-host=http://x"], "--allow-host takes a name"),
        ({"OPENFLOWS_WEB_URL": "flows.example.invalid"}, ["serve"], "must look like"),
        ({"OPENFLOWS_WEB_URL": "https://x.invalid/flows"}, ["token", "add"], "with no path"),
        ({"OPENFLOWS_NOTIFY": "json://127.0.0.1:1 slak://s3cret"}, ["serve"], "URL 2 of"),
    ],
)
def test_bad_settings_are_named(world, env, words, phrase):
    world.env |= env
    result = world.openflows(*words)
    assert result.complains(2, phrase)
    assert "s3cret" not in result.err


def test_stalled_clients_hold_up_neither_the_board_nor_the_work(world):
    world.configure(merge={"approval": "auto"})
    world.play("weeks")
    with serving(world) as board:
        address = httpx.URL(board.url)
        stalled = [socket.create_connection((address.host, address.port)) for _ in range(100)]
        whole = f"GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {board.token}\r\n\r\n"
        stalled[0].sendall(whole.encode() * 500)  # and reads none of the answers
        for client in stalled[1:]:
            client.sendall(b"GET / HTTP/1.1\r\nHost: local")

        board.submit("weeks")

        board.reaches("merged")
        for client in stalled:
            client.close()
