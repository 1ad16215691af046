//! The files from which Grafana takes its data sources, and learns where dashboards are.

use serde_json::json;

use super::own_dashboards::DATA_SOURCE_UID;
use super::user_dashboards::{Folders, folder_id};
use crate::render::pod::merged;
use crate::render::stack::Stack;
use crate::syntax::yaml;

pub const OWN_DIRECTORY: &str = "/etc/dashboards/narthex";

pub fn folder_directory(folder: &str) -> String {
    format!("/etc/dashboards/user{}", folder_id(folder))
}

pub fn data_sources(stack: &Stack) -> String {
    let settings = &stack.spec.grafana;
    let own = json!({
        "name": "Prometheus",
        "uid": DATA_SOURCE_UID,
        "type": "prometheus",
        "access": "proxy",
        "url": stack.query_url(),
        // Two defaults fail the start.
        "isDefault": !settings.data_sources.iter().any(|source| source["isDefault"] == true),
        "editable": false,
        "jsonData": {"timeInterval": format!("{}s", stack.spec.scrape_interval().as_secs()), "httpMethod": "POST"},
    });
    let all = [&[own], settings.data_sources.as_slice()].concat();
    let file = json!({"apiVersion": 1, "datasources": all});
    // On a volume, one that has left the file would otherwise stay.
    yaml::to_string(&merged(file, json!({"prune": (!settings.volume_size.is_empty()).then_some(true)})))
}

pub fn providers(folders: &Folders) -> String {
    // At ten seconds or less Grafana waits for file events, which a mounted volume doesn't give.
    let provider = |name: &str, folder: &str, path: &str| {
        json!({
            "name": name,
            // Grafana would fill in its environment, which holds secrets.
            "folder": folder.replace('$', "$$"),
            "type": "file",
            "updateIntervalSeconds": 15,
            "options": {"path": path},
        })
    };
    let mut providers = vec![provider("narthex", "Narthex", OWN_DIRECTORY)];
    let of_folder =
        |folder: &String| provider(&format!("user{}", folder_id(folder)), folder, &folder_directory(folder));
    providers.extend(folders.0.keys().map(of_folder));
    yaml::to_string(&json!({"apiVersion": 1, "providers": providers}))
}
