//! The state of each monitor and rule object. Any replica can tell: it compiles as the controller does, starting
//! from the stored config, and then asks Prometheus.

mod recent;

use std::collections::{BTreeSet, HashMap};
use std::mem::discriminant;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub use self::recent::{LONGEST_AGE, Recent};
use super::audience::Audience;
use super::page::{Page, Paging, Search};
use super::survey::{Rule, Target};
use super::{Error, Ops, Result};
use crate::compile::layout::{Destination, rule_file_name};
use crate::k8s::pod_client::PodError;
use crate::model::clip;
use crate::model::cluster::ClusterId;
use crate::monitors::pools::Pools;
use crate::monitors::{MonitorId, MonitorKind, MonitorReport, MonitorState};
use crate::plan::alertmanager::UNLISTED;
use crate::render::Stack;
use crate::render::prometheus_config::CONFIG_DIRECTORY;

const FEW_POOLS: usize = 20;
/// Asking for one pool's targets takes about as long as a list of this many.
const OBJECTS_FOR_A_REQUEST: usize = 100;
/// The names of rule files go into one URL, of which a proxy may take only 8 KiB.
const LONGEST_FILE_LIST: usize = 6000;

/// An empty part lets everything through.
#[derive(Default)]
pub struct Filter {
    pub namespace: String,
    pub kind: Option<MonitorKind>,
    pub states: Vec<MonitorState>,
    pub only_unhealthy: bool,
    pub search: Search,
    /// Of a list that may answer in place of a new one.
    pub max_age: Duration,
}

/// What Prometheus says of one object. None is what it was not seen to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// Those that are up, and all.
    pub targets: Option<(usize, usize)>,
    pub failing_rules: Option<Vec<String>>,
    pub trouble: Option<String>,
}

pub struct Listing {
    pub page: Page<(MonitorReport, Health)>,
    /// What could not be found out.
    pub notes: Vec<String>,
    pub age: Duration,
}

struct Survey {
    page: Page<(MonitorReport, Health)>,
    notes: Vec<String>,
    began: Instant,
}

impl Ops {
    pub async fn monitors(
        self: &Arc<Self>,
        id: &ClusterId,
        filter: &Filter,
        paging: &Paging,
        audience: &Audience,
    ) -> Result<Listing> {
        let survey = match self.recent.get(id, audience, filter.max_age) {
            Some(survey) => survey,
            // The names alone tell what is on the page, so no other object is compiled or asked about.
            None if filter.states.is_empty() && !filter.only_unhealthy => {
                let Survey { page, notes, began } = self.survey_monitors(id, filter, paging, audience).await?;
                return Ok(Listing { page, notes, age: began.elapsed() });
            }
            None if filter.max_age.is_zero() => {
                Arc::new(self.survey_monitors(id, filter, &Paging::WHOLE, audience).await?)
            }
            None => self.renew_recent(id, audience, filter.max_age).await?,
        };
        let passes = |(report, health): &&(MonitorReport, Health)| {
            filter.takes(report) && (!filter.only_unhealthy || is_unhealthy(report, health))
        };
        let page = paging.cut(survey.page.items.iter().filter(passes), |(report, _)| key(&report.id));
        Ok(Listing { page: page.map(Clone::clone), notes: survey.notes.clone(), age: survey.began.elapsed() })
    }

    /// It goes on when its caller leaves, as the console does at each key that is typed into a search.
    async fn renew_recent(
        self: &Arc<Self>,
        id: &ClusterId,
        audience: &Audience,
        max_age: Duration,
    ) -> Result<Arc<Survey>> {
        let turn = self.recent.turn_to_renew(audience).await;
        if let Some(survey) = self.recent.get(id, audience, max_age) {
            return Ok(survey);
        }
        let (ops, id, audience) = (Arc::clone(self), id.clone(), audience.clone());
        let renewal = tokio::spawn(async move {
            let _turn = turn;
            let survey = Arc::new(ops.survey_monitors(&id, &Filter::default(), &Paging::WHOLE, &audience).await?);
            ops.recent.put(&id, &audience, &survey);
            Ok(survey)
        });
        renewal.await.map_err(|_| Error::Unavailable("the list was cut short. Try again".into()))?
    }

