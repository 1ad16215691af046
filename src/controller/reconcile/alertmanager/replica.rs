//! One serving Alertmanager pod: reloading it until it reports the expected config.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::controller::status::refusal;
use crate::controller::write::Writer;
use crate::k8s;
use crate::k8s::pod_client::{PodClient, PodError};
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::render::alertmanager::copy::has_loaded;

const NAME: &str = Component::Alertmanager.name();
/// The reconciler waits for a visit, so a silent pod must not take long.
const VISIT: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After this long, a replica that hasn't loaded the copy is reported, and no longer holds the next one back.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Standing {
    Behind,
    Loaded,
    Refused(String),
    Unreachable,
}

pub struct TrialPod {
    name: String,
    standing: Standing,
    /// The copy has changed under it, so what it loaded before says nothing about its volume.
    must_reload: bool,
    refreshed: bool,
    since: Instant,
    due: Instant,
}

impl TrialPod {
    pub fn new(name: &str, now: Instant) -> Self {
        Self {
            name: name.into(),
            standing: Standing::Behind,
            must_reload: false,
            refreshed: false,
            since: now,
            due: now,
        }
    }

    pub fn standing(&self) -> &Standing {
        &self.standing
    }

    pub fn start_over(&mut self, now: Instant) {
        if self.standing != Standing::Unreachable {
            *self = Self { must_reload: true, ..Self::new(&self.name, now) };
        }
    }

    pub fn is_awaited(&self, now: Instant) -> bool {
        self.standing != Standing::Loaded && now - self.since < PATIENCE
    }

    pub fn due_in(&self, now: Instant) -> Option<Duration> {
        (self.standing != Standing::Loaded).then(|| self.due.saturating_duration_since(now).max(FIRST_PAUSE))
    }

    pub async fn visit(&mut self, writer: &Writer, pod: &Object, hash: f64) -> k8s::Result<()> {
        if self.standing == Standing::Loaded || self.due > Instant::now() {
            return Ok(());
        }
        // A reload before the first refresh would only read the old file again.
        if self.refreshed || !self.must_reload {
            self.standing = match timeout(VISIT, ask(&writer.mirror.pods, pod, hash, self.refreshed)).await {
                Ok(Ok(standing)) => standing,
                Ok(Err(_)) | Err(_) => Standing::Unreachable,
            };
        }
        if matches!(self.standing, Standing::Behind | Standing::Refused(_)) {
            writer.refresh_volumes(pod).await?;
            self.refreshed = true;
        }
        self.due = Instant::now() + (self.since.elapsed() / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        Ok(())
    }

    pub fn problem(&self, now: Instant) -> Option<Problem> {
        let pod = &self.name;
        match &self.standing {
            Standing::Loaded => None,
            Standing::Unreachable if !self.is_awaited(now) => {
                let message = format!("pod {pod} can't be reached, so it loads a new config only when it restarts");
                Some(Problem::notice(NAME, "ConfigUnconfirmed", message))
            }
            Standing::Refused(why) if !self.is_awaited(now) => {
                Some(Problem::stalled(NAME, "ConfigRefused", format!("pod {pod} can't load its config: {why}")))
            }
            _ => Some(Problem::waiting(NAME, "LoadingConfig", "waiting for Alertmanager to load its config")),
        }
    }
}

async fn ask(pods: &PodClient, pod: &Object, hash: f64, reload: bool) -> Result<Standing, PodError> {
    if reload {
        match pods.reload(pod, pod.alertmanager_port()).await {
            Err(PodError::Failed(error)) => return Ok(Standing::Refused(refusal::describe(&error))),
            reloaded => reloaded?,
        }
    }
    let metrics = pods.get(pod, pod.alertmanager_port(), "/metrics").await?;
    Ok(if has_loaded(&String::from_utf8_lossy(&metrics), hash) { Standing::Loaded } else { Standing::Behind })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_is_blamed_only_after_it_has_had_time() {
        let start = Instant::now();
        let reasons = |standing| {
            let replica = TrialPod { standing, ..TrialPod::new("pod", start) };
            [start, start + PATIENCE].map(|now| replica.problem(now).map_or("", |problem| problem.reason))
        };
        assert_eq!(reasons(Standing::Loaded), ["", ""]);
        assert_eq!(reasons(Standing::Unreachable), ["LoadingConfig", "ConfigUnconfirmed"]);
        assert_eq!(reasons(Standing::Refused("why".into())), ["LoadingConfig", "ConfigRefused"]);
    }
}
