//! Reads the user's Alertmanager config, and the verdicts on it that are stored on our two Secrets.

use super::draft::Draft;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::status::Problem;
use crate::model::workload::secrets_directory;
use crate::model::{Data, kinds};
use crate::monitors::is_within;
use crate::render::Stack;
use crate::render::alertmanager::copy::{
    COPY, ConfigCopy, DIGEST, LAST_GOOD, MAIN_FILE, REFUSAL, REFUSED, digest, own_mounts,
};
use crate::render::alertmanager::{CONFIG_DIRECTORY, files};

pub(super) async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    let mut config = ConfigCopy::default();
    let (namespace, name) = (&stack.id.namespace, &stack.spec.alerting.config_secret);
    let mut lack = None;
    if !name.is_empty() {
        match mirror.references.secret(namespace, name, &mut draft.guards.references).await? {
            Some(data) if data.contains_key(MAIN_FILE) => {
                config.want(stack, &files::relocated(&data));
                let mounts = mounts(mirror, stack, draft).await?;
                draft.problems.extend(files::missing(&data, &mounts).into_iter().map(|missing| {
                    let problem = if missing.is_certain { Problem::stalled } else { Problem::notice };
                    let message = format!("{MAIN_FILE} of Secret {namespace}/{name}: {}", missing.message);
                    problem(Component::Alertmanager.name(), "FileMissing", message)
                }));
            }
            Some(_) => lack = Some(format!("has no key {MAIN_FILE}")),
            None => lack = Some("does not exist".to_owned()),
        }
    }
    config.last_good = last_good(mirror, stack, &config.wanted).await?;
    if let Some(lack) = lack {
        let message = format!("alerting.configSecret: Secret {namespace}/{name} {lack}. {}", meanwhile(&config));
        draft.problems.push(Problem::stalled(Component::Alertmanager.name(), "ConfigMissing", message));
        config.wanted = config.fallback();
    }
    if pods_lack_a_mount(mirror, stack) {
        // They would refuse a config that reads from it. They are being replaced.
        config.wanted = config.fallback();
    }
    let copy = mirror.store.get(&stack.id.child(kinds::SECRET, COPY));
    config.refusal = copy.and_then(|copy| stored_refusal(stack, &config, &copy));
    draft.inputs.alertmanager = config;
    Ok(())
}

fn pods_lack_a_mount(mirror: &Mirror, stack: &Stack) -> bool {
    let name = Component::Alertmanager.name();
    let pods = mirror.store.pods_of(stack.id, &stack.id.child(kinds::STATEFUL_SET, name));
    let lacks = |path: &String| pods.iter().any(|pod| pod.mount_paths(name).all(|mounted| mounted != path));
    own_mounts(stack).iter().any(lacks)
}

/// The files of `alerting.secrets`, and the directories that the pod template or a webhook adds.
async fn mounts(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<Vec<String>> {
    let (name, settings) = (Component::Alertmanager.name(), &stack.spec.alerting);
    let (pods, secrets) =
        (mirror.store.pods_of(stack.id, &stack.id.child(kinds::STATEFUL_SET, name)), secrets_directory(name));
    let of_pods = pods.iter().flat_map(|pod| pod.mount_paths(name));
    let of_pods = of_pods.filter(|path| *path != CONFIG_DIRECTORY && !is_within(path, &secrets)).map(String::from);
    let mut mounts = Vec::from_iter(of_pods.chain(settings.workload().mount_paths(name)));
    for secret in &settings.secrets {
        let data = mirror.references.secret(&stack.id.namespace, secret, &mut draft.guards.references).await?;
        mounts.extend(data.iter().flat_map(|data| data.keys()).map(|key| format!("{secrets}/{secret}/{key}")));
    }
    Ok(mounts)
}

/// Outside a trial the copy has the same files, so either Secret can repair the other.
async fn last_good(mirror: &Mirror, stack: &Stack<'_>, wanted: &Data) -> Result<Option<Data>> {
    let secret = |suffix| mirror.store.get(&stack.id.child(kinds::SECRET, suffix));
    let restored = secret(COPY).filter(|copy| !copy.annotation(REFUSED).is_empty());
    for secret in secret(LAST_GOOD).into_iter().chain(restored) {
        if secret.annotation(DIGEST) == digest(stack, wanted) {
            return Ok(Some(wanted.clone()));
        }
        if let Some(files) = mirror.reader.get(&secret.key()).await?.and_then(|stored| if_intact(stack, &stored)) {
            return Ok(Some(files));
        }
    }
    Ok(None)
}

/// A Secret's files, unless someone has edited them.
fn if_intact(stack: &Stack, secret: &Object) -> Option<Data> {
    let files = secret.data();
    (secret.annotation(DIGEST) == digest(stack, &files)).then_some(files)
}

fn stored_refusal(stack: &Stack, config: &ConfigCopy, copy: &Object) -> Option<String> {
    (copy.annotation(REFUSED) == config.attempt(stack)).then(|| copy.annotation(REFUSAL).to_owned())
}

/// What runs while the wanted config can't.
pub fn meanwhile(config: &ConfigCopy) -> &'static str {
    if config.fallback() == ConfigCopy::default().wanted {
        "Alertmanager runs with no receivers"
    } else {
        "Alertmanager runs with the last good config"
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::testing::with_stack;

    fn wanting(text: &str) -> ConfigCopy {
        ConfigCopy { wanted: [(MAIN_FILE.into(), text.into())].into(), ..ConfigCopy::default() }
    }

    #[test]
    fn a_refusal_holds_only_for_the_same_files_and_the_same_image() {
        let refused = ConfigCopy { refusal: Some("why".into()), ..wanting("bad") };
        let copy = with_stack(json!({}), |stack| refused.secrets(stack).pop().unwrap());
        let refusal = |spec, text| with_stack(spec, |stack| stored_refusal(stack, &wanting(text), &copy));
        assert_eq!(refusal(json!({}), "bad"), Some("why".into()));
        assert_eq!(refusal(json!({}), "corrected"), None);
        assert_eq!(refusal(json!({"alerting": {"version": "0.30.0"}}), "bad"), None);
    }

    #[test]
    fn an_edited_secret_is_no_last_good_config() {
        with_stack(json!({}), |stack| {
            let mut secret = wanting("good").secrets(stack).pop().unwrap();
            assert_eq!(if_intact(stack, &secret), Some(wanting("good").wanted));
            secret.json["data"]["more"] = json!("");
            assert_eq!(if_intact(stack, &secret), None);
        });
    }
}
