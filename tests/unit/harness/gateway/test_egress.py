"""A sandbox reaches the hosts that the operator listed, and nothing else."""

import base64
import ipaddress
import select
import socket
import threading
from contextlib import ExitStack, suppress
from ipaddress import ip_address

import pytest

from harness.base.sockets import serve_unix_socket
from harness.config.egress import EgressAllowlist, parse_egress_rule
from harness.gateway import egress
from harness.gateway.egress import EgressProxy
from tests.unit.harness.gateway.servers import (
    PATIENCE,
    closed_port,
    dial,
    read_until,
    receive,
    send,
    web_server,
)

LOGIN = "Basic " + base64.b64encode(b"me:p@ss").decode()


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The only name that resolves is `files.test`, so even a broken proxy stays on loopback."""
    real, asked = socket.getaddrinfo, []

    def resolve(host, *rest, **options):
        asked.append(host)
        if host not in ("files.test", "localhost", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return asked


@pytest.fixture
def site():
    with web_server() as server:
        server.name = f"files.test:{server.port}"
        server.listed = [server.name, f"127.0.0.1:{server.port}"]
        yield server


@pytest.fixture
def upstream():
    with web_server() as server:
        server.url = f"http://me:p%40ss@127.0.0.1:{server.port}"
        yield server


class Served(EgressProxy):
    def ask(self, line, *headers, body=b""):
        with dial(self.path) as peer:
            send(peer, line, *headers, body=body)
            return receive(peer)


@pytest.fixture
def make_proxy(tmp_path, site, upstream):
    def make(*allowed, **environ):
        proxy = Served(allowed, environ)
        proxy.path = tmp_path / "egress.sock"
        stack.enter_context(serve_unix_socket(proxy.path, proxy.handle))
        return proxy

    with ExitStack() as stack:
        yield make


def open_tunnel(peer, authority):
    send(peer, f"CONNECT {authority}")
    assert read_until(peer, b"\r\n\r\n").split()[1] == b"200"


@pytest.mark.parametrize(
    ("entry", "host", "port", "listed"),
    [
        ("files.test", "files.test", 443, True),
        ("Files.TEST", "files.test", 80, True),
        ("files.test", "files.test", 22, False),
        ("files.test", "a.files.test", 443, False),
        ("files.test", "files.test.other.test", 443, False),
        ("files.test:8080", "files.test", 8080, True),
        ("files.test:8080", "files.test", 443, False),
        ("*.files.test", "a.b.files.test", 443, True),
        ("*.files.test", "files.test", 443, False),
        ("*.files.test", "myfiles.test", 443, False),
        ("*.files.test", "other.test\0.files.test", 443, False),
        ("10.0.0.0/8", "10.1.2.3", 443, True),
        ("10.0.0.0/8", "11.1.2.3", 443, False),
        ("10.0.0.0/8", "10.1.2.3.test", 443, False),
        ("10.0.0.0/8:5432", "10.1.2.3", 5432, True),
        ("[fd00::/8]:8080", "fd00::1", 8080, True),
        ("0.0.0.0/0", "::1", 443, False),
    ],
)
def test_what_an_entry_lists(entry, host, port, listed):
    assert EgressAllowlist([entry]).allows_host(host, port) is listed


@pytest.mark.parametrize(
    "entry", ["", "*", "a.*.test", "https://a.test", "a.test:0", "a.test:70000", "10.0.0.256"]
)
def test_an_entry_that_could_never_match_is_refused(entry):
    with pytest.raises(ValueError, match="is not a host"):
        parse_egress_rule(entry)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "192.168.0.1", "169.254.7.7", "100.64.0.1"),
        *("224.0.0.1", "::1", "fd00::1", "fe80::1", "fec0::1", "::ffff:10.1.2.3"),
        *("64:ff9b::a01:203", "64:ff9b:1::a01:203", "2002:a01:203::"),
    ],
)
def test_a_private_address_is_admitted_only_where_it_is_listed(address):
    entry = address.removeprefix("::ffff:")
    assert not EgressAllowlist(["files.test"]).allows_address(
        "files.test", ip_address(address), 443
    )
    assert EgressAllowlist([entry]).allows_address("files.test", ip_address(address), 443)
    assert not EgressAllowlist([entry]).allows_address("files.test", ip_address(address), 22)


@pytest.mark.parametrize("address", ["11.1.2.3", "2a00::1"])
def test_a_listed_name_may_lead_to_any_public_address(address):
    assert EgressAllowlist(["files.test"]).allows_address("files.test", ip_address(address), 443)


@pytest.mark.parametrize("line", ["CONNECT {}", "GET http://{}/"])
def test_a_listed_name_cannot_lead_to_a_private_address(make_proxy, site, line):
    proxy = make_proxy(site.name)

    assert (proxy.ask(line.format(site.name)).status, site.seen) == (403, [])
    assert proxy.refused == (f"127.0.0.1:{site.port}",)


def test_localhost_may_lead_to_loopback(make_proxy, site):
    name = f"localhost:{site.port}"
    assert make_proxy(name).ask(f"GET http://{name}/").body == b"hello"


def test_what_is_not_listed_is_reported_once_and_never_looked_up(make_proxy, site, lookups):
    proxy = make_proxy("listed.test")
    lines = ["CONNECT A.test:443", "GET http://a.test/", "CONNECT listed.test:22"]

    replies = [proxy.ask(line) for line in [*lines, f"GET http://listed.test@{site.name}/"]]

    assert [reply.status for reply in replies] == [403] * 4
    assert b"`workspace.egress`" in replies[0].body
    assert proxy.refused == ("a.test", "listed.test:22", site.name)
    assert (lookups, site.seen) == ([], [])


def test_a_client_that_never_stops_asking_is_hung_up_on_and_listed_hosts_still_work(
    make_proxy, site
):
    proxy = make_proxy(*site.listed)

    replies = [proxy.ask("CONNECT a.test:443") for _ in range(egress.EXPLAINED_REFUSALS)]

    assert {reply.status for reply in replies} == {403}
    with pytest.raises(ConnectionError):
        proxy.ask("CONNECT b.test:443")
    assert proxy.refused == ("a.test", "b.test")
    with dial(proxy.path) as peer:
        open_tunnel(peer, site.name)


def test_the_report_is_bounded(make_proxy):
    proxy = make_proxy()
    for number in range(60):
        proxy.ask(f"CONNECT h{number}.test:443")
    assert len(proxy.refused) == 50


def test_a_tunnel_leads_to_the_address_that_was_vetted(make_proxy, site, lookups):
    proxy = make_proxy(*site.listed)
    site.answer = lambda r: r.reply(200, r.server.seen[0].body[::-1])
    body = bytes(range(256)) * 4096
    with dial(proxy.path) as peer:
        open_tunnel(peer, f"FILES.test.:{site.port}")
        send(peer, "POST /inside", f"Content-Length: {len(body)}", body=body)
        peer.shutdown(socket.SHUT_WR)
        assert receive(peer).body == body[::-1]
    assert (lookups.count("files.test"), proxy.refused) == (1, ())


def test_a_download_is_not_cut_because_its_client_is_silent(make_proxy, site, monkeypatch):
    monkeypatch.setattr(egress._EgressHandler, "timeout", 1)

    def answer(request):
        request.reply(200, b"first.")
        heard.wait(PATIENCE)
        if not select.select([request.connection], [], [], 0)[0]:  # many servers stop at an EOF
            request.wfile.write(b"last.")

    site.answer, heard = answer, threading.Event()
    proxy = make_proxy(*site.listed)
    with dial(proxy.path) as peer:
        open_tunnel(peer, site.name)
        send(peer, "GET /large")
        read_until(peer, b"first.")
        with dial(proxy.path) as idler:
            assert idler.recv(1) == b""  # the time for saying nothing is over
        heard.set()
        assert read_until(peer, b".") == b"last."


def test_closing_the_proxy_ends_a_connection_to_a_silent_host(tmp_path):
    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as silent, ExitStack() as stack:
        name = f"127.0.0.1:{silent.getsockname()[1]}"
        with serve_unix_socket(tmp_path / "egress.sock", EgressProxy([name], {}).handle):
            open_tunnel(stack.enter_context(dial(tmp_path / "egress.sock")), name)
        assert set(threading.enumerate()) <= before


def test_plain_http_carries_one_request_to_the_host_that_was_vetted(make_proxy, site):
    headers = ("Host: other.test", "Proxy-Authorization: x", "Accept: a/b", "Content-Length: 4")

    reply = make_proxy(*site.listed).ask(f"POST http://{site.name}/a?b=c", *headers, body=b"data")

    [seen] = site.seen
    assert (reply.status, reply.body, seen.line, seen.body) == (
        200,
        b"hello",
        "POST /a?b=c",
        b"data",
    )
    assert dict(seen.headers) == {
        "Host": site.name,
        "Accept": "a/b",
        "Content-Length": "4",
        "Connection": "close",
    }


@pytest.mark.parametrize(
    ("line", "headers", "status"),
    [
        ("GET /relative", [], 400),
        ("GET ftp://{}/", [], 400),
        ("CONNECT files.test:port", [], 400),
        ("POST http://{}/", ["Transfer-Encoding: chunked"], 411),
        ("POST http://{}/", ["Content-Length: 0", "Content-Length: 1"], 411),
        ("POST http://{}/", ["Content-Length: +0"], 411),
    ],
)
def test_a_request_that_could_be_misread_goes_nowhere(make_proxy, site, line, headers, status):
    reply = make_proxy(*site.listed).ask(line.format(site.name), *headers)
    assert (reply.status, site.seen) == (status, [])


@pytest.mark.parametrize("host", ["127.0.0.1", "unknown.test"])
def test_a_listed_host_that_is_away_is_not_reported_as_refused(make_proxy, host):
    with closed_port() as port:
        proxy = make_proxy(f"{host}:{port}")
        assert (proxy.ask(f"CONNECT {host}:{port}").status, proxy.refused) == (502, ())


def test_plain_http_goes_through_the_workers_proxy_with_its_login(make_proxy, upstream):
    proxy = make_proxy("outside.test", http_proxy=upstream.url)

    assert proxy.ask("GET http://unlisted.test/").status == 403
    assert proxy.ask("GET http://outside.test/a", "Proxy-Authorization: x").body == b"hello"

    [seen] = upstream.seen
    assert seen.line == "GET http://outside.test/a"
    assert seen.headers.get_all("Proxy-Authorization") == [LOGIN]


def test_a_tunnel_goes_through_the_workers_proxy_with_its_login(make_proxy, upstream):
    def answer(request):
        request.reply(200, b"")
        request.wfile.write(request.rfile.readline().upper())

    upstream.answer = answer
    with dial(make_proxy("outside.test", HTTPS_PROXY=upstream.url).path) as peer:
        open_tunnel(peer, "outside.test:443")
        peer.sendall(b"ping\n")
        assert read_until(peer, b"\n") == b"PING\n"

    [seen] = upstream.seen
    assert (seen.line, seen.headers["Proxy-Authorization"]) == ("CONNECT outside.test:443", LOGIN)


@pytest.mark.parametrize(("line", "status"), [("CONNECT {}", 502), ("GET http://{}/", 407)])
def test_a_second_request_does_not_reach_the_workers_proxy(make_proxy, upstream, line, status):
    def answer(request):
        with suppress(OSError):  # the proxy may hang up as soon as it has seen the status
            request.reply(407, b"", content_length=0)
            request.connection.shutdown(socket.SHUT_WR)
        with suppress(ConnectionResetError):
            while chunk := request.rfile.read1():
                more.append(chunk)
        done.set()

    upstream.answer, more, done = answer, [], threading.Event()
    proxy = make_proxy("outside.test", http_proxy=upstream.url, https_proxy=upstream.url)
    with dial(proxy.path) as peer:
        send(peer, line.format("outside.test"), body=b"GET http://unlisted.test/ HTTP/1.1\r\n\r\n")
        assert read_until(peer, b"\r\n").split()[1] == b"%d" % status

    assert done.wait(PATIENCE)
    assert more == []


@pytest.mark.parametrize(
    ("exempt", "direct"),
    [
        *((exempt, True) for exempt in ("files.test", "a.test, .test", "*.test", "*")),
        *((exempt, False) for exempt in ("", "iles.test", "files.test:1")),
    ],
)
def test_no_proxy_names_the_hosts_that_are_reached_directly(
    make_proxy, site, upstream, exempt, direct
):
    proxy = make_proxy(*site.listed, HTTP_PROXY=upstream.url, NO_PROXY=exempt)

    assert proxy.ask(f"GET http://{site.name}/").status == 200
    assert (len(site.seen), len(upstream.seen)) == (direct, not direct)
    assert not any("Proxy-Authorization" in seen.headers for seen in site.seen)


@pytest.mark.parametrize(
    "url", ["socks5://me:hunter2@proxy.test", "http://me:hunter2/x@proxy.test", "http://[hunter2]"]
)
def test_a_wrong_proxy_setting_is_explained_without_its_password(make_proxy, url):
    reply = make_proxy("outside.test", https_proxy=url).ask("CONNECT outside.test:443")

    assert reply.status == 502
    assert b"must be an http:// URL" in reply.body
    assert b"hunter2" not in reply.body


def test_an_address_that_is_set_aside_for_examples_is_not_a_private_one():
    assert EgressAllowlist(["pypi.org"]).allows_address(
        "pypi.org", ipaddress.ip_address("192.0.2.1"), 443
    )
