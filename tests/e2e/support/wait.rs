//! Polling.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::testbed;

const INTERVAL: Duration = Duration::from_millis(200);

/// The result of one poll: a value, or what was seen instead.
pub trait Attempt {
    type Value;
    fn outcome(self) -> Result<Self::Value, String>;
}

impl Attempt for bool {
    type Value = ();
    fn outcome(self) -> Result<(), String> {
        if self { Ok(()) } else { Err("false".into()) }
    }
}

impl<T> Attempt for Option<T> {
    type Value = T;
    fn outcome(self) -> Result<T, String> {
        self.ok_or_else(|| "nothing".into())
    }
}

impl<T, E: ToString> Attempt for Result<T, E> {
    type Value = T;
    fn outcome(self) -> Result<T, String> {
        self.map_err(|seen| seen.to_string())
    }
}

/// Long enough for a busy machine: a wait that runs out means a fault, not slowness.
pub fn patience() -> Duration {
    let seconds = testbed::setting("E2E_PATIENCE").map(|text| text.parse().expect("E2E_PATIENCE is in whole seconds"));
    Duration::from_secs(seconds.unwrap_or(180))
}

/// Polls until `attempt` gives `true`, `Some` or `Ok`. A failure shows the last `Err`.
#[track_caller]
pub fn eventually<A: Attempt>(what: &str, mut attempt: impl FnMut() -> A) -> A::Value {
    let deadline = Instant::now() + patience();
    loop {
        match attempt().outcome() {
            Ok(value) => return value,
            Err(seen) if Instant::now() > deadline => panic!("gave up waiting for {what}; last saw: {seen}"),
            Err(_) => sleep(INTERVAL),
        }
    }
}

#[track_caller]
pub fn eventually_eq<T: PartialEq<E> + Debug, E: Debug>(what: &str, expected: E, mut read: impl FnMut() -> T) {
    eventually(&format!("{what} to be {expected:?}"), || match read() {
        seen if seen == expected => Ok(()),
        seen => Err(format!("{seen:?}")),
    });
}

/// Polls for `seconds`, and fails as soon as `attempt` gives `false`, `None` or `Err`.
#[track_caller]
pub fn consistently<A: Attempt>(what: &str, seconds: u64, mut attempt: impl FnMut() -> A) {
    let end = Instant::now() + Duration::from_secs(seconds);
    loop {
        let last = Instant::now() > end;
        if let Err(seen) = attempt().outcome() {
            panic!("expected {what} throughout, but saw: {seen}");
        }
        if last {
            return;
        }
        sleep(INTERVAL);
    }
}

pub fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}
