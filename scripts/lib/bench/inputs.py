"""The objects that the controllers are measured on."""

from cluster import Json, create, in_parallel

NAMESPACES = 50
IMAGE = "testbed.test/busybox:1"


def manifest(api_version: str, kind: str, namespace: str, name: str, **fields: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}, **fields}


def team(number: int) -> str:
    return f"team-{number % NAMESPACES}"


def service_monitor(number: int, path: str = "/metrics") -> Json:
    relabeling = {"action": "drop", "sourceLabels": ["__name__"], "regex": "go_gc_.*"}
    endpoint = {"port": "metrics", "path": path, "metricRelabelings": [relabeling]}
    spec = {"selector": {"matchLabels": {"app": f"app-{number}"}}, "endpoints": [endpoint]}
    return manifest("monitoring.coreos.com/v1", "ServiceMonitor", team(number), f"monitor-{number}", spec=spec)


def rule(number: int) -> Json:
    alerts = [
        {
            "alert": f"Errors{number}x{index}",
            "expr": f'sum by (pod) (rate(http_requests_total{{job="app-{number}", code="50{index}"}}[5m])) > 1',
            "for": "10m",
            "labels": {"severity": "warning"},
            "annotations": {"summary": "{{ $labels.pod }} fails {{ $value | humanize }} requests a second"},
        }
        for index in range(10)
    ]
    spec = {"groups": [{"name": f"group-{number}", "rules": alerts}]}
    return manifest("monitoring.coreos.com/v1", "PrometheusRule", team(number), f"rule-{number}", spec=spec)


def create_namespace(name: str) -> None:
    create(manifest("v1", "Namespace", "", name))


def create_teams() -> None:
    for number in range(NAMESPACES):
        create_namespace(team(number))


def grow(start: int, end: int) -> None:
    """From `start` to `end` ServiceMonitors, with a PrometheusRule of ten alerts for every five."""
    in_parallel(create, map(service_monitor, range(start, end)))
    in_parallel(create, map(rule, range(start // 5, end // 5)))


def create_unrelated_secrets() -> None:
    content = {"value": "x" * 10_000}
    in_parallel(create, (manifest("v1", "Secret", team(n), f"other-{n}", stringData=content) for n in range(2000)))


def create_unrelated_pods(namespace: str) -> None:
    spec = {"schedulerName": "nobody", "containers": [{"name": "main", "image": IMAGE}]}
    in_parallel(create, (manifest("v1", "Pod", namespace, f"other-{n}", spec=spec) for n in range(2000)))
