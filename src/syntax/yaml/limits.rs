//! How much a file may hold, and the words for a file that holds more.

use serde_saphyr::budget::BudgetBreach;

use super::census::Census;

pub const MAX_BYTES: usize = 32 << 20;
pub const MAX_DOCUMENTS: usize = 100_000;
pub const MAX_MAPS: usize = 500_000;
pub const MAX_EVENTS: usize = 4_000_000;
const MAX_DEPTH: usize = 48;
const MAX_YAML_VALUES: usize = 2_000_000;
/// JSON has no indentation to pay for, so the same bytes hold more.
const MAX_JSON_VALUES: usize = 3_000_000;
/// A list of one item has room for four, so it takes several times what another value does.
const MAX_JSON_LISTS: usize = 500_000;
const MAX_ALIASED_VALUES: usize = 250_000;
const MAX_ALIASES: usize = 50_000;
const MAX_MERGES: usize = 10_000;

pub fn options() -> serde_saphyr::Options {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.max_documents = MAX_DOCUMENTS;
    budget.max_nodes = MAX_YAML_VALUES;
    budget.max_events = MAX_EVENTS;
    budget.max_total_scalar_bytes = MAX_BYTES;
    budget.max_aliases = MAX_ALIASES;
    budget.max_anchors = MAX_ALIASES;
    budget.max_merge_keys = MAX_MERGES;
    budget.max_recorded_anchor_events = MAX_ALIASED_VALUES;
    budget.max_recorded_anchor_bytes = MAX_BYTES;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MAX_ALIASED_VALUES;
    options.legacy_octal_numbers = true;
    options.with_snippet = false;
    options
}

pub fn check_size(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("the file is larger than {} MiB; split it", MAX_BYTES >> 20));
    }
    Ok(())
}

pub fn check(census: &Census) -> Result<(), String> {
    if census.maps > MAX_MAPS {
        return Err(too_many(MAX_MAPS, "maps"));
    }
    if census.lists > MAX_JSON_LISTS {
        return Err(too_many(MAX_JSON_LISTS, "lists"));
    }
    if census.values > MAX_JSON_VALUES {
        return Err(too_many(MAX_JSON_VALUES, "keys and values"));
    }
    Ok(())
}

pub fn breached(breach: &BudgetBreach) -> String {
    match breach {
        BudgetBreach::Depth { .. } => too_deep(),
        BudgetBreach::Documents { .. } => too_many(MAX_DOCUMENTS, "documents"),
        BudgetBreach::Aliases { .. } | BudgetBreach::Anchors { .. } => too_many(MAX_ALIASES, "aliases or anchors"),
        BudgetBreach::MergeKeys { .. } => too_many(MAX_MERGES, "merge keys"),
        BudgetBreach::RecordedAnchorEvents { .. } => too_aliased(),
        BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => {
            format!("anchors and aliases expand to more than {} MiB of text; use fewer", MAX_BYTES >> 20)
        }
        _ => too_many(MAX_YAML_VALUES, "keys and values"),
    }
}

pub fn too_many(limit: usize, what: &str) -> String {
    format!("the file has more than {limit} {what}; split it")
}

pub fn too_deep() -> String {
    format!("lists and maps are nested more than {MAX_DEPTH} deep; flatten them")
}

pub fn too_aliased() -> String {
    format!("anchors and aliases expand to more than {MAX_ALIASED_VALUES} values; use fewer")
}
