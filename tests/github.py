"""A stand-in for GitHub, after its documentation: git over HTTP, pull requests and their comments, and the cache."""

import base64
import itertools
import json
import re
import shutil
import subprocess
import threading
import time
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import cmarkgfm

from tests.repo import Repo

NAME = "owner/skills"
FORK = "stranger/skills"
LOCAL = "http://github.localhost"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
MAINTAINER = {"login": "maintainer", "type": "User"}
# Each with its user, and whether it may write.
TOKENS = {"dummy-token": (BOT, True), "dummy-read-only": (BOT, False), "dummy-personal": (MAINTAINER, True)}
MOST_CHARACTERS = 65_536
_NOT_ALLOWED = 403, {"message": "Resource not accessible by integration"}


class GitHub(ThreadingHTTPServer):
    def __init__(self, remote):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {NAME: remote}
        self.environment = remote.environment
        self.is_private = False
        self.pulls = {}
        self.comments = []
        self.requests = []
        # It may answer a request to the API in the server's place, with a status, a body and headers.
        self.intercept = lambda method, path: None
        # Each is a ref, a key, the path that was saved, and a copy of it.
        self.caches = []
        self.ids = itertools.count(1)
        self.lock = threading.Lock()
        remote.git("config", "uploadpack.allowFilter", "true")
        remote.git("config", "uploadpack.allowAnySHA1InWant", "true")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def remote(self):
        return self.repositories[NAME]

    @property
    def writes(self):
        return [method for method, _ in self.requests if method != "GET"]

    @property
    def comment(self):
        """What a reader sees of the only one."""
        [comment] = self.comments
        return comment["body"].partition("\n\n")[2]

    def fork(self):
        fork = self.repositories[FORK] = Repo(self.remote.clone("--bare").path)
        fork.git("config", "http.receivepack", "true")
        return fork

    def pull_request(self, branch, *, number=7, source=NAME):
        """After a push to its branch: the event, its payload, and the test merge."""
        remote = self.remote
        remote.git("fetch", "--force", self.repositories[source].path, f"{branch}:refs/pull/{number}/head")
        tip, main = remote.git("rev-parse", f"refs/pull/{number}/head", "main").split()
        tree = remote.git("merge-tree", "--write-tree", main, tip)
        merge = remote.git("commit-tree", tree, "-p", main, "-p", tip, "-m", "Test merge")
        remote.git("update-ref", f"refs/pull/{number}/merge", merge)
        self.pulls[number] = {
            "number": number,
            "url": f"{self.url}/api/repos/{NAME}/pulls/{number}",
            "issue_url": f"{self.url}/api/repos/{NAME}/issues/{number}",
            "head": {"ref": branch, "sha": tip, "repo": {"full_name": source}},
            "base": {"ref": "main", "sha": main, "repo": {"full_name": NAME}},
            "maintainer_can_modify": source != NAME,
        }
        return "pull_request", {"pull_request": self.pulls[number]}, merge

    def merge(self, number=7):
        before, after = self.remote.git("rev-parse", "main", f"refs/pull/{number}/merge").split()
        self.remote.git("merge", "--ff-only", after)
        return "push", {"ref": "refs/heads/main", "before": before}, after

    def add_comment(self, body, user, number=7):
        identity = next(self.ids)
        url = f"{self.url}/api/repos/{NAME}/issues/comments/{identity}"
        self.comments.append({"id": identity, "url": url, "body": body, "user": user, "number": number})
        return self.comments[-1]

    def restore(self, ref, inputs):
        """A job reads its own ref's entries, and then the default branch's. Of a prefix, it gets the latest."""
        for scope, key in itertools.product((ref, "refs/heads/main"), (inputs["key"], inputs["restore-keys"])):
            for saved_in, saved_as, path, copy in reversed(self.caches):
                if (saved_in, path) == (scope, inputs["path"]) and saved_as.startswith(key):
                    shutil.copytree(copy, path, dirs_exist_ok=True)
                    return

    def save(self, ref, inputs):
        key, path = inputs["key"], inputs["path"]
        assert len(key) <= 512 and "," not in key
        assert (ref, key) not in [entry[:2] for entry in self.caches], "an entry cannot be changed"
        copy = shutil.copytree(path, self.remote.path.with_name(f"cache{next(self.ids)}"))
        self.caches.append((ref, key, path, copy))

    def answer(self, method, path, query, token, given):
        if token not in TOKENS:
            return 401, {"message": "Bad credentials"}
        user, may_write = TOKENS[token]
        if path == "/user":
            return _NOT_ALLOWED if user is BOT else (200, user)
        if method != "GET" and not may_write:
            return _NOT_ALLOWED
        if len(given.get("body", "")) > MOST_CHARACTERS:
            return 422, {"message": "Validation Failed: body is too long (maximum is 65536 characters)"}
        match method, path.removeprefix(f"/repos/{NAME}/").split("/"):
            case "GET", ["pulls", number]:
                return 200, self.pulls[int(number)]
            case "GET", ["issues", number, "comments"]:
                return self._page(path, query, [one for one in self.comments if one["number"] == int(number)])
            case "POST", ["issues", number, "comments"]:
                return 201, self.add_comment(given["body"], user, int(number))
            case _, ["issues", "comments", identity]:
                # A token that may write can edit anyone's.
                for comment in (one for one in self.comments if one["id"] == int(identity)):
                    if method == "DELETE":
                        self.comments.remove(comment)
                        return 204, None
                    comment.update(given)
                    return 200, comment
        return 404, {"message": "Not Found"}

    @property
    def as_proxy(self):
        """The variables with which git and `gh` find it as LOCAL, the one name that `gh` uses without TLS."""
        quiet = {"GH_TOKEN": "dummy-personal", "GH_NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1"}
        return {"http_proxy": self.url, "https_proxy": self.url, "GH_HOST": urlsplit(LOCAL).hostname, **quiet}

    def for_gh(self, variables):
        """What `gh repo clone` and `gh pr checkout` ask."""
        owner, name = NAME.split("/")
        if not (pull := self.pulls.get(variables.get("pr_number"))):
            return {"name": name, "owner": {"login": owner}, "defaultBranchRef": {"name": "main"}}
        found = {"number": pull["number"], "headRefName": pull["head"]["ref"], "isCrossRepository": True}
        source = {"headRepository": {"name": name}, "headRepositoryOwner": {"login": FORK.partition("/")[0]}}
        return {"pullRequest": {**found, **source, "maintainerCanModify": pull["maintainer_can_modify"]}}

    def _page(self, path, query, items):
        size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        link = {"Link": f'<{self.url}/api{path}?per_page={size}&page={page + 1}>; rel="next"'}
        return 200, items[(page - 1) * size : page * size], link if page * size < len(items) else {}


