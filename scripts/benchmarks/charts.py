"""A Helm repository on loopback, which serves the example's chart under many names."""

import gzip
import hashlib
import io
import tarfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHART = Path(__file__).resolve().parents[2] / "examples/after/charts/web-service"
VERSION = "1.0.0"

ENTRY = """\
  - apiVersion: v2
    created: "2020-01-01T00:00:00Z"
    description: A Deployment with a Service and an Ingress, listed here many times over to make a large index
    digest: {digest}
    keywords:
    - web
    - example
    name: {name}
    urls:
    - {name}-{version}.tgz
    version: {version}
"""


def archive(name: str) -> bytes:
    files = {path.relative_to(CHART).as_posix(): path.read_bytes() for path in CHART.rglob("*.*")}
    files["Chart.yaml"] = f"apiVersion: v2\nname: {name}\nversion: {VERSION}\n".encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue())


@contextmanager
def serve_charts(names: Sequence[str], versions: int = 1) -> Iterator[str]:
    """Gives the repository's address. Only each chart's newest version can be downloaded."""
    files, index = {}, ["apiVersion: v1\nentries:\n"]
    for name in names:
        files[f"/{name}-{VERSION}.tgz"] = content = archive(name)
        digest, listed = hashlib.sha256(content).hexdigest(), [VERSION, *(f"0.{n}.0" for n in range(1, versions))]
        index += [f"  {name}:\n", *(ENTRY.format(name=name, version=it, digest=digest) for it in listed)]
    files["/index.yaml"] = "".join(index).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Length", str(len(files[self.path])))
            self.end_headers()
            self.wfile.write(files[self.path])

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        # With the default of 5, connections that are made at once wait a second for a retry.
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
