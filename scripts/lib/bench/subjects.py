"""The controllers under measurement. Each runs as a plain process with its own ServiceAccount and namespace."""

import itertools
import json
import os
import subprocess
import time
import urllib.request
from abc import ABC, abstractmethod
from pathlib import Path

from cluster import KUBECONFIG, STATE, Audit, Json, create, request, run, until
from inputs import create_namespace, manifest

GRPC_ADDRESS = "127.0.0.1:11090"
HTTP_URL = "http://127.0.0.1:11080"


def cpu_seconds(pid: int) -> float:
    """Reads the process's CPU clock, which is finer than the ticks in /proc."""
    return time.clock_gettime((~pid << 3) | 2)


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(f"{field}:"))


def fetch(url: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=30) as reply:
            return str(reply.read().decode())
    except OSError:
        return ""


def prometheus_image() -> str:
    images = dict(line.split("=") for line in run("scripts/testbed", "images").split())
    return images.get("prometheus", "quay.io/prometheus/prometheus:v3.5.3")


class Subject(ABC):
    account = "controller"

    def __init__(self, label: str, namespace: str) -> None:
        self.label, self.namespace = label, namespace
        self.image = prometheus_image()
        create_namespace(namespace)
        self.audit = Audit(namespace, self.account)

    def launch(self, command: list[str], ready_url: str, environment: dict[str, str]) -> None:
        config = json.loads(run("kubectl", "config", "view", "--raw", "-o", "json"))
        token = run("kubectl", "-n", self.namespace, "create", "token", self.account, "--duration", "3h")
        config["users"][0]["user"] = {"token": token.strip()}
        path = KUBECONFIG.with_name(f"{self.namespace}.kubeconfig")
        path.write_text(json.dumps(config))
        with (STATE / "log" / f"{self.namespace}.log").open("w") as log:
            environment = os.environ | environment | {"KUBECONFIG": str(path)}
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        until(lambda: fetch(ready_url), 0.2)
        while self.cores(2) > 0.05:
            pass

    def cpu(self) -> float:
        return cpu_seconds(self.process.pid)

    def cores(self, seconds: float) -> float:
        before = self.cpu()
        time.sleep(seconds)
        return (self.cpu() - before) / seconds

    def pods(self) -> list[Json]:
        """The Prometheus pods that are ready."""
        pods = request("GET", f"/api/v1/namespaces/{self.namespace}/pods")["items"]
        conditions = ((pod, c) for pod in pods for c in pod["status"].get("conditions", []))
        return [pod for pod, condition in conditions if (condition["type"], condition["status"]) == ("Ready", "True")]

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        request("DELETE", f"/api/v1/namespaces/{self.namespace}")

    @abstractmethod
    def install(self) -> None:
        """Asks for one Prometheus on a volume, which selects every monitor and rule."""

    def install_bare(self) -> None:
        """The same, with no jobs or rules of the controller's own."""
        self.install()


class Narthex(Subject):
    def __init__(self, binary: Path, namespace: str) -> None:
        super().__init__("Narthex", namespace)
        self.binary = binary
        run("kubectl", "apply", "-f", "-", stdin=run(binary, "rbac", "--namespace", namespace, "--name", self.account))
        command = [str(binary), "serve", "--namespace", namespace, "--image", f"prometheus={self.image}"]
        self.launch(command, f"{HTTP_URL}/readyz", {})

    def configure(self, *flags: str) -> None:
        run(self.binary, "configure", "--address", GRPC_ADDRESS, *flags)

    def install(self) -> None:
        self.configure()

    def install_bare(self, *flags: str) -> None:
        jobs = [f"prometheus.scrape.{job}" for job in ("prometheus", "apiServer", "kubelet", "cadvisor")]
        self.configure(*flags, *(f"--set={field}=false" for field in [*jobs, "alerting.defaultAlerts.enabled"]))


class Operator(Subject):
    runs = itertools.count()

    def __init__(self, binary: Path, reloader: Path | None, gogc: int) -> None:
        super().__init__(f"prometheus-operator, GOGC={gogc}", f"operator-{next(self.runs)}")
        for account in (self.account, "prometheus"):
            create(manifest("v1", "ServiceAccount", self.namespace, account))
            binding = [f"{self.namespace}-{account}", f"--serviceaccount={self.namespace}:{account}"]
            run("kubectl", "create", "clusterrolebinding", *binding, "--clusterrole=cluster-admin")
        image = "testbed.test/prometheus-config-reloader:v0.87.1"
        if reloader:
            link = STATE / "prometheus-config-reloader"
            link.unlink(missing_ok=True)
            link.symlink_to(reloader)
            run("scripts/testbed", "image", image, "--shell", link)
        command = [str(binary), f"--prometheus-config-reloader={image}", "--web.listen-address=127.0.0.1:11081"]
        # The default limits, 10m of CPU and 50 MiB, would slow the reloader or kill it.
        command += ["--config-reloader-cpu-limit=0", "--config-reloader-memory-limit=0"]
        self.launch(command, "http://127.0.0.1:11081/metrics", {"GOGC": str(gogc)})

    def install(self) -> None:
        claim = {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}}
        spec: Json = {
            "image": self.image,
            "version": self.image.rsplit(":", 1)[1],
            "serviceAccountName": "prometheus",
            "securityContext": {"runAsUser": 65534, "fsGroup": 65534},
            "storage": {"volumeClaimTemplate": claim},
        }
        spec |= {f"{kind}{scope}Selector": {} for kind in ("serviceMonitor", "rule") for scope in ("", "Namespace")}
        create(manifest("monitoring.coreos.com/v1", "Prometheus", self.namespace, "main", spec=spec))
