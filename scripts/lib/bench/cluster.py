"""The testbed's API server, as its administrator, and its audit log."""

import http.client
import json
import os
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

STATE = Path(os.environ["TESTBED_INSIDE"])
KUBECONFIG = STATE / "kubeconfig"
TOKEN = (STATE / "tokens.csv").read_text().split(",")[0]
connections = threading.local()


def run(*command: str | Path, stdin: str = "") -> str:
    environment = os.environ | {"KUBECONFIG": str(KUBECONFIG)}
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, env=environment).stdout


def request(method: str, path: str, body: Json | None = None) -> Json:
    if not hasattr(connections, "api"):
        context = ssl.create_default_context(cafile=STATE / "ca.crt")
        connections.api = http.client.HTTPSConnection("127.0.0.1", 6443, context=context)
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
    try:
        connections.api.request(method, path, json.dumps(body) if body else None, headers)
        reply = connections.api.getresponse()
    except (ConnectionError, ssl.SSLEOFError):
        # The server closes a connection that has been idle.
        del connections.api
        return request(method, path, body)
    answer: Json = json.load(reply)
    if reply.status >= 400 and (method, reply.status) != ("GET", 404):
        raise RuntimeError(f"{method} {path}: {answer['message']}")
    return answer


def collection(manifest: Json) -> str:
    version, namespace = manifest["apiVersion"], manifest["metadata"].get("namespace")
    kind = manifest["kind"]
    plural = {"Endpoints": "endpoints", "Prometheus": "prometheuses"}.get(kind, f"{kind.lower()}s")
    return f"/{'apis' if '/' in version else 'api'}/{version}/{f'namespaces/{namespace}/' if namespace else ''}{plural}"


def create(manifest: Json) -> None:
    request("POST", collection(manifest), manifest)


def patch(manifest: Json) -> None:
    request("PATCH", f"{collection(manifest)}/{manifest['metadata']['name']}", manifest)


def in_parallel(action: Callable[[Json], None], manifests: Iterable[Json]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(action, manifests))


def until(condition: Callable[[], object], pause: float = 0.02) -> float:
    """Returns the time at which the condition held."""
    deadline = time.time() + 600
    while not condition():
        if time.time() > deadline:
            raise TimeoutError("gave up after ten minutes")
        time.sleep(pause)
    return time.time()


@dataclass
class Write:
    resource: str
    name: str
    time: float


class Audit:
    """The writes of one ServiceAccount from now on, without Lease renewals."""

    def __init__(self, namespace: str, account: str) -> None:
        self.user = f"system:serviceaccount:{namespace}:{account}"
        self.log = (STATE / "log/audit.jsonl").open()
        self.log.seek(0, os.SEEK_END)
        self.partial = ""
        self.seen: list[Write] = []

    def writes(self, since: float) -> list[Write]:
        *lines, self.partial = (self.partial + self.log.read()).split("\n")
        for event in (json.loads(line) for line in lines if f'"username":"{self.user}"' in line):
            resource = event.get("objectRef", {}).get("resource")
            if event["verb"] in ("create", "update", "patch", "delete") and resource != "leases":
                stored = datetime.fromisoformat(event["stageTimestamp"]).timestamp()
                self.seen.append(Write(resource, event.get("objectRef", {}).get("name", ""), stored))
        return [write for write in self.seen if write.time >= since]

    def first(self, resource: str, since: float) -> float:
        """Waits for a write to the resource, and returns how long after `since` it was stored."""
        until(lambda: any(write.resource == resource for write in self.writes(since)), 0.1)
        return min(write.time for write in self.writes(since) if write.resource == resource) - since

    def settle(self, quiet: float = 8) -> None:
        started = time.time()
        until(lambda: time.time() - max((write.time for write in self.writes(started)), default=started) > quiet, 0.25)
