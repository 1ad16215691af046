"""A hub's intake under simulated members, and what its two kinds of store hold. All run as plain processes."""

import hashlib
import json
import os
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

from cluster import STATE, Json, create, in_parallel, run, until
from inputs import manifest
from measures import Figures
from subjects import Narthex, Subject, cpu_seconds, fetch, memory_mib

ADDRESS, PROBES, STORE = "127.0.0.1:11443", "127.0.0.1:11081", "127.0.0.1:19291"
WORK = STATE / "fleet"
MEMBERS = 1000
SERIES_OF_A_REQUEST = 2000
HELD_SERIES = 4_000_000


class Intake(Subject):
    def __init__(self, binary: Path, load: Path) -> None:
        # It installs the CRDs.
        Narthex(binary, "setup").stop()
        super().__init__("Intake", "hub")
        self.binary, self.load = binary, load
        run("kubectl", "apply", "-f", "-", stdin=self.rights())
        WORK.mkdir()
        certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=intake -addext subjectAltName=IP:127.0.0.1"
        files = ["-out", f"{WORK}/tls.crt", "-keyout", f"{WORK}/tls.key"]
        run("openssl", *certificate.split(), "-addext", "basicConstraints=CA:FALSE", *files)
        self.install()

    def rights(self) -> str:
        """Those that the chart gives it."""
        chart = ["charts/narthex", "-n", self.namespace, "--kube-version", "1.34.0", "--set", "intake.enabled=true"]
        objects = run("helm", "template", "bench", *chart, "--show-only", "templates/intake.yaml").split("\n---\n")
        return "\n---\n".join(objects[:3]).replace("bench-intake", self.account)

    def install(self) -> None:
        def member(number: int) -> Json:
            identity = {"keys": [hashlib.sha256(f"m{number}.key".encode()).hexdigest()], "clusterUid": "uid"}
            return self.resource("FleetMember", f"m{number}", {"identity": identity})

        create(self.resource("MonitoringCluster", "main", {"hub": {"enabled": True}}))
        in_parallel(create, map(member, range(MEMBERS)))

    def resource(self, kind: str, name: str, spec: Json) -> Json:
        return manifest("narthex.dev/v1beta1", kind, self.namespace, name, spec=spec)

    @contextmanager
    def running(self, path: str = "/api/v1/write") -> Iterator[None]:
        addresses = ["--address", ADDRESS, "--metrics-address", PROBES, "--store-url", f"http://{STORE}{path}"]
        tls = ["--tls-cert", str(WORK / "tls.crt"), "--tls-key", str(WORK / "tls.key")]
        command = [str(self.binary), "intake", "-n", self.namespace, *addresses, *tls]
        self.launch(command, f"http://{PROBES}/readyz", {})
        try:
            yield
        finally:
            self.process.terminate()
            self.process.wait()

    def members(self, count: int, *options: object) -> list[str]:
        return [str(word) for word in [self.load, "members", ADDRESS, WORK / "tls.crt", count, *options]]


@contextmanager
def process(name: str, command: list[str], ready_url: str = "") -> Iterator[int]:
    with (STATE / "log" / f"{name}.log").open("w") as log:
        child = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        until(lambda: not ready_url or fetch(ready_url), 0.2)
        yield child.pid
    finally:
        child.kill()
        child.wait()
        shutil.rmtree(WORK / name, ignore_errors=True)


def pin(pid: int, core: int) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def on_one_core(intake: Intake) -> Figures:
    with process("discard", ["taskset", "-c", "1", str(intake.load), "store", STORE]), intake.running():
        pin(intake.process.pid, 0)
        cpu, started = intake.cpu(), time.time()
        samples = int(run("taskset", "-c", "1", *intake.members(50, "--rounds", 600)))
        return {
            "On one core, samples a second": samples / (time.time() - started),
            "The same, for each second of its CPU": samples / (intake.cpu() - cpu),
        }


