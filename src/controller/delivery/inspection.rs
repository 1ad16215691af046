//! Reads what a replica's own metrics and stacks say of it. They answer even while a reload is stuck.

use std::time::Duration;

use super::machine::Inspection;
use crate::syntax::exposition::samples;

const STOPS_A_REMOTE_WRITE: &str = "github.com/prometheus/prometheus/storage/remote.(*QueueManager).Stop+";

pub fn read(metrics: &str) -> Inspection {
    let mut inspection = Inspection { is_querying: true, ..Inspection::default() };
    let (mut has_replayed, mut is_unready) = (false, false);
    for (name, labels, value) in samples(metrics) {
        match name {
            "prometheus_engine_queries" => inspection.is_querying = value > 0.0,
            // Thanos Ruler has no engine of its own.
            "http_client_in_flight_requests" if labels.contains(r#"client="query""#) => {
                inspection.is_querying = value > 0.0
            }
            "prometheus_tsdb_data_replay_duration_seconds" => has_replayed = value > 0.0,
            "prometheus_ready" => is_unready = value == 0.0,
            _ => {}
        }
        let Some(group) = group_of(labels) else { continue };
        let counters = inspection.groups.entry(group).or_default();
        match name {
            "prometheus_rule_evaluations_total" => counters.rules_begun = value as u64,
            "prometheus_rule_group_last_evaluation_timestamp_seconds" => counters.last_ended = (value * 1e3) as u64,
            "prometheus_rule_group_interval_seconds" => counters.interval = Duration::from_secs(value as u32 as u64),
            _ => {}
        }
    }
    Inspection { is_loading_first_config: has_replayed && is_unready, ..inspection }
}

/// No metric tells a reload that is stuck in the jobs from one that has not begun. A list of goroutines does.
pub fn with_stacks(inspection: Inspection, stacks: &str) -> Inspection {
    let functions = stacks.lines().filter_map(|line| line.strip_prefix("#\t")?.split('\t').nth(1));
    let runs = |name: &str| functions.clone().any(|function| function.starts_with(name));
    if runs(STOPS_A_REMOTE_WRITE) {
        // That ends by itself, after up to two minutes for each queue. Until then, rules stand still too.
        return Inspection::default();
    }
    Inspection { is_reloading: runs("main.reloadConfig+"), ..inspection }
}

/// The file's name, and the labels after it, which tell its groups apart.
fn group_of(labels: &str) -> Option<(String, String)> {
    let (path, group) = labels.strip_prefix("rule_group=\"")?.split_once(';')?;
    Some((path.rsplit('/').next()?.to_owned(), group.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controller::delivery::machine::Counters;

    #[test]
    fn a_groups_name_cant_pass_for_another_file() {
        let labels = r#"{rule_group="/etc/narthex/rules-a_b.yaml;x/rules-c_d.yaml;y} 9"}"#;
        let inspection = read(&format!(
            "# HELP prometheus_engine_queries 3\n\
             prometheus_engine_queries 0\n\
             prometheus_ready 0\n\
             prometheus_tsdb_data_replay_duration_seconds 0.01\n\
             prometheus_rule_evaluations_total{labels} 4\n\
             prometheus_rule_group_last_evaluation_timestamp_seconds{labels} 1.5e+09\n\
             prometheus_rule_group_interval_seconds{labels} 30\n"
        ));
        let counters = Counters { rules_begun: 4, last_ended: 1_500_000_000_000, interval: Duration::from_secs(30) };
        let groups = Vec::from_iter(inspection.groups.iter().map(|((file, _), counters)| (file.as_str(), *counters)));
        assert_eq!(groups, [("rules-a_b.yaml", counters)]);
        assert!(inspection.is_loading_first_config && !inspection.is_querying);
        assert!(read("").is_querying);
        assert!(!read("prometheus_tsdb_data_replay_duration_seconds 1\nprometheus_ready 1").is_loading_first_config);
    }

    #[test]
    fn a_reload_that_flushes_a_remote_write_is_not_stuck() {
        let inspection = read("prometheus_rule_evaluations_total{rule_group=\"/a.yaml;b\"} 4");
        let stacks = format!("#\t0x1\t{STOPS_A_REMOTE_WRITE}0x1\tq.go:1\n#\t0x2\tmain.reloadConfig+0x1\tmain.go:1\n");
        let flushing = with_stacks(inspection.clone(), &stacks);
        assert!(!flushing.is_reloading && flushing.groups.is_empty() && !inspection.groups.is_empty());
    }

    #[test]
    fn only_a_frame_of_the_reload_shows_one() {
        let shows_a_reload = |stacks| with_stacks(Inspection::default(), stacks).is_reloading;
        assert!(shows_a_reload("1 @ 0x1\n#\t0x2d\tmain.reloadConfig+0x4c5\t\tmain.go:1\n"));
        assert!(!shows_a_reload("# labels: {\"a\":\"main.reloadConfig+\"}\n#\t0x2d\tmain.main+0x1\tmain.go:1\n"));
    }
}
