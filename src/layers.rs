//! Holds the source to the import rules in docs/architecture.md. Test code is free of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const FOLDERS: [&str; 14] = [
    "api",
    "cli",
    "compile",
    "controller",
    "import",
    "k8s",
    "mirror",
    "model",
    "monitors",
    "ops",
    "plan",
    "render",
    "syntax",
    "validate",
];

/// The modules in `from`, with all below them but for `except`, import nothing in `never` that is outside `from`.
struct Rule {
    from: &'static [&'static str],
    never: &'static [&'static str],
    except: &'static [&'static str],
    never_words: &'static [&'static str],
}

const NONE: Rule = Rule { from: &[], never: &[], except: &[], never_words: &[] };
const RENDER_BASE: &[&str] = &["render::stack", "render::pod", "render::objects"];

const RULES: [Rule; 8] = [
    Rule { from: &["ops", "api", "cli"], never: &["controller"], except: &["cli::serve"], ..NONE },
    Rule {
        from: &["mirror", "plan", "compile"],
        never: &["controller", "ops"],
        never_words: &["Kube", "kube"],
        ..NONE
    },
    Rule { from: &["plan"], never: &["compile"], ..NONE },
    Rule { from: &["compile"], never: &["plan"], ..NONE },
    Rule { from: &["controller::delivery"], never: &["controller::reconcile", "controller::status"], ..NONE },
    Rule { from: &["controller::write"], never: &["controller"], ..NONE },
    Rule {
        from: &["syntax", "model", "monitors", "render", "validate", "import"],
        never: &["k8s", "mirror", "plan", "compile", "controller", "ops", "api", "cli"],
        never_words: &["kube", "tokio", "Instant", "SystemTime", "now("],
        ..NONE
    },
    Rule { from: RENDER_BASE, never: &["render"], ..NONE },
];

struct Module {
    /// Such as `controller::write`.
    path: String,
    /// Without comments, strings and tests.
    code: String,
}

#[test]
fn the_top_level_folders_are_fixed() {
    let mut folders: Vec<_> = fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    assert_eq!(folders, FOLDERS.map(|name| Path::new("src").join(name)));
}

#[test]
fn no_module_imports_what_it_may_not() {
    let modules = modules();
    for from in RULES.iter().flat_map(|rule| rule.from) {
        assert!(modules.iter().any(|module| module.path == *from), "a rule names {from}, which is gone");
    }
    assert_eq!(Vec::from_iter(modules.iter().flat_map(breaches)), [""; 0]);
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    assert_eq!(in_circles(&modules()), [""; 0]);
}

#[test]
fn a_breach_is_found_however_it_is_written() {
    let count = |path: &str, text: &str| breaches(&Module::new(path, text)).len();
    assert_eq!(count("ops::status", "use crate::{model::kinds, controller::{self, lease}};"), 2);
    assert_eq!(count("controller::delivery::task", "fn f() { json!(super::super::status::f()); }"), 1);
    assert_eq!(count("controller::write::apply", "use super::Writer; use crate::controller::adapter;"), 1);
    assert_eq!(count("render::pod", "use super::stack::Stack; use super::Inputs;"), 1);
    assert_eq!(count("plan::make", "use crate::k8s; fn f(client: k8s::Kube) {}"), 1);
    assert_eq!(count("model::spec", "fn f() { Timestamp::now() }"), 1);
    assert_eq!(count("cli::serve", "use crate::controller;"), 0);
    assert_eq!(count("model::spec", "// tokio\nconst A: &str = \"kube\";\n#[cfg(test)]\nmod tests {\nuse tokio;"), 0);

    let circle = [("a::x", "use crate::b::y;"), ("b::y", "use crate::c;"), ("c", "use crate::a::z::Z;"), ("a::z", "")];
    assert_eq!(in_circles(&circle.map(|(path, text)| Module::new(path, text))), ["a", "b", "c"]);
}

fn breaches(module: &Module) -> Vec<String> {
    let mut breaches = Vec::new();
    let is_bound = |rule: &&Rule| is_in(&module.path, rule.from) && !is_in(&module.path, rule.except);
    for rule in RULES.iter().filter(is_bound) {
        let imports = module.imports().into_iter().filter(|path| is_in(path, rule.never) && !is_in(path, rule.from));
        let words = rule.never_words.iter().filter(|word| module.has_word(word)).map(ToString::to_string);
        breaches.extend(imports.chain(words).map(|name| format!("{} uses {name}", module.path)));
    }
    breaches
}