def with_many_members(intake: Intake) -> Figures:
    minutes, pause = 5, 5
    with process("discard", [str(intake.load), "store", STORE]), intake.running():
        cpu, started = intake.cpu(), time.time()
        samples = int(run(*intake.members(MEMBERS, "--rounds", minutes * 60 // pause, "--every", pause)))
        seconds = time.time() - started
        times = defaultdict(list)
        for write in intake.audit.writes(started):
            times[write.name].append(write.time - started)
        first = [sum(at < own[0] + 59 for at in own) for own in times.values()]
        later = [own[count - 1 :] for own, count in zip(times.values(), first, strict=True)]
        return {
            "1,000 members, samples a second": samples / seconds,
            "Its CPU, cores": (intake.cpu() - cpu) / seconds,
            "Its resident memory, peak, MiB": memory_mib(intake.process.pid, "VmHWM"),
            "Most status writes for a member in the first minute": max(first),
            "Most status writes for a member in all five minutes": max(map(len, times.values())),
            "After the first minute, shortest time between two, s": min(
                b - a for own in later for a, b in pairwise(own)
            ),
        }


def prometheus(stack: ExitStack) -> dict[str, int]:
    config = WORK / "prometheus.yaml"
    config.write_text("storage: {tsdb: {out_of_order_time_window: 3h}}")
    flags = [f"--config.file={config}", f"--storage.tsdb.path={WORK}/prometheus", f"--web.listen-address={STORE}"]
    command = ["prometheus", *flags, "--web.enable-remote-write-receiver"]
    return {"Prometheus": stack.enter_context(process("prometheus", command, f"http://{STORE}/-/ready"))}


def receive(stack: ExitStack, thanos: str) -> dict[str, int]:
    def start(name: str, port: int, *flags: str) -> int:
        addresses = [f"--grpc-address=127.0.0.1:{port}", f"--http-address=127.0.0.1:{port + 1}"]
        command = [thanos, "receive", f"--tsdb.path={WORK / name}", f'--label=receive_replica="{name}"', *addresses]
        command += [f"--receive.capnproto-address=127.0.0.1:{port + 2}", *flags]
        return stack.enter_context(process(name, command, f"http://127.0.0.1:{port + 1}/-/ready"))

    ring = json.dumps([{"hashring": "members", "endpoints": [{"address": "127.0.0.1:10901"}]}])
    of_ingester = ["--receive.tenant-label-name=cluster", "--tsdb.out-of-order.time-window=3h"]
    of_router = ["--receive.hashrings-algorithm=ketama", f"--receive.hashrings={ring}"]
    return {
        "Ingester": start("ingester", 10901, "--remote-write.address=127.0.0.1:10904", *of_ingester),
        "Router": start("router", 10911, f"--remote-write.address={STORE}", *of_router),
    }


def store(intake: Intake, thanos: str = "") -> Figures:
    """The first round makes the series, and is left out of the CPU."""
    members, rounds = 20, 10
    with ExitStack() as stack:
        pids = receive(stack, thanos) if thanos else prometheus(stack)
        stack.enter_context(intake.running("/api/v1/receive" if thanos else "/api/v1/write"))
        write = intake.members(members, "--batches", HELD_SERIES // members // SERIES_OF_A_REQUEST)
        first = int(time.time()) - 30 * (rounds + 1)
        series = int(run(*write, "--rounds", "1", "--from", str(first)))
        own, theirs = intake.cpu(), {name: cpu_seconds(pid) for name, pid in pids.items()}
        samples = int(run(*write, "--rounds", str(rounds), "--from", str(first + 30)))
        own, theirs = intake.cpu() - own, {name: cpu_seconds(pid) - theirs[name] for name, pid in pids.items()}
        figures = {"Series": float(series), "Intake's CPU, as a share of the store's": own / sum(theirs.values())}
        for name, pid in pids.items():
            figures[f"{name}, resident memory, peak, MiB"] = memory_mib(pid, "VmHWM")
            figures[f"{name}, cores at one sample in 30 s"] = theirs[name] / samples * series / 30
        return figures
