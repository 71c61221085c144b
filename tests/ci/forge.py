"""A stand-in on loopback for the parts of GitHub's and GitLab's APIs that hold comments and release files."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

BOT, PERSON, STRANGER = 1, 2, 3
AUTHORS = {"workflow-token": BOT, "read-only-token": BOT, "personal-token": PERSON}
FORBIDDEN = {"message": "Resource not accessible by integration"}


@dataclass
class Comment:
    author: int
    body: str


@dataclass
class Dialect:
    api: str
    comments: str
    each_comment: str
    update_method: str
    author_field: str
    max_characters: int


GITHUB = Dialect(
    "/api/v3", "/repos/team/fleet/issues/7/comments", "/repos/team/fleet/issues/comments/", "PATCH", "user", 65_536
)
NOTES = "/projects/5/merge_requests/7/notes"
GITLAB = Dialect("/api/v4", NOTES, NOTES + "/", "PUT", "author", 1_000_000)


class Forge(HTTPServer):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.dialect = dialect
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api = self.url + dialect.api
        # A comment's id is its place in this list.
        self.comments: list[Comment] = []
        self.files: dict[str, bytes] = {}
        self.fails_to_write = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Forge

    def log_message(self, format: str, *args: object) -> None:
        pass

    def answer(self, status: int, content: object, link: str = "") -> None:
        self.send_response(status)
        if link:
            self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def route(self) -> None:
        forge, dialect, url = self.server, self.server.dialect, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path in forge.files:
            return self.answer(200, forge.files[url.path])
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in AUTHORS:
            return self.answer(401, {"message": "Bad credentials"})
        author, path = AUTHORS[token], url.path.removeprefix(dialect.api)
        if (self.command, path) == ("GET", "/user"):
            return self.answer(403, FORBIDDEN) if author == BOT else self.answer(200, {"id": author})
        if (self.command, path) == ("GET", dialect.comments):
            return self.list_comments({key: int(value[0]) for key, value in parse_qs(url.query).items()})
        if token == "read-only-token":
            return self.answer(403, FORBIDDEN)
        if forge.fails_to_write:
            return self.answer(500, b"<html>Server error</html>")
        body = json.loads(sent)["body"]
        if len(body) > dialect.max_characters:
            return self.answer(422, {"message": "Validation Failed"})
        if (self.command, path) == ("POST", dialect.comments):
            forge.comments.append(Comment(author, body))
            return self.answer(201, {})
        if self.command == dialect.update_method and path.startswith(dialect.each_comment):
            # As on GitHub, whoever may write may edit anyone's comment.
            forge.comments[int(path.removeprefix(dialect.each_comment))].body = body
            return self.answer(200, {})
        self.answer(404, {"message": "Not Found"})

    def list_comments(self, query: dict[str, int]) -> None:
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        listed = [
            {
                "id": number,
                "body": comment.body,
                self.server.dialect.author_field: {
                    "id": comment.author,
                    "type": "Bot" if comment.author == BOT else "User",
                },
            }
            for number, comment in enumerate(self.server.comments)
        ]
        following = f"{self.server.api}{self.server.dialect.comments}?per_page={size}&page={page + 1}"
        link = f'<{following}>; rel="next"' if page * size < len(listed) else ""
        self.answer(200, listed[(page - 1) * size : page * size], link)

    do_GET = do_POST = do_PATCH = do_PUT = route
