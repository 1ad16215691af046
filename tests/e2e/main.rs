//! End-to-end tests: the built binary against a real API server and real pods. See `support` for how to write one.

// Clippy sees no `#[test]` here, yet all of this is test code.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod fixtures;
mod support;

mod environment;
mod lifecycle;

fn main() -> std::process::ExitCode {
    support::run(&[
        // One line for each module above.
        environment::TESTS,
        lifecycle::TESTS,
    ])
}