    /// The page is cut before states are known, so only a whole list may be filtered by them.
    async fn survey_monitors(
        &self,
        id: &ClusterId,
        filter: &Filter,
        paging: &Paging,
        audience: &Audience,
    ) -> Result<Survey> {
        let compiling = self.compiles.take(audience).await;
        let began = Instant::now();
        let running = self.running(id, audience).await?;
        let stack = running.stack(id, &self.mirror);
        let routed = self.routing(&stack).await?.objects;
        let mut notes = Vec::from_iter(routed.is_none().then(|| UNLISTED.to_owned()));
        let mut routed =
            HashMap::<_, _>::from_iter(routed.into_iter().flatten().map(|it| (it.report.id.clone(), it.report)));
        let has_monitors = running.spec.prometheus.enabled || !running.spec.alerting.enabled || routed.is_empty();
        let monitors = if has_monitors { self.mirror.catalog.ids() } else { Vec::new() };
        let most_pools = FEW_POOLS.max(monitors.len() / OBJECTS_FOR_A_REQUEST);
        let all = monitors.into_iter().chain(routed.keys().cloned());
        let Page { items: ids, total, next } = paging.cut(all.filter(|id| audience.sees(id) && filter.names(id)), key);

        let monitors = Vec::from_iter(ids.iter().filter(|id| !routed.contains_key(id)).cloned());
        let preview = if has_monitors { Some(self.preview(id, &running, &monitors).await?) } else { None };
        let report = |id| routed.remove(&id).or_else(|| preview.as_ref()?.report(id));
        let reports = Vec::from_iter(ids.into_iter().filter_map(report).filter(|report| filter.takes(report)));
        let pools = preview.map(|preview| preview.pools(&monitors)).unwrap_or_default();
        drop(compiling);

        let mut note = |what: &str, why: PodError| notes.push(format!("{what} are unknown: {why}"));
        let targets = self.targets_by_job(&stack, &reports, &pools, most_pools, audience).await;
        let targets = targets.map_err(|why| note("targets", why)).ok();
        let rules = self.rules_by_file(&stack, &reports, audience).await.map_err(|why| note("failing rules", why)).ok();
        let with_health = |report: MonitorReport| {
            let health = Health::of(&report, targets.as_ref(), rules.as_ref(), audience);
            (report, health)
        };
        Ok(Survey { page: Page { items: reports, total, next }.map(with_health), notes, began })
    }

    /// Up to `most_pools` are asked for one by one, which spares a large Prometheus the list of all its targets.
    async fn targets_by_job(
        &self,
        stack: &Stack<'_>,
        reports: &[MonitorReport],
        pools: &Pools,
        most_pools: usize,
        audience: &Audience,
    ) -> ByName<Target> {
        let wanted = BTreeSet::from_iter(reports.iter().flat_map(|report| &report.jobs).map(|job| Some(pools.of(job))));
        let mut by_job: HashMap<_, Vec<_>> = HashMap::new();
        for pool in if wanted.len() <= most_pools { wanted } else { [None].into() } {
            let witnesses = self.witnesses(stack, |destination| !destination.is_ruler())?;
            for target in self.targets(&witnesses, pool, pools, audience).await? {
                by_job.entry(target.scrape_pool.clone()).or_default().push(target);
            }
        }
        Ok(by_job)
    }

