"""What a controller, its Prometheus and any reloader spend together, with targets that answer."""

import asyncio
import multiprocessing
import os
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import inputs
from cluster import Json, create, in_parallel, run, until
from measures import RULES, Figures, fresh_numbers
from subjects import Subject, cpu_seconds, fetch, memory_mib

MONITORS = 2000
TEAMS = 10
ADDRESS, PORT = "10.200.0.1", 19100
REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: 9\r\n\r\norders 1\n"


class Target(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.transport.write(REPLY * data.count(b"\r\n\r\n"))


def answer() -> None:
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Target, ADDRESS, PORT, backlog=1024))
    loop.run_forever()


def in_team(number: int, manifest: Json) -> Json:
    manifest["metadata"]["namespace"] = inputs.team(number % TEAMS)
    return manifest


def service(number: int) -> list[Json]:
    ports = [{"name": "metrics", "port": PORT}]
    objects = [
        inputs.manifest("v1", "Service", "", f"app-{number}", spec={"clusterIP": "None", "ports": ports}),
        inputs.manifest(
            "v1", "Endpoints", "", f"app-{number}", subsets=[{"addresses": [{"ip": ADDRESS}], "ports": ports}]
        ),
    ]
    for manifest in objects:
        manifest["metadata"]["labels"] = {"app": f"app-{number}"}
    return [in_team(number, manifest) for manifest in objects]


def monitor(number: int) -> Json:
    manifest = inputs.service_monitor(number)
    manifest["spec"]["endpoints"][0]["interval"] = "15s"
    return in_team(number, manifest)


def prepare() -> None:
    multiprocessing.Process(target=answer, daemon=True).start()
    in_parallel(create, (manifest for number in range(MONITORS) for manifest in service(number)))
    in_parallel(create, map(monitor, range(MONITORS)))
    in_parallel(create, (in_team(number, inputs.rule(number)) for number in range(MONITORS // 5)))


class System:
    """A subject whose Prometheus has every target up."""

    def __init__(self, subject: Subject) -> None:
        until(subject.pods, 1)
        self.url = f"http://{subject.pods()[0]['status']['podIP']}:9090"
        until(lambda: f'"{MONITORS}"' in fetch(f"{self.url}/api/v1/query?query=sum(up)"), 2)
        time.sleep(30)
        self.pids = [subject.process.pid, *map(int, run("pgrep", "--exact", "prometheus|prometheus-conf").split())]

    def spent(self, seconds: float, action: Callable[[], None] = lambda: None) -> tuple[float, float]:
        """CPU and time over the action, and for at least so many seconds."""
        before, started = sum(map(cpu_seconds, self.pids)), time.time()
        action()
        time.sleep(max(0, started + seconds - time.time()))
        return sum(map(cpu_seconds, self.pids)) - before, time.time() - started

    def add_rule(self) -> None:
        number = next(fresh_numbers)
        create(in_team(number, inputs.rule(number)))
        until(lambda: f"Errors{number}x0" in fetch(self.url + RULES.format(number)), 1)
        time.sleep(15)

    def churn(self) -> None:
        for _ in range(10):
            for manifest in service(next(fresh_numbers)):
                create(manifest)
            time.sleep(5)

    def measure(self) -> Figures:
        cpu, seconds = self.spent(60)
        idle, memory = cpu / seconds, [memory_mib(pid) for pid in self.pids]
        for_rule, rule_seconds = self.spent(60, self.add_rule)
        for_churn, churn_seconds = self.spent(65, self.churn)
        return {
            "Resident memory, MiB": sum(memory),
            "Of that, the controller's": memory[0],
            "CPU when idle, cores": idle,
            "CPU for one new rule, s": for_rule - idle * rule_seconds,
            "CPU while Services come and go, cores": for_churn / churn_seconds,
        }

    def profile(self, name: str) -> None:
        if not (directory := os.environ.get("BENCH_PROFILES")):
            return

        def save(what: str, path: str) -> None:
            urllib.request.urlretrieve(f"{self.url}/debug/pprof/{path}", Path(directory, f"{name}-{what}.pprof"))

        save("heap", "heap?gc=1")
        save("idle", "profile?seconds=30")
        for what, action in (("rule", self.add_rule), ("churn", self.churn)):
            with ThreadPoolExecutor() as pool:
                saving = pool.submit(save, what, "profile?seconds=30")
                action()
                saving.result()
