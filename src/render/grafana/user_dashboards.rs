//! Packs users' dashboards into the ConfigMaps that Grafana mounts, a fixed list for each folder.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::own_dashboards;
use crate::model::{Data, StringMap, short_hash};
use crate::syntax::text;

pub const LABEL: &str = "grafana_dashboard";
const CARRIERS: usize = 16;
const CARRIERS_OF_FOLDER: usize = 4;
const MOST_FOLDERS: usize = 32;
const MOST_BYTES: usize = 32 << 20;
const CARRIER_BYTES: usize = 1 << 20;
const LONGEST_KEY: usize = 253;

#[derive(Deserialize)]
struct Dashboard {
    uid: Option<String>,
}

/// By the folder's name, the files of each ConfigMap that carries them. The one without a name is always there.
#[derive(Clone)]
pub struct Folders(pub BTreeMap<String, Vec<StringMap>>);

impl Default for Folders {
    fn default() -> Self {
        Self([(String::new(), vec![StringMap::new(); CARRIERS])].into())
    }
}

/// What tells a folder's objects and directory from the others'.
pub fn folder_id(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("-{}", short_hash(folder, 10)) }
}

pub struct Packer {
    pub folders: Folders,
    /// Says of each file that was left out which it is, and why.
    pub skipped: Vec<String>,
    /// The origin of each uid. Grafana stops saving dashboards when two share one.
    uids: BTreeMap<String, String>,
    bytes: usize,
}

impl Default for Packer {
    fn default() -> Self {
        let uids = own_dashboards::uids().map(|uid| (uid.to_owned(), "one of Narthex's own dashboards".to_owned()));
        Self { folders: Folders::default(), skipped: Vec::new(), uids: uids.collect(), bytes: 0 }
    }
}

impl Packer {
    /// A ConfigMap of another namespace is named `NAMESPACE/NAME`.
    pub fn add(&mut self, config_map: &str, folder: &str, data: &Data) {
        for (key, content) in data {
            let origin = format!("key {key} of ConfigMap {config_map}");
            if let Err(why) = self.place(&format!("{config_map}/{key}"), folder, content, &origin) {
                self.skipped.push(format!("{origin} is left out: {why}"));
            }
        }
    }

    fn place(&mut self, path: &str, folder: &str, content: &[u8], origin: &str) -> Result<(), String> {
        if !path.ends_with(".json") {
            return Err("its name must end in .json".into());
        }
        let text = text::decode(content).ok().filter(|text| text.trim_start().starts_with('{'));
        let parsed = text.and_then(|text| Some((serde_json::from_str::<Dashboard>(&text).ok()?, text)));
        let (dashboard, text) = parsed.ok_or("it is not a dashboard in JSON")?;
        let uid = dashboard.uid.filter(|uid| !uid.is_empty());
        if let Some(other) = uid.as_ref().and_then(|uid| self.uids.get(uid)) {
            // As when a dashboard moves to another ConfigMap, and is in both for a while.
            let mut placed = self.folders.0.get(folder).into_iter().flatten().flat_map(StringMap::values);
            return if placed.any(|placed| *placed == text) {
                Ok(())
            } else {
                Err(format!("it has the same uid as {other}"))
            };
        }
        let folders = &mut self.folders.0;
        if self.bytes + text.len() > MOST_BYTES {
            return Err(format!("the {} MiB for all dashboards have no room for it", MOST_BYTES >> 20));
        } else if folders.len() > MOST_FOLDERS && !folders.contains_key(folder) {
            return Err(format!("there are {MOST_FOLDERS} folders already; use one of them"));
        }
        let carriers = folders.entry(folder.into()).or_insert_with(|| vec![StringMap::new(); CARRIERS_OF_FOLDER]);
        let (name, hash) = file_name(path);
        // Starting from the name's hash keeps a file where it is when others come and go.
        let (first, count) = (usize::from_str_radix(&hash[..4], 16).unwrap_or_default(), carriers.len());
        let has_room =
            |index: &usize| carriers[*index].values().map(String::len).sum::<usize>() + text.len() <= CARRIER_BYTES;
        let index = (0..count).map(|step| (first + step) % count).find(has_room);
        let index = index.ok_or_else(|| format!("the {count} MiB for its folder have no room for it"))?;
        self.bytes += text.len();
        carriers[index].insert(name, text);
        self.uids.extend(uid.map(|uid| (uid, origin.to_owned())));
        Ok(())
    }
}

/// Also returns its hash. No ConfigMap's name has an underscore or begins with a dash, so no two paths collide.
fn file_name(path: &str) -> (String, String) {
    let is_foreign = path.matches('/').count() > 1;
    let name = format!("{}{}", if is_foreign { "-" } else { "" }, path.replace('/', "_"));
    let hash = short_hash(&name, 16);
    (if name.len() > LONGEST_KEY { format!("{hash}.json") } else { name }, hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_does_not_reach_grafana() {
        let mut packer = Packer::default();
        packer.add("mine", "", &[("a.json".to_owned(), "\u{feff}{}".into())].into());
        assert_eq!(packer.folders.0[""].iter().flat_map(StringMap::values).collect::<Vec<_>>(), ["{}"]);
    }

    #[test]
    fn folders_are_limited() {
        let mut packer = Packer::default();
        for index in 0..=MOST_FOLDERS {
            packer.add(&format!("shop/{index}"), &index.to_string(), &[("a.json".to_owned(), "{}".into())].into());
        }
        assert_eq!(packer.folders.0.len(), MOST_FOLDERS + 1);
        assert!(matches!(&packer.skipped[..], [only] if only.contains("32 folders")));
    }

    #[test]
    fn long_names_fit_and_overflow_is_reported() {
        let mut packer = Packer::default();
        let large = format!(r#"{{"title": "{}"}}"#, "x".repeat(600_000));
        for index in 0..=CARRIERS {
            packer.add(
                &format!("{}{index}", "n".repeat(250)),
                "",
                &[("a.json".to_owned(), large.clone().into())].into(),
            );
        }
        assert!(packer.folders.0[""].iter().all(|files| files.len() == 1 && files.keys().all(|key| key.len() <= 253)));
        assert!(matches!(&packer.skipped[..], [only] if only.contains("no room")));
    }

    #[test]
    fn an_exact_copy_is_no_conflict() {
        let mut packer = Packer::default();
        for (name, text) in [("a", r#"{"uid":"x"}"#), ("b", r#"{"uid":"x"}"#), ("c", r#"{"uid":"x","title":"t"}"#)] {
            packer.add(name, "", &[("a.json".to_owned(), text.into())].into());
        }
        assert_eq!(packer.folders.0[""].iter().flat_map(StringMap::values).count(), 1);
        assert!(matches!(&packer.skipped[..], [only] if only.contains("ConfigMap c")));
    }
}