    async fn rules_by_file(&self, stack: &Stack<'_>, reports: &[MonitorReport], audience: &Audience) -> ByName<Rule> {
        let files = Vec::from_iter(reports.iter().filter(|report| report.rules > 0).map(|it| rule_file_path(&it.id)));
        if files.is_empty() {
            return Ok(HashMap::new());
        }
        let length: usize = files.iter().map(|file| file.len() + "&file%5B%5D=%2F%2F%2F".len()).sum();
        let named = if length <= LONGEST_FILE_LIST { &files[..] } else { &[] };
        self.rules(&self.witnesses(stack, Destination::evaluates_rules)?, named, audience).await
    }
}

fn key(id: &MonitorId) -> String {
    format!("{} {} {}", id.kind as u8, id.namespace, id.name)
}

type ByName<T> = std::result::Result<HashMap<String, Vec<T>>, PodError>;

pub(super) fn rule_file_path(monitor: &MonitorId) -> String {
    format!("{CONFIG_DIRECTORY}/{}", rule_file_name(monitor))
}

impl Filter {
    fn names(&self, id: &MonitorId) -> bool {
        (self.namespace.is_empty() || *id.namespace == self.namespace)
            && self.kind.is_none_or(|kind| kind == id.kind)
            && self.search.finds(|| id.to_string())
    }

    fn takes(&self, report: &MonitorReport) -> bool {
        let has_state = |state: &MonitorState| discriminant(state) == discriminant(&report.state);
        self.names(&report.id) && (self.states.is_empty() || self.states.iter().any(has_state))
    }
}

fn is_unhealthy(report: &MonitorReport, health: &Health) -> bool {
    let is_faulty = matches!(report.state, MonitorState::Stale | MonitorState::Rejected);
    is_faulty || !report.warnings.is_empty() || health.trouble.is_some()
}

impl Health {
    fn of(
        report: &MonitorReport,
        targets: Option<&HashMap<String, Vec<Target>>>,
        rules: Option<&HashMap<String, Vec<Rule>>>,
        audience: &Audience,
    ) -> Self {
        if let Some(by_job) = targets.filter(|_| !report.jobs.is_empty()) {
            return Self::of_targets(
                &Vec::from_iter(report.jobs.iter().filter_map(|job| by_job.get(job)).flatten()),
                audience,
            );
        }
        let Some(by_file) = rules.filter(|_| report.rules > 0) else { return Self::default() };
        match by_file.get(&rule_file_path(&report.id)) {
            Some(rules) => Self::of_rules(rules),
            None => Self { trouble: Some("its rules are not loaded yet".into()), ..Self::default() },
        }
    }

    fn of_targets(targets: &[&Target], audience: &Audience) -> Self {
        let count = |is: fn(&Target) -> bool| targets.iter().filter(|target| is(target)).count();
        let trouble = match (targets.len(), count(Target::is_down)) {
            (0, _) => Some(format!("it has no targets{}", audience.place())),
            (_, 0) => None,
            (total, down) => Some(format!("{down} of {total} targets are down")),
        };
        Self { targets: Some((count(Target::is_up), targets.len())), failing_rules: None, trouble }
    }

    fn of_rules(rules: &[Rule]) -> Self {
        let failing = Vec::from_iter(rules.iter().filter(|rule| rule.is_failing()).map(|rule| clip(&rule.name, 100)));
        let trouble = (!failing.is_empty()).then(|| format!("failing rules: {}", clip(&failing.join(", "), 300)));
        Self { targets: None, failing_rules: Some(failing), trouble }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_that_was_not_scraped_yet_is_neither_up_nor_trouble() {
        let health = |states: &[&str]| {
            let targets = Vec::from_iter(states.iter().map(|it| Target { health: (*it).into(), ..Target::default() }));
            let Health { targets, trouble, .. } = Health::of_targets(&Vec::from_iter(&targets), &Audience::Platform);
            (targets.unwrap(), trouble.unwrap_or_default())
        };
        assert_eq!(health(&["up", "unknown"]), ((1, 2), String::new()));
        assert_eq!(health(&["up", "down"]), ((1, 2), "1 of 2 targets are down".into()));
        assert_eq!(health(&[]), ((0, 0), "it has no targets".into()));
    }
}
