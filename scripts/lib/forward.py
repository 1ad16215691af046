"""Forwards a loopback port to a Service, also across restarts of its pod.

usage: forward.py LOCAL_PORT NAMESPACE SERVICE PORT READY_PATH

`kubectl port-forward` stays with one pod, and learns that it is gone only by failing a connection. So each
connection gets a port-forward of its own.
"""

from __future__ import annotations

import contextlib
import http.client
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

LOOPBACK = "127.0.0.1"
# How long a connection waits for a pod that is restarting.
PATIENCE_SECONDS = 60


@dataclass
class Service:
    namespace: str
    name: str
    port: str
    ready_path: str


@contextlib.contextmanager
def port_forward(service: Service) -> Iterator[int | None]:
    """Gives the local port, or None when kubectl finds no running pod."""
    command = ["kubectl", "port-forward", "--namespace", service.namespace, "--address", LOOPBACK]
    command += [f"service/{service.name}", f":{service.port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as kubectl:
        try:
            assert kubectl.stdout is not None
            announced = re.search(r":(\d+) ->", kubectl.stdout.readline())
            yield int(announced[1]) if announced else None
        finally:
            kubectl.kill()


def is_ready(port: int, path: str) -> bool:
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, timeout=5)) as connection:
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            # Closing with unread data would reset the connection, which ends kubectl.
            response.read()
        except (OSError, http.client.HTTPException):
            return False
        return response.status == 200


def copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def relay(client: socket.socket, port: int) -> None:
    with socket.create_connection((LOOPBACK, port)) as pod:
        threading.Thread(target=copy, args=(client, pod), daemon=True).start()
        copy(pod, client)


def serve(client: socket.socket, service: Service) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with client:
        while time.monotonic() < deadline:
            with port_forward(service) as port:
                if port is not None and is_ready(port, service.ready_path):
                    relay(client, port)
                    return
            time.sleep(0.5)
        print(f"no pod of {service.name} became ready", file=sys.stderr)


def main() -> None:
    local_port, *target = sys.argv[1:]
    service = Service(*target)
    # In a process group of its own, it can take every kubectl with it.
    os.setpgrp()
    signal.signal(signal.SIGTERM, lambda *_: os.killpg(os.getpid(), signal.SIGKILL))
    with socket.create_server((LOOPBACK, int(local_port))) as listener:
        while True:
            client, _ = listener.accept()
            threading.Thread(target=serve, args=(client, service), daemon=True).start()


if __name__ == "__main__":
    main()
