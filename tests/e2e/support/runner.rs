//! Lists, skips and schedules the tests.

use std::fs::File;
use std::panic::catch_unwind;
use std::process::ExitCode;
use std::{env, thread};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::{kube, report, testbed};

const SIDE_BY_SIDE: usize = 3;

/// Declares a module's `TESTS`: function names, each with optional markers after a colon, joined by `+`.
macro_rules! tests {
    ($($test:ident $(: $first:ident $(+ $more:ident)*)?),* $(,)?) => {
        pub const TESTS: &[$crate::support::Test] = &[$($crate::support::Test {
            path: concat!(module_path!(), "::", stringify!($test)),
            body: $test,
            markers: &[$($crate::support::Marker::$first $(, $crate::support::Marker::$more)*)?],
        }),*];
    };
}
pub(crate) use tests;

#[allow(non_camel_case_types)]
#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    /// Runs alone, because it disturbs the whole cluster.
    exclusive,
    /// Runs without a testbed too.
    offline,
    thanos,
    kube_prometheus,
    /// Needs the last release. A test that starts its server is `exclusive` too, because that installs its own CRDs.
    previous,
    slow,
}

/// The variable without which a test with each marker is reported as ignored.
const SWITCHES: [(Marker, &str); 4] = [
    (Marker::thanos, "THANOS_BIN"),
    (Marker::kube_prometheus, "KUBE_PROMETHEUS_DIR"),
    (Marker::previous, "PREVIOUS_BIN"),
    (Marker::slow, "E2E_SLOW"),
];

pub struct Test {
    pub path: &'static str,
    pub body: fn(),
    pub markers: &'static [Marker],
}

impl Test {
    fn name(&self) -> &'static str {
        self.path.trim_start_matches("e2e::")
    }

    fn is(&self, marker: Marker) -> bool {
        self.markers.contains(&marker)
    }

    fn missing_prerequisite(&self) -> Option<String> {
        if !self.is(Marker::offline) && testbed::state().is_none() {
            return Some("needs a testbed: run scripts/test or scripts/e2e".into());
        }
        let unset = SWITCHES.iter().find(|(marker, name)| self.is(*marker) && testbed::setting(name).is_none());
        unset.map(|(_, name)| format!("{name} is not set"))
    }

    fn run(&'static self) -> Result<Completion, Failed> {
        if let Some(reason) = self.missing_prerequisite() {
            return Ok(Completion::ignored_with(reason));
        }
        let _turn = (!self.is(Marker::offline)).then(|| take_turn(self.is(Marker::exclusive)));
        // The thread's name shows in panics, and names the test's namespace.
        let thread = thread::Builder::new().name(self.name().to_owned());
        let outcome = thread.spawn(|| catch_unwind(self.body).map_err(|panic| report::failure(&*panic)));
        outcome.unwrap().join().unwrap()?;
        Ok(Completion::Completed)
    }
}

/// File locks make `exclusive` hold also against other test processes on the same testbed.
fn take_turn(exclusive: bool) -> File {
    let open = |name| File::create(testbed::state().unwrap().join(name)).unwrap();
    // Waiting inside the turnstile keeps newcomers from starving an exclusive test.
    let turnstile = open("e2e-turnstile.lock");
    turnstile.lock().unwrap();
    let turn = open("e2e.lock");
    if exclusive { turn.lock() } else { turn.lock_shared() }.unwrap();
    turn
}

pub fn run(modules: &[&'static [Test]]) -> ExitCode {
    // libtest-mimic takes one filter, so several leading ones are applied here.
    let mut words: Vec<String> = env::args().collect();
    let leading = words[1..].iter().take_while(|word| !word.starts_with('-')).count();
    let filters: Vec<String> = if leading > 1 { words.drain(1..=leading).collect() } else { Vec::new() };
    let mut arguments = Arguments::from_iter(words);
    arguments.test_threads.get_or_insert(SIDE_BY_SIDE);

    let mut tests: Vec<&Test> = modules.iter().copied().flatten().collect();
    tests.retain(|test| filters.is_empty() || filters.iter().any(|filter| test.name().contains(filter)));
    tests.sort_by_key(|test| test.is(Marker::exclusive));
    let trials = tests.into_iter().map(|test| Trial::ignorable_test(test.name(), || test.run())).collect();

    let conclusion = libtest_mimic::run(&arguments, trials);
    kube::disconnect();
    conclusion.exit_code()
}
