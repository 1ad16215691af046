//! One serving Alertmanager pod: reloading it until it reports the expected config.

use std::time::Duration;

use http::Method;
use md5::{Digest, Md5};
use tokio::time::{Instant, timeout};

use super::refusal;
use crate::controller::Mirror;
use crate::controller::pods::{PodClient, PodError};
use crate::k8s::Result;
use crate::model::object::Object;
use crate::model::status::Problem;
const NAME: &str = crate::model::component::Component::Alertmanager.name();
const PORT: u16 = 9093;

/// The reconciler waits for a visit, so a silent pod must not take long.
const VISIT: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After this long, a replica that hasn't loaded the copy is reported, and no longer holds the next one back.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(PartialEq)]
pub enum Standing {
    Behind,
    Loaded,
    Refused(String),
    Unreachable,
}

pub struct Replica {
    pod: String,
    pub standing: Standing,
    /// The copy has changed under it, so what it loaded before says nothing about its volume.
    must_reload: bool,
    refreshed: bool,
    since: Instant,
    due: Instant,
}

/// The value of `alertmanager_config_hash`: the first six bytes of the file's MD5, little-endian.
pub fn config_hash(main_file: &[u8]) -> f64 {
    Md5::digest(main_file).iter().take(6).rev().fold(0.0, |hash, byte| hash * 256.0 + f64::from(*byte))
}

impl Replica {
    pub fn new(pod: &str) -> Self {
        let now = Instant::now();
        Self { pod: pod.into(), standing: Standing::Behind, must_reload: false, refreshed: false, since: now, due: now }
    }

    pub fn start_over(&mut self) {
        if self.standing != Standing::Unreachable {
            *self = Self { must_reload: true, ..Self::new(&self.pod) };
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.standing != Standing::Loaded && self.since.elapsed() < PATIENCE
    }

    pub fn due_in(&self) -> Option<Duration> {
        (self.standing != Standing::Loaded).then(|| self.due.saturating_duration_since(Instant::now()).max(FIRST_PAUSE))
    }

    pub async fn visit(&mut self, mirror: &Mirror, pod: &Object, hash: f64) -> Result<()> {
        if self.standing == Standing::Loaded || self.due > Instant::now() {
            return Ok(());
        }
        // A reload before the first refresh would only read the old file again.
        if self.refreshed || !self.must_reload {
            let standing = timeout(VISIT, ask(&mirror.pods, pod, hash, self.refreshed)).await;
            self.standing = standing.ok().and_then(std::result::Result::ok).unwrap_or(Standing::Unreachable);
        }
        if matches!(self.standing, Standing::Behind | Standing::Refused(_)) {
            mirror.refresh_volumes(pod).await?;
            self.refreshed = true;
        }
        self.due = Instant::now() + (self.since.elapsed() / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        Ok(())
    }

    pub fn problem(&self) -> Option<Problem> {
        let pod = &self.pod;
        Some(match &self.standing {
            Standing::Loaded => return None,
            Standing::Unreachable if !self.is_awaited() => {
                let message = format!("pod {pod} can't be reached, so it loads a new config only when it restarts");
                Problem::notice(NAME, "ConfigUnconfirmed", message)
            }
            Standing::Refused(why) if !self.is_awaited() => {
                Problem::stalled(NAME, "ConfigRefused", format!("pod {pod} can't load its config: {why}"))
            }
            _ => Problem::waiting(NAME, "LoadingConfig", "waiting for Alertmanager to load its config"),
        })
    }
}

async fn ask(pods: &PodClient, pod: &Object, hash: f64, reload: bool) -> std::result::Result<Standing, PodError> {
    if reload {
        match pods.request(Method::POST, pod, PORT, "/-/reload").await {
            Err(PodError::Failed(error)) => return Ok(Standing::Refused(refusal::describe(&error))),
            reloaded => drop(reloaded?),
        }
    }
    let page = pods.request(Method::GET, pod, PORT, "/metrics").await?;
    let page = String::from_utf8_lossy(&page);
    let gauge = |name: &str| page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok());
    let loaded = gauge("alertmanager_config_hash") == Some(hash)
        && gauge("alertmanager_config_last_reload_successful") == Some(1.0);
    Ok(if loaded { Standing::Loaded } else { Standing::Behind })
}
