//! What people ask of a running cluster: targets, series, queries, alerts and silences. Nothing of it is kept.

pub mod alerts;
pub mod query;
pub mod series;
pub mod silences;
pub mod targets;

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::audience::{Audience, FOR_THE_PLATFORM};
use super::page::Page;
use super::running::Running;
use super::{Error, Ops, Result};
use crate::compile::layout::Destination;
use crate::fault::Faults;
use crate::k8s::pod_client::Question;
use crate::mirror::store::Live;
use crate::model::cluster::ClusterId;
use crate::model::component::Component;
use crate::model::{StringMap, clip, kinds};
use crate::monitors::routing::matchers::{self, Matcher};
use crate::render::Stack;
use crate::syntax::regex;

/// Replies that are held whole at one time, for one call.
const PODS_AT_ONCE: usize = 2;
const MOST_MATCHERS: usize = 32;
const LONGEST_MATCHERS: usize = 16 << 10;

/// A page of a list that several pods gave.
pub struct Found<T> {
    pub page: Page<T>,
    pub gaps: Gaps,
}

#[derive(Default)]
pub struct Gaps {
    pub notes: Vec<String>,
    /// No replica of some shard answered.
    pub is_partial: bool,
}

impl Ops {
    async fn running_with(&self, component: Component, id: &ClusterId, audience: &Audience) -> Result<Running> {
        let running = self.running(id, audience).await?;
        if component.runs(&running.spec) {
            return Ok(running);
        }
        let (program, section) = match component {
            Component::Alertmanager => ("Alertmanager of its own", "alerting"),
            _ => ("Prometheus", "prometheus"),
        };
        Err(Error::Precondition(format!("cluster {id} runs no {program}. Set {section}.enabled")))
    }

    /// By name, so that the same replica answers each time.
    fn serving_pods(&self, id: &ClusterId, component: Component) -> Vec<Arc<Live>> {
        let mut pods = self.mirror.store.list(kinds::POD, id);
        pods.retain(|pod| pod.component() == component.name() && pod.is_serving());
        pods
    }

    /// The error is a sentence that names the pod.
    async fn read_from<T: DeserializeOwned>(
        &self,
        pod: &Live,
        port: u16,
        path: &str,
    ) -> std::result::Result<T, String> {
        let failed = |why: String| format!("pod {} can't be asked: {}", pod.name(), clip(&why, 300));
        let reply = self.mirror.pods.relay(pod, port, &Question::get(path)).await;
        let reply = reply.map_err(|why| failed(why.to_string()))?;
        if !reply.status().is_success() {
            return Err(failed(format!("it answers {}", reply.status())));
        }
        let read = tokio::task::block_in_place(|| serde_json::from_slice(reply.body()));
        read.map_err(|_| failed("its reply can't be read".into()))
    }

    /// Asks every ready replica of each destination that is `wanted`. It fails only if none answers.
    async fn ask_replicas<T, F: Future<Output = std::result::Result<T, String>>>(
        &self,
        stack: &Stack<'_>,
        audience: &Audience,
        wanted: fn(&Destination) -> bool,
        ask: impl Fn(Arc<Live>, u16) -> F,
        mut take: impl FnMut(&Destination, T),
    ) -> Result<Gaps> {
        let _turn = self.surveys.take(audience).await;
        let (mut gaps, mut has_any) = (Gaps::default(), false);
        for destination in Destination::all(stack.spec).into_iter().filter(wanted) {
            let set = destination.stateful_set(stack.id);
            let pods = self.mirror.store.serving_pods_of(stack.id, &set);
            gaps.notes.extend(pods.is_empty().then(|| format!("{set} has no ready pod")));
            let questions = Vec::from_iter(pods.into_iter().map(|pod| ask(pod, destination.port())));
            let (mut answers, mut has_answered) = (futures::stream::iter(questions).buffered(PODS_AT_ONCE), false);
            while let Some(answer) = answers.next().await {
                has_answered |= answer.is_ok();
                answer.map_or_else(|why| gaps.notes.push(why), |answer| take(&destination, answer));
            }
            gaps.is_partial |= !has_answered;
            has_any |= has_answered;
        }
        if audience.team().is_some() && !gaps.notes.is_empty() {
            gaps.notes = vec![format!("not every Prometheus can be asked; {FOR_THE_PLATFORM}")];
        }
        if has_any { Ok(gaps) } else { Err(Error::Unavailable(gaps.notes.join("; "))) }
    }
}

fn read_matchers(texts: &[String]) -> std::result::Result<Vec<Matcher>, Faults> {
    let too_many = || {
        let kib = LONGEST_MATCHERS >> 10;
        Faults::one("matchers", format!("takes at most {MOST_MATCHERS}, of {kib} KiB in all"))
    };
    if texts.len() > MOST_MATCHERS || texts.iter().map(String::len).sum::<usize>() > LONGEST_MATCHERS {
        return Err(too_many());
    }
    let (mut all, mut faults) = (Vec::new(), Faults::default());
    for (index, text) in texts.iter().enumerate() {
        let path = format!("matchers[{index}]");
        let is_whole = |found: &Vec<Matcher>| !found.is_empty() && found.iter().all(|it| !it.name.is_empty());
        let shape = || "must be NAME=VALUE, or have !=, =~ or !~. Quote a value that has a comma".to_owned();
        let found = faults.check(&path, matchers::parse(text).filter(is_whole).ok_or_else(shape)).unwrap_or_default();
        for matcher in found.iter().filter(|matcher| matcher.is_regex()) {
            faults.check(&path, regex::check(&matcher.value));
        }
        all.extend(found);
    }
    if all.len() > MOST_MATCHERS { Err(too_many()) } else { faults.or(all) }
}

/// An empty text is `now`.
fn read_time(text: &str, now: Timestamp) -> std::result::Result<Timestamp, String> {
    let example = |_| "must be a time with its zone, such as 2026-01-31T08:00:00Z".to_owned();
    if text.is_empty() { Ok(now) } else { text.parse().map_err(example) }
}

fn one_of(field: &str, given: &str, choices: &[&str]) -> std::result::Result<(), Faults> {
    if given.is_empty() || choices.contains(&given) {
        return Ok(());
    }
    Err(Faults::one(field, format!("must be one of {}", choices.join(", "))))
}

/// In whole seconds. Empty for Go's zero time, which means never.
fn shown_time(text: &str) -> String {
    let time = text.parse::<Timestamp>().ok().filter(|time| time.as_second() > 0);
    time.map(|time| format!("{time:.0}")).unwrap_or_default()
}

fn searchable(labels: &StringMap) -> String {
    labels.iter().map(|(name, value)| format!("{name}={value} ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bad_matcher_is_named() {
        let read = |texts: &[&str]| read_matchers(&Vec::from_iter(texts.iter().map(|text| (*text).to_owned())));
        assert_eq!(read(&["a=b", r#"{c=~"d|e", f!=""}"#]).unwrap().len(), 3);
        let faults = read(&["a=b", "Watchdog", "a=~(", "=b", ""]).unwrap_err();
        let paths = Vec::from_iter(faults.iter().map(|fault| &fault.path));
        assert_eq!(paths, ["matchers[1]", "matchers[2]", "matchers[3]", "matchers[4]"]);
        assert!(read(&[&"a=b,".repeat(33)]).is_err());
    }

    #[test]
    fn never_is_no_time() {
        assert_eq!(shown_time("0001-01-01T00:00:00Z"), "");
        assert_eq!(shown_time("2026-01-31T09:00:00.25+01:00"), "2026-01-31T08:00:00Z");
    }
}
