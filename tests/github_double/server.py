"""HTTP: the API with its logins, limits and ETags, git, logs, and the faults that tests ask for."""

import hashlib
import json
import re
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.github_double import graph, rest, rest_ci, rest_rules  # noqa: F401 (they add routes)
from tests.github_double.logins import FINE_GRAINED, SIGNED
from tests.github_double.records import BOT, Refused
from tests.github_double.routing import ROUTES, Call

GIT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)")
JSON = {"Content-Type": "application/json; charset=utf-8"}
HOURLY = 5000
BY_ID = "/api/v3/repositories/1"  # where a former name leads


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.site, self.url = self.server.site, urlsplit(self.path)
        self.hub = self.site.hub
        sent = self._read()
        if len(sent) < int(self.headers.get("content-length", 0)):
            return  # its sender was stopped in the middle, and a real server would drop it too
        try:
            status, headers, content = self._meddle(sent)
        except BaseException:  # pytest's failures are not Exceptions
            self._violated([traceback.format_exc()])
            status, headers, content = 500, {}, b""
        if self.url.path.startswith("/api/"):
            self.site.requests.append((self.command, self.url.path, status))
        if status:
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass

    def _read(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        sent = b""
        while size := int(self.rfile.readline().strip() or "0", 16):
            sent += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return sent

    def _meddle(self, sent):
        while hook := self._take(self.site.hooks):
            hook()
        how = self._take(self.site.failures)
        if how == "empty":
            return 200, JSON, b""
        if isinstance(how, int):
            return how, {"Content-Type": "text/html"}, b"<h1>Unicorn!</h1>"
        answer = self._answer(sent)
        return (0, {}, b"") if how == "lose" else answer

    def _take(self, planned):
        with self.site.lock:
            for place, (method, pattern, what) in enumerate(planned):
                if method == self.command and re.search(pattern, self.url.path):
                    del planned[place]
                    return what
        return None

    def _violated(self, faults):
        self.site.violations += [f"{self.command} {self.path}: {fault}" for fault in faults]

    def _answer(self, sent):
        if found := GIT.fullmatch(self.url.path):
            return self._git(*found.groups(), sent)
        if self.url.path.startswith("/_logs/"):
            return self._log(int(self.url.path.removeprefix("/_logs/")))
        if self.url.path.startswith("/user-attachments/assets/"):
            return self._upload(self.url.path.rpartition("/")[2])
        with self.site.lock:
            try:
                user = self.site.logins.identify(self.headers["authorization"])
                if self.site.throttled:
                    return self._throttled(*self.site.throttled)
                status, headers, text = self._api(user, json.loads(sent or "null"))
            except Refused as refused:
                return refused.status, JSON, json.dumps(refused.body).encode()
            return status, JSON | headers | self._allowance(), text.encode()

    def _allowance(self):
        left = max(1, HOURLY - self.site.rate_used)
        return {"X-RateLimit-Remaining": left, "X-RateLimit-Reset": int(time.time()) + 3600}

    def _throttled(self, seconds, primary):
        message, headers = "You have exceeded a secondary rate limit.", self._allowance()
        if primary:
            message = "API rate limit exceeded for user ID 1."
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time() + seconds)}
            if self.url.path == "/api/graphql":
                errors = [{"type": "RATE_LIMITED", "message": message}]
                return 200, JSON | headers, json.dumps({"errors": errors}).encode()
        elif seconds:
            headers["Retry-After"] = int(-(-seconds // 1))
        return 403, JSON | headers, json.dumps({"message": message}).encode()

    def _api(self, user, body):
        if (self.command, self.url.path) == ("POST", "/api/graphql"):
            if user in (None, SIGNED):
                raise Refused(401, "This endpoint requires you to be authenticated.")
            self.site.rate_used += 1
            reply, faults = graph.answer(self.site, self.hub, user, body)
            self._violated(faults)
            return 200, {}, json.dumps(reply)
        former = re.escape(f"/api/v3/repos/{self.hub.former_name}")
        if found := re.fullmatch(rf"{former}((?:[/?].*)?)", self.path):
            moved = {"Location": f"{self.site.server}{BY_ID}{found[1]}"}
            return 301 if self.command == "GET" else 307, moved, '{"message": "Moved Permanently"}'
        path = self.url.path.replace(BY_ID, f"/api/v3/repos/{self.hub.name}")
        for operation, *route in ROUTES:
            found = operation.pattern.fullmatch(path, len("/api/v3"))
            if found and operation.method == self.command and path.startswith("/api/v3/"):
                return self._rest(user, body, map(unquote, found.groups()), operation, *route)
        self._violated(["the double knows no such operation"])
        raise Refused(404, "Not Found")

    def _rest(self, user, body, words, operation, handler, status, needs):
        query = dict(parse_qsl(self.url.query))
        call = Call(self.site, self.hub, user, self.url.path, query, body or {})
        call.accept = self.headers["accept"]
        if faults := operation.request_faults(query, body):
            self._violated(faults)
            raise Refused(422, "Invalid request.")
        try:
            if operation.template.startswith("/repos/"):
                call.name = f"{next(words)}/{next(words)}".lower()
            self._admit(call, operation, needs)
            value = handler(call, *words)
        except Refused as refused:
            status, value = refused.status, refused.body
        text, faults = operation.reply(status, value)
        self._violated(faults)
        if user not in (None, BOT, SIGNED) and not self._is_fine_grained():
            call.headers["X-OAuth-Scopes"] = self.site.logins.scopes
        if (self.command, status) == ("GET", 200):
            # GitHub's tags depend on the token, and not on the links. It never cuts a page short,
            # so where `page_size` has, the client is let off noticing that the page is full.
            tagged = (
                self.headers["authorization"],
                text,
                call.cut_short and call.headers.get("Link"),
            )
            call.headers["ETag"] = f'W/"{hashlib.sha256(repr(tagged).encode()).hexdigest()}"'
            if self.headers["if-none-match"] == call.headers["ETag"]:
                self.site.rate_used += user is None
                return 304, {"ETag": call.headers["ETag"]}, ""
        self.site.rate_used += user != SIGNED
        return status, call.headers, text

    def _admit(self, call, operation, needs):
        writes = self.command != "GET"
        if (needs == "jwt") != (call.user == SIGNED):
            raise Refused(401, "A JSON web token could not be decoded")
        if call.name and call.name not in self.hub.repositories:
            raise Refused(404, "Not Found")
        if writes and not call.user:
            raise Refused(401, "Requires authentication")
        granted = self.site.logins.permissions.get(needs)
        is_limited = call.user == BOT or self._is_fine_grained()
        if is_limited and needs and (granted != "write" if writes else not granted):
            call.headers["X-Accepted-GitHub-Permissions"] = (
                f"{needs}={'write' if writes else 'read'}"
            )
            holder = "integration" if call.user == BOT else "personal access token"
            raise Refused(403, f"Resource not accessible by {holder}")
        for_writers = writes and re.search("/(labels|statuses|merge|git/refs)", operation.template)
        if for_writers and not self.hub.can_write(call.user):
            raise Refused(404, "Not Found")

    def _is_fine_grained(self):
        return self.headers.get("authorization", "").endswith(FINE_GRAINED)

    def _log(self, id):
        if self.headers["authorization"]:
            self._violated(["the credential followed a redirect"])
        [log] = (report.log for report in self.hub.reports if report.id == id)
        return 200, {"Content-Type": "text/plain"}, log.encode()

    def _upload(self, key):
        """As in a private repository, where only the signed link opens it."""
        if self.headers["authorization"]:
            self._violated(["the credential went to the file store"])
        if self.url.query != "jwt=signed&v=4" or key not in self.hub.uploads:
            return 404, {}, b"Not Found"
        return 200, {"Content-Type": "application/octet-stream"}, self.hub.uploads[key]

    def _git(self, name, action, sent):
        name = self.hub.name if name == self.hub.former_name else name
        pushes = "git-receive-pack" in self.path
        challenge = 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b"Invalid username or token."
        try:
            user = self.site.logins.identify(self.headers["authorization"])
        except Refused:
            return challenge
        if not (bare := self.hub.repositories.get(name.lower())):
            return (404, {}, b"Repository not found.") if user else challenge
        variables = {
            "REQUEST_METHOD": self.command,
            "PATH_INFO": action,
            "QUERY_STRING": self.url.query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("content-encoding", ""),
            "GIT_PROTOCOL": self.headers.get("git-protocol", ""),
        }
        if not pushes:
            return bare.serve(variables, sent)
        if not user:
            return challenge
        logins, login = self.site.logins, self.headers["authorization"]
        read_only = not logins.may_push(login, "contents")
        variables["NO_WORKFLOWS"] = "" if logins.may_push(login, "workflows") else "yes"
        is_writer = self.hub.can_write(user, name.lower())
        editable = set() if is_writer else self.hub.editable_branches(user, name.lower())
        if read_only or not (is_writer or editable):
            denied = f"Permission to {name}.git denied to {user}."
            return 403, {"Content-Type": "text/plain"}, denied.encode()
        with self.site.lock:
            closed = [
                f"refs/heads/{branch}"
                for branch, rules in self.hub.protections.items()
                if bare is self.hub.bare
                and (rules.checks or rules.approvals or rules.merge_queue)
                and (rules.rulesets or self.hub.access.get(user) != "admin")
            ]
            closed += (
                [f"refs/heads/{b}" for b in bare.branches().keys() - editable] if editable else []
            )
            answer = bare.serve(
                variables | {"REMOTE_USER": user, "PROTECTED": " ".join(closed)}, sent
            )
            if self.command == "POST":
                self.hub.notice_pushes(user)
            return answer
