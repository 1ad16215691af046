//! End-to-end tests: the built binary against a real API server and real pods. See `support` for how to write one.

// Clippy sees no `#[test]` here, yet all of this is test code.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod certificates;
mod fixtures;
mod support;

mod alerting;
mod autoscalers;
mod backup;
mod chart;
mod check;
mod configuration;
mod console;
mod crds;
mod daily;
mod delivery;
mod demo;
mod docs;
mod environment;
mod exporters;
mod faults;
mod fleet;
mod grafana;
mod health;
mod isolation;
mod kubernetes;
mod lifecycle;
mod links;
mod merging;
mod migration;
mod monitors;
mod object_storage;
mod released;
mod remote_write;
mod repair;
mod revisions;
mod safe_changes;
mod serving;
mod settings;
mod shards;
mod targets;
mod teams;
mod upgrade;
mod warnings;
mod workloads;

fn main() -> std::process::ExitCode {
    support::run(&[
        // One line for each module above.
        environment::TESTS,
        console::TESTS,
        delivery::TESTS,
        faults::TESTS,
        fleet::TESTS,
        kubernetes::TESTS,
        migration::TESTS,
        chart::TESTS,
        serving::TESTS,
        check::TESTS,
        exporters::TESTS,
        autoscalers::TESTS,
        isolation::TESTS,
        teams::TESTS,
        monitors::TESTS,
        merging::TESTS,
        docs::TESTS,
        daily::TESTS,
        health::TESTS,
        remote_write::TESTS,
        targets::TESTS,
        warnings::TESTS,
        revisions::TESTS,
        safe_changes::TESTS,
        repair::TESTS,
        configuration::TESTS,
        lifecycle::TESTS,
        workloads::TESTS,
        settings::TESTS,
        links::TESTS,
        backup::TESTS,
        alerting::TESTS,
        grafana::TESTS,
        object_storage::TESTS,
        shards::TESTS,
        released::TESTS,
        upgrade::TESTS,
        crds::TESTS,
        demo::TESTS,
    ])
}