fn is_in(path: &str, modules: &[&str]) -> bool {
    modules.iter().any(|module| path == *module || path.starts_with(&format!("{module}::")))
}

/// The modules that lead back to themselves through their siblings, at any depth of the tree.
fn in_circles(modules: &[Module]) -> Vec<String> {
    let mut edges: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for module in modules {
        for (from, to) in module.imports().iter().filter_map(|import| siblings(&module.path, import)) {
            edges.entry(from).or_default().insert(to);
        }
    }
    let leads_back = |start: &&String| {
        let mut reached = BTreeSet::new();
        let mut frontier = vec![*start];
        while let Some(module) = frontier.pop() {
            frontier.extend(edges.get(module).into_iter().flatten().filter(|next| reached.insert(*next)));
        }
        reached.contains(start)
    };
    edges.keys().filter(leads_back).cloned().collect()
}

/// Two paths, each up to the first name in which they differ. None when one contains the other.
fn siblings(one: &str, other: &str) -> Option<(String, String)> {
    let (one, other): (Vec<_>, Vec<_>) = (one.split("::").collect(), other.split("::").collect());
    let fork = one.iter().zip(&other).position(|(a, b)| a != b)?;
    Some((one[..=fork].join("::"), other[..=fork].join("::")))
}

fn modules() -> Vec<Module> {
    let mut modules = Vec::new();
    let mut paths = Vec::from(FOLDERS.map(|name| Path::new("src").join(name)));
    while let Some(path) = paths.pop() {
        if ["tests", "testing", "properties"].iter().any(|name| path.file_stem().unwrap() == *name) {
            continue;
        }
        if path.is_dir() {
            paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if let Some(name) = path.to_str().unwrap().strip_suffix(".rs") {
            let name = name.trim_start_matches("src/").trim_end_matches("/mod").replace('/', "::");
            modules.push(Module::new(&name, &fs::read_to_string(&path).unwrap()));
        }
    }
    modules
}

impl Module {
    fn new(path: &str, text: &str) -> Self {
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let text = regex::Regex::new(r##"r#".*?"#"##).unwrap().replace_all(text, "");
        let outside_strings = |line: &str| line.split('"').step_by(2).collect::<String>();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//")).map(outside_strings);
        Self { path: path.into(), code: lines.collect::<Vec<_>>().join("\n") }
    }

    fn has_word(&self, word: &str) -> bool {
        let ends_there = |end: usize| word.ends_with('(') || !self.code[end..].starts_with(is_in_word);
        self.word_starts(word).any(|start| ends_there(start + word.len()))
    }

    fn word_starts(&self, text: &str) -> impl Iterator<Item = usize> {
        self.code.match_indices(text).map(|(start, _)| start).filter(|start| !self.code[..*start].ends_with(is_in_word))
    }

    /// Every path that starts with `crate` or `super`, in a `use` or anywhere else, from the crate's root.
    fn imports(&self) -> Vec<String> {
        let mut imports = Vec::new();
        for start in self.word_starts("crate::").chain(self.word_starts("super::")) {
            if !self.code[..start].ends_with("::") {
                read_paths(&self.code[start..], self.path.split("::").collect(), &mut imports);
            }
        }
        imports
    }
}

/// Reads one path, which may fork in braces, and returns the text after it.
fn read_paths<'a>(mut text: &'a str, mut path: Vec<&'a str>, paths: &mut Vec<String>) -> &'a str {
    loop {
        if let Some(mut group) = text.strip_prefix('{') {
            while !group.trim_start().starts_with('}') {
                let rest = read_paths(group.trim_start(), path.clone(), paths);
                group = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
            }
            return &group.trim_start()[1..];
        }
        let (name, rest) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
        match name {
            "crate" => path.clear(),
            "super" => path.truncate(path.len() - 1),
            "self" | "" => {}
            name => path.push(name),
        }
        let Some(rest) = rest.strip_prefix("::") else {
            paths.push(path.join("::"));
            return rest;
        };
        text = rest;
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
