"""etcd and kube-apiserver on loopback, with no controllers, for the scripts that check and time `forelook plan`."""

import json
import os
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RBAC = "rbac.authorization.k8s.io"
READER_ROLE: list[Json] = [
    {"kind": "ClusterRole", "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]},
    {
        "kind": "ClusterRoleBinding",
        "roleRef": {"kind": "ClusterRole", "name": "only-reads"},
        "subjects": [{"kind": "User", "name": "reader"}],
    },
]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Cluster:
    """`admin` may do anything, and `reader` may get and list. What `reader` asks is written to the audit log."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "reader")}
        self.connection: HTTPSConnection | None = None
        self.resources: dict[tuple[str, str], Json] = {}
        (folder / "tokens.csv").write_text("{admin},admin,1,system:masters\n{reader},reader,2\n".format(**self.tokens))
        rules = [{"level": "Metadata", "users": ["reader"], "omitStages": ["RequestReceived"]}]
        (folder / "audit.json").write_text(
            json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})
        )
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(folder / "apiserver.crt")}
        for user, token in self.tokens.items():
            config = {
                "current-context": "local",
                "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
                "clusters": [{"name": "local", "cluster": server}],
                "users": [{"name": user, "user": {"token": token}}],
            }
            (folder / f"{user}.kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))

    def environment(self, user: str) -> dict[str, str]:
        kubeconfig = self.folder / f"{user}.kubeconfig"
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home"), "KUBECONFIG": str(kubeconfig)}

    def run(
        self, command: Sequence[str | Path], text: str = "", user: str = "admin"
    ) -> subprocess.CompletedProcess[str]:
        environment = self.environment(user)
        return subprocess.run(
            command, input=text, env=environment, cwd=self.folder, capture_output=True, text=True, check=False
        )

    def request(self, method: str, path: str, body: object = None, content_type: str = "") -> tuple[int, Any]:
        if self.connection is None:
            context = ssl.create_default_context(cafile=self.folder / "apiserver.crt")
            self.connection = HTTPSConnection("127.0.0.1", self.port, context=context)
        headers = {
            "Authorization": f"Bearer {self.tokens['admin']}",
            "Content-Type": content_type or "application/json",
        }
        connection, self.connection = self.connection, None
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):  # The server has closed an idle connection.
            connection.close()
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
        text, self.connection = reply.read(), connection
        return reply.status, json.loads(text) if text.startswith(b"{") else text

    def path(self, item: Json) -> str:
        version, kind, metadata = item["apiVersion"], item["kind"], item["metadata"]
        prefix = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if (version, kind) not in self.resources:
            listed = self.request("GET", prefix)[1]["resources"]
            self.resources |= {(version, entry["kind"]): entry for entry in listed if "/" not in entry["name"]}
        resource = self.resources[version, kind]
        scope = f"/namespaces/{metadata['namespace']}" if resource["namespaced"] else ""
        return f"{prefix}{scope}/{resource['name']}/{metadata['name']}"

    def apply(self, item: Json, manager: str = "kubectl", *, is_dry_run: bool = False) -> Json | None:
        """The object after a forced server-side apply, or None if the server refuses it."""
        query = f"?fieldManager={manager}&force=true{'&dryRun=All' if is_dry_run else ''}"
        status, reply = self.request("PATCH", self.path(item) + query, item, "application/apply-patch+yaml")
        return reply if status < 300 else None

    def add_namespace(self, name: str) -> None:
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, "set-up")

    def audited_verbs(self) -> list[str]:
        return [json.loads(line)["verb"] for line in (self.folder / "audit.log").read_text().splitlines()]

    def is_ready(self) -> bool:
        try:
            return all(self.request("GET", path)[0] == 200 for path in ("/readyz", "/api/v1/namespaces/default"))
        except OSError:
            return False


@contextmanager
def started() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        cluster = Cluster(Path(folder))
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        store = (
            f"etcd --data-dir=etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peer} "
            f"--initial-advertise-peer-urls={peer} --initial-cluster=default={peer} --unsafe-no-fsync"
        )
        # Webhooks are stored but never called: their services do not exist.
        api_server = (
            f"kube-apiserver --etcd-servers={etcd} --secure-port={cluster.port} --cert-dir=. --bind-address=127.0.0.1 "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv "
            "--authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 --allow-privileged "
            "--service-account-key-file=apiserver.key --service-account-signing-key-file=apiserver.key "
            "--service-account-issuer=https://localhost --audit-policy-file=audit.json --audit-log-path=audit.log "
            "--audit-log-maxsize=10000 --disable-admission-plugins="
            "ServiceAccount,StorageObjectInUseProtection,MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
        )
        log = servers.enter_context((cluster.folder / "servers.log").open("w"))
        for command in (store, api_server):
            server = subprocess.Popen(command.split(), cwd=folder, env=cluster.environment("admin"), stderr=log)
            servers.callback(servers.enter_context(server).kill)
        deadline = time.monotonic() + 120
        while not cluster.is_ready():
            if time.monotonic() > deadline:
                raise SystemExit((cluster.folder / "servers.log").read_text()[-2000:])
            time.sleep(0.2)
        for item in READER_ROLE:
            cluster.apply({"apiVersion": f"{RBAC}/v1", "metadata": {"name": "only-reads"}, **item})
        yield cluster
