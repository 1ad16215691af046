//! The bucket's credentials.

use super::draft::Draft;
use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::model::Data;
use crate::model::component::Component;
use crate::model::credentials::Credentials;
use crate::model::status::Problem;
use crate::render::Stack;
use crate::validate;

pub async fn gather(mirror: &Mirror, stack: &Stack<'_>, draft: &mut Draft) -> Result<()> {
    if !stack.spec.uses_object_storage() {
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

fn decide(stack: &Stack, secret: Option<&Data>, draft: &mut Draft) {
    let storage = &stack.spec.storage;
    let Some(data) = secret else {
        let (namespace, name) = (&stack.id.namespace, &storage.credentials_secret);
        let message = format!("storage.credentialsSecret: Secret {namespace}/{name} does not exist");
        return freeze_core("CredentialsMissing", message, draft);
    };
    draft.inputs.credentials = Credentials::from_secret(data, &storage.backend);
    let faults = validate::credentials(storage, &draft.inputs.credentials);
    if !faults.is_empty() {
        freeze_core("CredentialsInvalid", faults.to_string(), draft);
    }
}

fn freeze_core(reason: &'static str, message: String, draft: &mut Draft) {
    draft.problems.push(Problem::stalled(Component::Prometheus.name(), reason, message));
    let core = Component::ALL.iter().filter(|component| component.facts().is_core);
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
    fn unusable_credentials_freeze_what_would_get_them() {
        assert_eq!(decided(None), (vec!["CredentialsMissing"], true));
        assert_eq!(decided(Some(Data::new())), (vec!["CredentialsInvalid"], true));
        assert_eq!(decided(Some([("secretAccessKey".into(), "s".into())].into())), (vec![], false));
    }
}
