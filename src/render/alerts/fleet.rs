//! The alerts of a hub about its members, from the intake's metrics.

use super::alert::{Alert, WARNING};

pub const FLEET: &[Alert] = &[
    Alert {
        name: "MemberSilent",
        pending: "5m",
        // A restored cluster that has stopped sending stays in Conflict.
        expr: r#"max by (member, state) (narthex_intake_member_state{state=~"Silent|Conflict"}) == 1"#,
        summary: "Member {{ $labels.member }} has the state {{ $labels.state }}.",
        action: "Run narthex members with its name, which has the cause.",
        ..WARNING
    },
    Alert {
        name: "MemberWritesRefused",
        pending: "10m",
        // Anyone can send a wrong key, and the other two are what the hub's administrator has asked for.
        expr: r#"sum by (member, reason) (increase(narthex_intake_refusals_total{reason!~"WrongKey|Suspended|GateClosed"}[5m])) > 0"#,
        summary: "Writes of member {{ $labels.member }} are refused as {{ $labels.reason }}.",
        action: "Run narthex members with its name, which has the cause.",
        ..WARNING
    },
    Alert {
        name: "IntakeDown",
        severity: "critical",
        pending: "5m",
        // Without the intake, the two above have no series.
        expr: r#"absent(up{job="narthex-intake"} == 1)"#,
        summary: "The intake doesn't run, so no member's samples arrive.",
        action: "Run kubectl describe on the pods of its Deployment. Members keep their samples for about two hours.",
        ..WARNING
    },
];
