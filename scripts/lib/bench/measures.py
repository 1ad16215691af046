"""The measurements. Each returns figures by name."""

import itertools
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from cluster import Json, create, in_parallel, patch, run, until
from inputs import IMAGE, manifest, rule, service_monitor, team
from subjects import GRPC_ADDRESS, HTTP_URL, Narthex, Subject, cpu_seconds, fetch, memory_mib

Figures = dict[str, float]

EDITS = 5
INTERVAL = 30
RULES = "/api/v1/rules?rule_group[]=group-{}"
fresh_numbers = itertools.count(1_000_000)


def install(subject: Subject) -> Figures:
    started = time.time()
    subject.install()
    delay = subject.audit.first("statefulsets", started)
    subject.audit.settle()
    return {"Install to StatefulSet, s": delay}


def one_change(subject: Subject, what: str, change: Callable[[], None], quiet: float, times: int) -> Figures:
    runs = []
    for _ in range(times):
        cpu, started = subject.cpu(), time.time()
        change()
        stored = subject.audit.first("secrets", started)
        subject.audit.settle(quiet)
        runs.append((stored, subject.cpu() - cpu, len(subject.audit.writes(started))))
    names = (f"{what}, to stored config, s", f"{what}, CPU s", f"{what}, API writes")
    return {name: median(values) for name, values in zip(names, zip(*runs))}


def one_monitor(subject: Subject, quiet: float = 8, times: int = EDITS) -> Figures:
    return one_change(subject, "A new monitor", lambda: create(service_monitor(next(fresh_numbers))), quiet, times)


def one_edit(subject: Subject, quiet: float, times: int) -> Figures:
    """An old monitor is in a full Secret, where a new one may be in one that has just been begun."""

    def edit() -> None:
        patch(service_monitor(0, f"/edit-{next(fresh_numbers)}"))

    return one_change(subject, "An edit", edit, quiet, times)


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


def answers(subject: Narthex) -> Figures:
    """The slowest of five calls, so that the first one counts."""

    def milliseconds(path: str) -> float:
        started = time.time()
        if not fetch(f"{HTTP_URL}/v1/namespaces/{subject.namespace}/clusters/main/monitors{path}"):
            raise RuntimeError(f"no answer to {path}")
        return (time.time() - started) * 1000

    paths = {
        "explain": f"/explain?monitor=ServiceMonitor/{team(7)}/monitor-7",
        "The first page of 50 monitors": "?limit=50",
        "A search": "?limit=50&search=monitor-7",
        "The first filter by health": "?limit=50&unhealthy=true",
    }
    figures = {f"{name}, ms": max(milliseconds(path) for _ in range(EDITS)) for name, path in paths.items()}
    recent = "?limit=50&states=MONITOR_STATE_ACTIVE&maxAgeSeconds=30"
    milliseconds(recent)
    return figures | {"A further filter, ms": max(milliseconds(recent) for _ in range(EDITS))}


def many_exporters(subject: Narthex) -> Figures:
    def node_with_pod(number: int) -> list[Json]:
        name = f"node-{number}"
        node = manifest("v1", "Node", "", name, spec={"unschedulable": True})
        node["metadata"]["labels"] = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        spec = {"nodeName": name, "containers": [{"name": "main", "image": IMAGE}]}
        pod = manifest("v1", "Pod", subject.namespace, name, spec=spec)
        pod["metadata"]["labels"] = {"app": "storage"}
        return [node, pod]

    def stored() -> list[float]:
        return [write.time for write in subject.audit.writes(started) if write.resource == "deployments"]

    in_parallel(create, (manifest for number in range(500) for manifest in node_with_pod(number)))
    subject.configure("--set=monitors.selectors=[]")
    time.sleep(20)
    exporter = {"name": "disk", "image": IMAGE, "port": 9100, "followPods": {"matchLabels": {"app": "storage"}}}
    control_plane = list(map(int, run("pgrep", "--exact", "etcd|kube-(apiserver|controller|scheduler)").split()))
    started, own, theirs = time.time(), subject.cpu(), sum(map(cpu_seconds, control_plane))
    subject.configure(f"--set=exporters={json.dumps([exporter])}")
    until(lambda: len(stored()) >= 500, 0.25)
    return {
        "The change to the last Deployment, s": stored()[499] - started,
        "Narthex's CPU meanwhile, s": subject.cpu() - own,
        "The control plane's, s": sum(map(cpu_seconds, control_plane)) - theirs,
    }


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
    return {"A new rule is live, s": live_after(subject, new_rule, RULES)}


def job_live(subject: Subject) -> Figures:
    return {"A new job is live, s": live_after(subject, new_job, "/api/v1/scrape_pools")}


def writes_with_pods(subject: Subject) -> Figures:
    counts = []
    for _ in range(EDITS):
        started = time.time()
        new_job(next(fresh_numbers))
        # Long enough to count a second refresh of the pod.
        subject.audit.settle(20)
        counts.append(len(subject.audit.writes(started)))
    return {"API writes for a new monitor": median(counts), "The most for one": max(counts)}


def prometheus_cost(subject: Subject) -> Figures:
    """What the one Prometheus pod spends without a change, and on top of that for a new rule."""
    (pod,) = subject.pods()
    pids = [int(pid) for pid in run("pgrep", "--exact", "prometheus|prometheus-conf").split()]

    def spent(wait: Callable[[], None]) -> tuple[float, float]:
        before, started = sum(map(cpu_seconds, pids)), time.time()
        wait()
        # Whole evaluation intervals, so that every rule counts equally often.
        time.sleep(INTERVAL - (time.time() - started) % INTERVAL)
        return sum(map(cpu_seconds, pids)) - before, time.time() - started

    def reload() -> None:
        number = next(fresh_numbers)
        alert, url = (new_rule(number), f"http://{pod['status']['podIP']}:9090{RULES.format(number)}")
        time.sleep(10)
        while alert not in fetch(url):
            # Spares the minute that the kubelet takes to refresh a volume by itself.
            run("kubectl", "-n", subject.namespace, "annotate", "pods", "--all", "--overwrite", f"at={time.time()}")
            time.sleep(5)

    cpu, seconds = spent(lambda: time.sleep(3 * INTERVAL + 1))
    idle = cpu / seconds
    reloads = [cpu - idle * seconds for cpu, seconds in (spent(reload) for _ in range(3))]
    return {
        "When idle, cores": idle,
        "For one new rule, CPU s": median(reloads),
        "Resident memory, MiB": sum(map(memory_mib, pids)),
    }
