//! The bucket's credentials, its authority, and the user's own file for it.

use serde_json::Value;

use super::draft::Draft;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::model::Data;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::status::Problem;
use crate::monitors::check_authorities;
use crate::render::Stack;
use crate::syntax::{text, yaml};
use crate::validate;

/// The keys of a bucket file that hold a secret have one of these in their names.
const SECRET_WORDS: [&str; 6] = ["key", "secret", "password", "token", "service_account", "connection_string"];

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    if !will_use_bucket(stack) {
        return Ok(());
    }
    let secret = match stack.spec.storage.credentials_secret.as_str() {
        // The pod's own identity may be all that the bucket needs.
        "" => Some(Default::default()),
        name => mirror.references.secret(&stack.id.namespace, name, &mut draft.guards.references).await?,
    };
    decide(stack, secret.as_deref(), draft);
    Ok(())
}

/// Beside an old stack too, so that a fault shows before that is stopped.
fn will_use_bucket(stack: &Stack) -> bool {
    stack.spec.prometheus.enabled && stack.spec.storage.has_bucket()
}

/// Adds what is read from Secrets that the API never writes.
pub async fn gather_files(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    type Use = fn(&[u8], &mut Credentials) -> std::result::Result<(), String>;
    let (storage, namespace) = (&stack.spec.storage, &stack.id.namespace);
    let ca_field = format!("storage.{}.http.caSecret", storage.backend.name());
    let files: [(&str, &str, &str, Use); 2] = [
        ("storage.objstoreSecret", &storage.objstore_secret.name, storage.objstore_secret.key(), use_bucket_file),
        (&ca_field, storage.ca_secret(), "ca.crt", use_authority),
    ];
    for (field, name, key, take) in files.into_iter().filter(|file| will_use_bucket(stack) && !file.1.is_empty()) {
        let secret = mirror.references.secret(namespace, name, &mut draft.guards.references).await?;
        let (reason, why) = match secret.as_ref().map(|data| data.get(key)) {
            None => ("CredentialsMissing", "does not exist".to_owned()),
            Some(None) => ("CredentialsMissing", format!("has no key {key}")),
            Some(Some(content)) => match take(content, &mut draft.inputs.credentials) {
                Ok(()) => continue,
                Err(why) => ("CredentialsInvalid", format!("has a key {key} that {why}")),
            },
        };
        freeze_core(stack, reason, format!("{field}: Secret {namespace}/{name} {why}"), draft);
    }
    Ok(())
}

/// The parser's own error could quote a secret.
fn use_bucket_file(content: &[u8], credentials: &mut Credentials) -> std::result::Result<(), String> {
    let documents = yaml::documents(content).unwrap_or_default();
    let file = documents.first().filter(|file| file["type"].is_string() && file["config"].is_object());
    let file = file.ok_or("is not Thanos's bucket file: YAML with a type and a config")?;
    credentials.secrets_in_file = secrets_in(file);
    credentials.file = Some(text::decode(content)?);
    Ok(())
}

fn secrets_in(value: &Value) -> Vec<String> {
    let of_field = |(name, value): (&String, &Value)| match value.as_str() {
        Some(text) if SECRET_WORDS.iter().any(|word| name.contains(word)) => vec![text.to_owned()],
        _ => secrets_in(value),
    };
    value.as_object().into_iter().flatten().flat_map(of_field).collect()
}

fn use_authority(content: &[u8], credentials: &mut Credentials) -> std::result::Result<(), String> {
    let pem = text::decode(content)?;
    check_authorities(&pem)?;
    credentials.authority = Some(pem);
    Ok(())
}

fn decide(stack: &Stack, secret: Option<&Data>, draft: &mut Draft) {
    let storage = &stack.spec.storage;
    let Some(data) = secret else {
        let (namespace, name) = (&stack.id.namespace, &storage.credentials_secret);
        let message = format!("storage.credentialsSecret: Secret {namespace}/{name} does not exist");
        return freeze_core(stack, "CredentialsMissing", message, draft);
    };
    draft.inputs.credentials = Credentials::from_secret(data, &storage.backend);
    let faults = validate::credentials(storage, &draft.inputs.credentials);
    if !faults.is_empty() {
        freeze_core(stack, "CredentialsInvalid", faults.to_string(), draft);
    }
}

fn freeze_core(stack: &Stack, reason: &'static str, message: String, draft: &mut Draft) {
    draft.problems.push(Problem::stalled(Component::Prometheus.name(), reason, message));
    let core = Component::ALL.iter().filter(|component| component.facts().is_core && stack.spec.uses_object_storage());
    draft.frozen.extend(core.map(|component| component.name().to_owned()));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::testing::with_stack;

    fn decided(secret: Option<Data>) -> (Vec<&'static str>, bool) {
        let s3 = json!({"endpoint": "s3.test", "bucketName": "b", "accessKeyID": "k"});
        let mut draft = Draft::default();
        let spec = json!({"storage": {"backend": "s3", "s3": s3, "credentialsSecret": "key"}});
        with_stack(spec, |stack| decide(stack, secret.as_ref(), &mut draft));
        assert!(!draft.frozen.contains("grafana"));
        (draft.problems.iter().map(|problem| problem.reason).collect(), draft.frozen.contains("thanos-store"))
    }

    #[test]
    fn a_bucket_file_is_taken_as_it_is_and_its_secrets_are_hidden() {
        let (file, mut credentials) =
            ("type: S3\r\nconfig: {bucket: metrics, secret_key: hunter2}", Credentials::default());
        assert!(!use_bucket_file(b"secret_key: hunter2", &mut credentials).unwrap_err().contains("hunter2"));
        use_bucket_file(format!("\u{feff}{file}").as_bytes(), &mut credentials).unwrap();
        assert_eq!(credentials.file.as_deref(), Some(file));
        assert_eq!(credentials.redact("metrics: hunter2"), "metrics: ***");
    }

    #[test]
    fn unusable_credentials_freeze_what_would_get_them() {
        assert_eq!(decided(None), (vec!["CredentialsMissing"], true));
        assert_eq!(decided(Some(Data::new())), (vec!["CredentialsInvalid"], true));
        assert_eq!(decided(Some([("secretAccessKey".into(), "s".into())].into())), (vec![], false));
    }
}
