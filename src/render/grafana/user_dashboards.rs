//! Packs users' dashboards into the fixed list of ConfigMaps that Grafana mounts.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::own_dashboards;
use crate::model::{Data, StringMap, short_hash};
use crate::syntax::text;

pub const LABEL: &str = "grafana_dashboard";
pub const CARRIERS: usize = 16;
const CARRIER_BYTES: usize = 1 << 20;
const LONGEST_KEY: usize = 253;

#[derive(Deserialize)]
struct Dashboard {
    uid: Option<String>,
}

pub struct Packer {
    pub carriers: Vec<StringMap>,
    /// Says of each file that was left out which it is, and why.
    pub skipped: Vec<String>,
    /// The origin of each uid. Grafana stops saving dashboards when two share one.
    uids: BTreeMap<String, String>,
}

impl Default for Packer {
    fn default() -> Self {
        let uids = own_dashboards::UIDS.map(|uid| (uid.to_owned(), "one of Narthex's own dashboards".to_owned()));
        Self { carriers: vec![StringMap::new(); CARRIERS], skipped: Vec::new(), uids: uids.into() }
    }
}

impl Packer {
    pub fn add(&mut self, config_map: &str, data: &Data) {
        for (key, content) in data {
            let origin = format!("key {key} of ConfigMap {config_map}");
            if let Err(why) = self.place(config_map, key, content, &origin) {
                self.skipped.push(format!("{origin} is left out: {why}"));
            }
        }
    }

    fn place(&mut self, config_map: &str, key: &str, content: &[u8], origin: &str) -> Result<(), String> {
        if !key.ends_with(".json") {
            return Err("its name must end in .json".into());
        }
        let text = text::decode(content).ok().filter(|text| text.trim_start().starts_with('{'));
        let parsed = text.and_then(|text| Some((serde_json::from_str::<Dashboard>(&text).ok()?, text)));
        let (dashboard, text) = parsed.ok_or("it is not a dashboard in JSON")?;
        let uid = dashboard.uid.filter(|uid| !uid.is_empty());
        if let Some(other) = uid.as_ref().and_then(|uid| self.uids.get(uid)) {
            return Err(format!("it has the same uid as {other}"));
        }
        // No ConfigMap has an underscore in its name, so equal keys of two can't collide.
        let name = format!("{config_map}_{key}");
        let hash = short_hash(&name, 16);
        // Starting from the name's hash keeps a file where it is when others come and go.
        let first = usize::from_str_radix(&hash[..4], 16).unwrap_or_default();
        let name = if name.len() > LONGEST_KEY { format!("{hash}.json") } else { name };
        let has_room = |index: &usize| {
            self.carriers[*index].values().map(String::len).sum::<usize>() + text.len() <= CARRIER_BYTES
        };
        let index = (0..CARRIERS).map(|step| (first + step) % CARRIERS).find(has_room);
        let index = index.ok_or_else(|| format!("the {CARRIERS} MiB for dashboards have no room for it"))?;
        self.carriers[index].insert(name, text);
        self.uids.extend(uid.map(|uid| (uid, origin.to_owned())));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_does_not_reach_grafana() {
        let mut packer = Packer::default();
        packer.add("mine", &[("a.json".to_owned(), "\u{feff}{}".into())].into());
        assert_eq!(packer.carriers.iter().flat_map(StringMap::values).collect::<Vec<_>>(), ["{}"]);
    }

    #[test]
    fn long_names_fit_and_overflow_is_reported() {
        let mut packer = Packer::default();
        let large = format!(r#"{{"title": "{}"}}"#, "x".repeat(600_000));
        for index in 0..=CARRIERS {
            packer.add(&format!("{}{index}", "n".repeat(250)), &[("a.json".to_owned(), large.clone().into())].into());
        }
        assert!(packer.carriers.iter().all(|files| files.len() == 1 && files.keys().all(|key| key.len() <= 253)));
        assert!(matches!(&packer.skipped[..], [only] if only.contains("no room")));
    }
}