def primary_limit(seconds):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-limit": 1000, "x-ratelimit-reset": int(time.time() + seconds)}
    return 403, {"message": "API rate limit exceeded for installation."}, headers


def secondary_limit(status, seconds):
    return status, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": seconds}


class Rendered(HTMLParser):
    """Markdown through GitHub's own parser. `live` has what would be more than text, but for a report's own layout."""

    _LAYOUT = "p h2 h3 code pre table thead tbody tr th td details summary"
    # What GitHub makes of the text outside code: mentions, references, commits, emoji and formulas.
    _FILTERED = r"@\w|#\d|[A-Za-z]-\d|\b[0-9a-f]{7,}\b|:\w+:|\$.*\$"

    def __init__(self, page):
        super().__init__()
        self.live, self.text, self._is_code = [], "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(page, options=cmarkgfm.Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self._is_code = tag == "code"
        self.live += [tag] * (tag not in self._LAYOUT.split())

    def handle_endtag(self, tag):
        self._is_code = False

    def handle_comment(self, data):
        self.live.append(data)

    def handle_data(self, data):
        self.text += data
        self.live += [] if self._is_code else re.findall(self._FILTERED, data)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def _send(self, status, content, headers=()):
        data = content if isinstance(content, bytes) else json.dumps(content).encode() * (status != 204)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _serve(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", " ").partition(" ")[2]
        if url.path == "/graphql":
            return self._send(200, {"data": {"repository": self.server.for_gh(json.loads(data)["variables"])}})
        if not url.path.startswith("/api/"):
            return self._git(url, data, base64.b64decode(token).decode().removeprefix("x-access-token:"))
        path = url.path.removeprefix("/api")
        self.server.requests.append((self.command, path))
        if instead := self.server.intercept(self.command, path):
            return self._send(*instead)
        with self.server.lock:
            return self._send(
                *self.server.answer(self.command, path, parse_qs(url.query), token, json.loads(data or "{}"))
            )

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def _git(self, url, data, token):
        if len(self.headers.get_all("Authorization", ())) > 1:
            return self._send(400, b"Duplicate header: Authorization")
        if self.server.is_private and token not in TOKENS:
            return self._send(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        name, rest = re.fullmatch(r"/([^/]+/[^/]+?)(?:\.git)?(/.*)", url.path).groups()
        request = {
            "GIT_PROJECT_ROOT": str(self.server.repositories[name].path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": rest,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], env=self.server.environment | request, input=data, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return self._send(int(headers.pop("Status", "200").split()[0]), body, headers)
