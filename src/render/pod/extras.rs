//! The user's flags, Secrets and resources, on one container.

use serde_json::{Value, json};

use crate::model::object::{items, text};
use crate::model::short_hash;
use crate::model::workload::{Workload, secrets_directory};
use crate::syntax::flags;

/// Keeps the kubelet from expanding `$(NAME)` in a user's text that goes into an argument or an environment value.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

pub fn add(container: &mut Value, volumes: &mut Vec<Value>, component: &str, layers: &[Workload]) {
    for settings in layers {
        if let Some(resources) = settings.resources {
            container["resources"] = json!(resources);
        }
        if !settings.extra_args.is_empty() {
            let own = items(&container["args"]).iter().map(|argument| text(argument).to_owned()).collect();
            let extra = Vec::from_iter(settings.extra_args.iter().map(|argument| literal(argument)));
            container["args"] = json!(flags::extended(own, &extra));
        }
        settings.secrets.iter().for_each(|secret| mount(container, volumes, &secrets_directory(component), secret));
    }
}

fn mount(container: &mut Value, volumes: &mut Vec<Value>, directory: &str, secret: &str) {
    // A Secret's name may have dots, and be longer than a volume's.
    let name = format!("secret-{}", short_hash(secret, 10));
    let volume = json!({"name": name, "secret": {"secretName": secret}});
    if !volumes.contains(&volume) {
        volumes.push(volume);
    }
    let mount = json!({"name": name, "mountPath": format!("{directory}/{secret}"), "readOnly": true});
    let mounts = items(&container["volumeMounts"]);
    if !mounts.contains(&mount) {
        container["volumeMounts"] = json!([mounts, &[mount]].concat());
    }
}
