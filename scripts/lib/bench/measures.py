"""The measurements. Each returns figures by name."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from cluster import create, in_parallel, patch, run, until
from inputs import manifest, rule, service_monitor, team
from subjects import GRPC_ADDRESS, Narthex, Subject, cpu_seconds, fetch, memory_mib

Figures = dict[str, float]

EDITS = 5
fresh_numbers = itertools.count(1_000_000)


def install(subject: Subject) -> Figures:
    started = time.time()
    subject.install()
    delay = subject.audit.first("statefulsets", started)
    subject.audit.settle()
    return {"Install to StatefulSet, s": delay}


def one_monitor(subject: Subject, quiet: float = 8) -> Figures:
    runs = []
    for _ in range(EDITS):
        cpu, started = subject.cpu(), time.time()
        create(service_monitor(next(fresh_numbers)))
        stored = subject.audit.first("secrets", started)
        subject.audit.settle(quiet)
        runs.append((stored, subject.cpu() - cpu, len(subject.audit.writes(started))))
    names = ("New monitor to stored config, s", "CPU for that monitor, s", "API writes for that monitor")
    return {name: median(values) for name, values in zip(names, zip(*runs))}


def at_rest(subject: Subject, seconds: int = 30) -> Figures:
    started = time.time()
    time.sleep(seconds)
    return {f"API writes in an idle {seconds} s": len(subject.audit.writes(started))} | memory(subject)


def memory(subject: Subject) -> Figures:
    pid = subject.process.pid
    return {"Resident memory, settled, MiB": memory_mib(pid), "Resident memory, peak, MiB": memory_mib(pid, "VmHWM")}


def burst(subject: Subject) -> Figures:
    started = time.time()
    in_parallel(patch, (service_monitor(number, "/burst") for number in range(1000)))
    ended = time.time()
    subject.audit.settle(3)
    writes = [write.time for write in subject.audit.writes(started) if write.resource == "secrets"]
    return {
        "A burst of 1,000 edits takes, s": ended - started,
        "Secret writes for that burst": len(writes),
        "Its last edit to stored config, s": max(writes) - ended,
    }


def churn(subject: Subject) -> Figures:
    """Edits one monitor twenty times a second, for ten seconds."""
    edits = []
    for count in range(200):
        edits.append(time.time())
        patch(service_monitor(0, f"/churn-{count}"))
        time.sleep(0.05)
    subject.audit.settle(3)
    writes = [edits[0], *(write.time for write in subject.audit.writes(edits[0]) if write.resource == "secrets")]
    return {"Longest wait for a write under steady edits, s": max(b - a for a, b in itertools.pairwise(writes))}


def api(subject: Narthex, load: Path) -> Figures:
    lines = (line.split("\t") for line in run(load, GRPC_ADDRESS, subject.namespace).splitlines())
    return {name: float(value) for name, value in lines}


def many_clusters(subject: Narthex) -> Figures:
    started = time.time()
    clusters = (manifest("narthex.dev/v1beta1", "MonitoringCluster", subject.namespace, f"c{n}") for n in range(100))
    in_parallel(create, clusters)
    until(lambda: sum(write.resource == "statefulsets" for write in subject.audit.writes(started)) >= 100, 0.2)
    last = max(write.time for write in subject.audit.writes(started) if write.resource == "statefulsets")
    subject.audit.settle()
    figures = {"Creation to the last StatefulSet, s": last - started, "CPU when idle, cores": subject.cores(10)}
    return figures | at_rest(subject, 10)


def to_ready(subject: Subject) -> Figures:
    started = time.time()
    subject.install()
    return {"Install to a ready Prometheus, s": until(subject.pods) - started}


def live_after(subject: Subject, change: Callable[[int], str], path: str) -> float:
    """The median time until every replica's reply to `path` has the text that `change` returns."""
    addresses = [pod["status"]["podIP"] for pod in subject.pods()]

    def once(edit: int) -> float:
        # Spreads the edits over Prometheus's one-second and five-second timers.
        time.sleep(2 + edit * 1.2)
        number, started = next(fresh_numbers), time.time()
        text = change(number)
        urls = [f"http://{address}:9090{path.format(number)}" for address in addresses]
        return until(lambda: all(text in fetch(url) for url in urls), 0.05) - started

    return median(map(once, range(EDITS)))


def new_rule(number: int) -> str:
    create(rule(number))
    return f"Errors{number}x0"


def new_job(number: int) -> str:
    create(service_monitor(number))
    return f"serviceMonitor/{team(number)}/monitor-{number}/0"


def rule_live(subject: Subject) -> Figures:
    return {"A new rule is live, s": live_after(subject, new_rule, "/api/v1/rules?rule_group[]=group-{}")}


def job_live(subject: Subject) -> Figures:
    return {"A new job is live, s": live_after(subject, new_job, "/api/v1/scrape_pools")}


def prometheus_cost(subject: Subject) -> Figures:
    """What one Prometheus spends in 30 s without a change, and on top of that in 30 s with one."""
    pid = int(run("pgrep", "--newest", "--exact", "prometheus"))

    def spent(change: Callable[[], object]) -> float:
        before = cpu_seconds(pid)
        change()
        time.sleep(30)
        return cpu_seconds(pid) - before

    idle = spent(lambda: None)
    started = time.time()
    changed = spent(lambda: new_job(next(fresh_numbers)))
    return {
        "API writes for a new monitor": len(subject.audit.writes(started)),
        "Prometheus when idle, cores": idle / 30,
        "Prometheus for one reload, CPU s": changed - idle,
        "Prometheus, resident memory, MiB": memory_mib(pid),
    }
