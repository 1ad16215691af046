//! Seeded inputs, and promtool's verdict on them.

use std::process::Command;

use serde_json::Value;

/// Text that YAML, regexes or replacements could take for something else.
pub const HOSTILE: [&str; 40] = [
    "a",
    "b.c",
    "on",
    "No",
    "null",
    "~",
    "1_000",
    "0x1f",
    "1e3",
    "1:30",
    "2001-01-01",
    "5m",
    ".inf",
    "<<",
    "=",
    "- ",
    "? ",
    ": ",
    " #",
    ",",
    "{",
    "]",
    "&a",
    "*a",
    "!",
    "|",
    "'",
    "\"",
    "\\",
    "$1",
    "%",
    " ",
    "\t",
    "\n---\n",
    "\r",
    "\u{7f}\u{1}",
    "\u{85}",
    "\u{2028}\u{a0}",
    "\u{feff}",
    "é😀",
];

/// A regex that lists `count` names, many of which start alike.
pub fn metric_names(count: usize) -> String {
    const WORDS: [&str; 7] = ["node", "http", "requests", "memory", "seconds", "bytes", "total"];
    let name = |number: usize| [343, 49, 7, 1].map(|place| WORDS[number / place % 7]).join("_");
    (0..count).map(name).collect::<Vec<_>>().join("|")
}

/// Groups nested `depth` deep, each with `width` alternatives that Go turns into twice as many levels.
pub fn tall_regex(depth: usize, width: usize) -> String {
    let stairs: String = (1..width).map(|length| format!("{}b|", "a".repeat(length))).collect();
    (0..depth).fold("z".into(), |inner, _| format!("({stairs}{}{inner})", "a".repeat(width)))
}

/// SplitMix64, so that a seed means the same cases everywhere.
pub struct Rng(u64);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// How many inputs a fuzz or property test tries.
pub fn cases() -> usize {
    setting("NARTHEX_FUZZ_CASES", 2000) as usize
}

impl Rng {
    pub fn seeded() -> Self {
        let seed = setting("NARTHEX_SEED", 1);
        println!("NARTHEX_SEED={seed}");
        Self(seed)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// One to `most` of `pieces`, joined.
    pub fn text(&mut self, pieces: &[&str], most: usize) -> String {
        (0..=self.below(most)).map(|_| self.pick(pieces)).collect()
    }

    /// Expands `<name>` by the grammar's rule of that name. Past `depth`, a rule's first choice is taken.
    pub fn expand(&mut self, text: &str, grammar: &[(&str, &[&str])], depth: usize) -> String {
        let found = grammar.iter().filter_map(|(name, choices)| Some((text.find(name)?, name, choices))).min();
        let Some((at, name, choices)) = found else { return text.into() };
        let choice = if depth == 0 { choices[0] } else { self.pick(choices) };
        let expanded = self.expand(choice, grammar, depth.saturating_sub(1));
        format!("{}{expanded}{}", &text[..at], self.expand(&text[at + name.len()..], grammar, depth))
    }

    /// Deletes, replaces or inserts at one place.
    pub fn mutate(&mut self, text: &str, pieces: &[&str]) -> String {
        let start = text.floor_char_boundary(self.below(text.len() + 1));
        let end = text.ceil_char_boundary(start + self.below(3));
        format!("{}{}{}", &text[..start], if self.one_in(3) { "" } else { self.pick(pieces) }, &text[end..])
    }
}

pub const CONFIG: &[&str] = &["check", "config", "--syntax-only", "--lint=none"];
pub const RULES: &[&str] = &["check", "rules", "--lint=none"];

/// Runs promtool on `files`, many at a time, and tells which it accepts.
pub fn promtool_accepts(check: &[&str], files: &[String]) -> Vec<bool> {
    let verdicts = files.chunks(2000).flat_map(|files| {
        // After loading a file, promtool also relabels its static targets. A fault there costs only that target.
        let loads = |part: &str| part.contains(" SUCCESS: ") || part.contains("FAILED: instance ");
        let verdicts: Vec<_> = promtool(check, files, &[]).split("Checking ").skip(1).map(loads).collect();
        assert_eq!(verdicts.len(), files.len(), "promtool stopped early");
        verdicts
    });
    verdicts.collect()
}

pub fn assert_promtool_accepts(check: &[&str], files: &[String]) {
    let refused = files.iter().zip(promtool_accepts(check, files)).filter(|(_, accepted)| !accepted).take(10);
    let reports: Vec<_> =
        refused.map(|(file, _)| format!("{file}\n{}", promtool(check, &[file.into()], &[]))).collect();
    assert!(reports.is_empty(), "promtool refuses what we accept:\n{}", reports.join("\n"));
}

/// The labels of the targets that `job` keeps.
pub fn promtool_targets(config: &str, job: &str) -> Vec<Value> {
    // promtool always waits for its timeout, and static discovery answers at once.
    let report = promtool(&["check", "service-discovery", "--timeout=2s"], &[config.into()], &[job]);
    let targets: Vec<Value> = serde_json::from_str(&report).expect(&report);
    targets.iter().map(|target| target["labels"].clone()).filter(|labels| labels["instance"].is_string()).collect()
}

/// What `promtool promql` prints, such as an expression in its own spelling.
pub fn promtool_promql(arguments: &[&str]) -> String {
    promtool(&[&["--experimental", "promql"], arguments].concat(), &[], &[])
}

/// Returns its standard output and error, in the order written.
fn promtool(arguments: &[&str], files: &[String], after: &[&str]) -> String {
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new("promtool");
    command.args(arguments).current_dir(&directory);
    for (index, file) in files.iter().enumerate() {
        std::fs::write(directory.path().join(format!("{index}.yaml")), file).unwrap();
        command.arg(format!("{index}.yaml"));
    }
    let path = directory.path().join("report");
    let report = std::fs::File::create(&path).unwrap();
    command.args(after).stdout(report.try_clone().unwrap()).stderr(report).status().expect("promtool must be on PATH");
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into()
}
