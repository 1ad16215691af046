//! Runs the machine against a model of Kubernetes and Prometheus, in time that passes only between events.
//!
//! `NARTHEX_SEED=7 cargo test --lib simulation::the_rules -- --nocapture` prints every event of one run.

mod checks;
mod cluster;
mod narthex;
mod objects;
mod prometheus;
mod replica;
mod scenario;
mod secrets;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;

use self::narthex::Sabotage;
use self::world::World;

const SEEDS: u64 = 1000;

fn run(seed: u64, sabotage: Option<Sabotage>, is_traced: bool) -> Result<(), String> {
    let outcome = catch_unwind(|| World::new(seed, sabotage, is_traced).run());
    outcome.unwrap_or_else(|_| Err("it panicked".into())).map_err(|why| format!("NARTHEX_SEED={seed}: {why}"))
}

fn failures(seeds: Range<u64>) -> Vec<String> {
    let threads = std::thread::available_parallelism().unwrap().get();
    let share = |thread| {
        Vec::from_iter(seeds.clone().skip(thread).step_by(threads).filter_map(|seed| run(seed, None, false).err()))
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|thread| scope.spawn(move || share(thread))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

#[test]
fn the_rules_hold_and_everything_converges() {
    let setting = |name| std::env::var(name).ok().map(|number| number.parse().unwrap());
    let failures = match setting("NARTHEX_SEED") {
        Some(seed) => Vec::from_iter(run(seed, None, true).err()),
        None => failures(0..setting("NARTHEX_SEEDS").unwrap_or(SEEDS)),
    };
    assert!(failures.is_empty(), "{} runs failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_rules_hold_in_rare_cases() {
    let cases = [
        (3741, "a token is rotated while its object is out as a suspect"),
        (4502, "memory runs out just after a trial for another crash has begun"),
        (6721, "the way back from a loop leads to a version that was never loaded"),
        (8937, "the second replica's hang is noticed after its cause was deleted"),
    ];
    for (seed, case) in cases {
        assert_eq!(run(seed, None, false), Ok(()), "{case}");
    }
}

#[test]
fn each_known_fault_is_found_when_its_fix_is_taken_out() {
    let faults = [
        (Sabotage::UnreachableIsLoaded, "rule 1"),
        (Sabotage::MarkersAreProof, "rule 1"),
        (Sabotage::NoRestarts, "rule 2"),
        (Sabotage::LoadsAreForgotten, "rule 3"),
        (Sabotage::RefusedWritesCount, "rule 3"),
    ];
    for (sabotage, rule) in faults {
        let found = (0..SEEDS).filter_map(|seed| run(seed, Some(sabotage), false).err()).find(|why| why.contains(rule));
        println!("{sabotage:?}: {}", found.unwrap_or_else(|| panic!("no run breaks {rule} with {sabotage:?}")));
    }
}
