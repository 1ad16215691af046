"""Runs one part of the benchmark inside a fresh testbed, and prints its tables."""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path

import fleet
import inputs
import measures
import whole
from cluster import run, until
from measures import Figures
from subjects import Narthex, Operator, Subject


def show(title: str, columns: dict[str, Figures], ratio: bool = False) -> None:
    """With `ratio`, the first column is also given as a share of the best of the others."""
    ratio = ratio and len(columns) > 1
    header = [title, *columns, *["Narthex / best peer"] * ratio]
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for name in dict.fromkeys(name for figures in columns.values() for name in figures):
        values = [figures.get(name) for figures in columns.values()]
        cells = ["" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values]
        if ratio:
            best = min((value for value in values[1:] if value is not None), default=0)
            cells.append(f"1/{best / values[0]:,.1f}" if values[0] and best else "")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def operators(args: argparse.Namespace, settings: list[int], reloader: Path | None) -> Iterator[Subject]:
    return (Operator(args.operator, reloader, gogc) for gogc in settings if args.operator)


def await_removal(subject: Subject) -> None:
    until(lambda: not run("kubectl", "get", "namespace", subject.namespace, "--ignore-not-found"), 1)


def control_plane(subject: Subject) -> Figures:
    figures = measures.install(subject) | measures.one_monitor(subject) | measures.at_rest(subject)
    subject.stop()
    return figures


def peer(args: argparse.Namespace) -> None:
    # Narthex installs the monitors' CRDs where the peer has not.
    Narthex(args.narthex, "setup").stop()
    inputs.grow(0, 5000)
    inputs.create_unrelated_secrets()
    columns = {"Narthex": control_plane(Narthex(args.narthex, "narthex"))}
    columns |= {subject.label: control_plane(subject) for subject in operators(args, [100, 30], None)}
    show("5,000 monitors and 10,000 rules", columns, ratio=True)


def whole_system(args: argparse.Namespace) -> None:
    def measure(subject: Subject, name: str) -> Figures:
        system = whole.System(subject)
        figures = system.measure()
        if isinstance(subject, Narthex):
            system.profile(name)
            figures |= measures.answers(subject)
        subject.stop()
        await_removal(subject)
        return figures

    Narthex(args.narthex, "setup").stop()
    whole.prepare()
    columns = {}
    for name, merges in (("default", "false"), ("merged", "true")):
        subject = Narthex(args.narthex, f"narthex-{name}")
        subject.install_bare(f"--set=monitors.mergeJobs={merges}")
        columns[f"Narthex, {name}"] = measure(subject, name)
    for operator in operators(args, [100] if args.reloader else [], args.reloader):
        operator.install_bare()
        columns[operator.label] = measure(operator, "operator")
    show(f"The whole system, with {whole.MONITORS:,} targets", columns)


def scale(args: argparse.Namespace) -> None:
    subject = Narthex(args.narthex, "many")
    show("100 MonitoringClusters", {"Narthex": measures.many_clusters(subject)})
    subject.stop()
    await_removal(subject)
    columns = {}
    for start, end, unrelated in [(0, 500, False), (500, 500, True), (500, 20_000, False)]:
        subject_namespace = f"narthex-{start}-{end}"
        inputs.grow(start, end)
        if unrelated:
            inputs.create_unrelated_secrets()
        subject = Narthex(args.narthex, subject_namespace)
        if unrelated:
            inputs.create_unrelated_pods(subject_namespace)
        figures = measures.install(subject)
        # A change takes milliseconds here, so a median of five would be mostly noise.
        figures |= measures.one_monitor(subject, quiet=2, times=25) | measures.one_edit(subject, quiet=2, times=25)
        figures |= measures.memory(subject) | measures.answers(subject)
        if end == 20_000:
            figures |= measures.burst(subject) | measures.churn(subject)
        elif not unrelated:
            show("API", {"Narthex": measures.api(subject, args.load)})
        columns[f"{end:,}{', 2,000 unrelated Secrets and pods' * unrelated}"] = figures
        subject.stop()
    show("Monitors", columns)
    subject = Narthex(args.narthex, "exporters")
    show("An exporter on 500 nodes", {"Narthex": measures.many_exporters(subject)})
    subject.stop()


def pods(args: argparse.Namespace) -> None:
    columns = {}
    for operator in operators(args, [100] if args.reloader else [], args.reloader):
        columns[operator.label] = measures.to_ready(operator) | measures.rule_live(operator)
        operator.stop()
        run("kubectl", "delete", "prometheusrules", "--all", "--all-namespaces")
        await_removal(operator)
    subject = Narthex(args.narthex, "narthex")
    empty = measures.to_ready(subject) | measures.rule_live(subject) | measures.job_live(subject)
    show("Real pods, empty cluster", {"Narthex": empty} | columns, ratio=True)

    columns = {}
    for start, end, mode, replicas in [(0, 500, "HighlyAvailable", 2), (500, 5000, "AllInOne", 1)]:
        subject.configure("--mode", mode, "--wait")
        inputs.grow(start, end)
        subject.audit.settle()
        time.sleep(10)
        figures = measures.rule_live(subject) | measures.job_live(subject) | measures.writes_with_pods(subject)
        columns[f"{end:,} monitors, replicas: {replicas}"] = figures
    show("Real pods", columns)
    subject.stop()


def prometheus(args: argparse.Namespace) -> None:
    def measure(subject: Subject) -> Figures:
        subject.install_bare()
        until(subject.pods, 1)
        subject.audit.settle()
        time.sleep(measures.INTERVAL)
        figures = measures.prometheus_cost(subject)
        subject.stop()
        await_removal(subject)
        return figures

    Narthex(args.narthex, "setup").stop()
    for start, end in [(0, 500), (500, 5000)]:
        inputs.grow(start, end)
        columns = {"Narthex": measure(Narthex(args.narthex, f"narthex-{end}"))}
        if args.reloader:
            columns |= {operator.label: measure(operator) for operator in operators(args, [100], args.reloader)}
        show(f"The Prometheus pod, with {end:,} monitors", columns)


def hub(args: argparse.Namespace) -> None:
    intake = fleet.Intake(args.narthex, args.members)
    show("The intake on one core", {"Narthex": fleet.on_one_core(intake)})
    show("The intake with 1,000 members", {"Narthex": fleet.with_many_members(intake)})
    show("A hub on a volume", {"Narthex": fleet.store(intake)})
    if thanos := os.environ.get("THANOS_BIN"):
        show("A hub on a bucket", {"Narthex": fleet.store(intake, thanos)})
    else:
        print("\nA hub on a bucket: skipped, because THANOS_BIN is not set")


def main() -> None:
    parts = {"peer": peer, "whole": whole_system, "scale": scale, "pods": pods, "prometheus": prometheus, "hub": hub}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    for option in ("narthex", "load", "members", "operator", "crds", "reloader"):
        parser.add_argument(f"--{option}", type=Path)
    args = parser.parse_args()
    if args.operator and not args.crds:
        parser.error("--operator needs --crds")
    if args.crds:
        run("kubectl", "apply", "--server-side", "-f", args.crds)
        run("kubectl", "wait", "--for", "condition=Established", "-f", args.crds)
    inputs.create_teams()
    parts[args.part](args)


if __name__ == "__main__":
    main()
