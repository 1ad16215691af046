//! Reads back our two Secrets, with the verdicts that are stored on them.

use crate::k8s::Result;
use crate::mirror::Mirror;
use crate::mirror::references::ReferenceGuards;
use crate::model::component::Component;
use crate::model::object::Object;
use crate::model::{Data, StringMap, kinds};
use crate::render::Stack;
use crate::render::alertmanager::bundle::Bundle;
use crate::render::alertmanager::copy::{
    COPY, ConfigCopy, DIGEST, LAST_GOOD, MERGES_BY_DEFAULT, REFUSAL, REFUSED, REFUSED_PARTS, attempt, digest,
};

/// Fills in what `config` needs to know of the past, once its platform's files are the user's.
pub async fn read(
    mirror: &Mirror,
    stack: &Stack<'_>,
    config: &mut ConfigCopy,
    guards: &mut ReferenceGuards,
) -> Result<()> {
    let child = |kind, suffix| mirror.store.get(&stack.id.child(kind, suffix));
    let (copy, last_good) = (child(kinds::SECRET, COPY), child(kinds::SECRET, LAST_GOOD));
    let set = child(kinds::STATEFUL_SET, Component::Alertmanager.name());
    let earlier = Vec::from_iter([&copy, &last_good, &set].into_iter().flatten());
    config.merges_by_default =
        earlier.is_empty() || earlier.iter().any(|it| !it.annotation(MERGES_BY_DEFAULT).is_empty());

    let mut known = vec![Bundle::plain(config.platform.clone())];
    if let Some(secret) = &last_good {
        config.last_good = bundle(mirror, stack, secret, &known, guards).await?;
    }
    let Some(copy) = copy else { return Ok(()) };
    known.push(config.fallback());
    config.in_copy = bundle(mirror, stack, &copy, &known, guards).await?;
    // Outside a trial the copy has the same files, so either Secret can repair the other.
    let is_twin = last_good.is_some_and(|secret| secret.annotation(DIGEST) == copy.annotation(DIGEST));
    if config.last_good.is_none() && (is_twin || !copy.annotation(REFUSED).is_empty()) {
        config.last_good.clone_from(&config.in_copy);
    }
    config.refusal = refusal(stack, &config.platform, &copy);
    config.refused_parts = serde_json::from_str::<StringMap>(copy.annotation(REFUSED_PARTS)).unwrap_or_default();
    Ok(())
}

/// What a Secret was written with, unless someone has edited it and it is none of the `known` ones.
async fn bundle(
    mirror: &Mirror,
    stack: &Stack<'_>,
    secret: &Object,
    known: &[Bundle],
    guards: &mut ReferenceGuards,
) -> Result<Option<Bundle>> {
    let is_it = |files: &Data| secret.annotation(DIGEST) == digest(stack, files);
    if let Some(bundle) = known.iter().find(|bundle| is_it(bundle.files())) {
        return Ok(Some(bundle.clone()));
    }
    let files = match mirror.references.secret(secret.namespace(), secret.name(), guards).await? {
        Some(cached) if is_it(&cached) => Some(Data::clone(&cached)),
        // The cache hears of our own write a moment after the store.
        _ => mirror.reader.get(&secret.key()).await?.and_then(|stored| if_intact(stack, &stored)),
    };
    Ok(files.and_then(Bundle::read))
}

/// A Secret's files, unless someone has edited them.
fn if_intact(stack: &Stack, secret: &Object) -> Option<Data> {
    let files = secret.data();
    (secret.annotation(DIGEST) == digest(stack, &files)).then_some(files)
}

fn refusal(stack: &Stack, platform: &Data, copy: &Object) -> Option<(String, String)> {
    let attempt = attempt(stack, platform);
    (copy.annotation(REFUSED) == attempt).then(|| (attempt, copy.annotation(REFUSAL).to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::alertmanager::bundle::testing::platform;
    use crate::render::testing::with_stack;

    #[test]
    fn a_refusal_holds_only_for_the_same_files_and_the_same_image() {
        let copy = with_stack(json!({}), |stack| {
            let refusal = Some((attempt(stack, &platform("bad")), "why".into()));
            ConfigCopy { refusal, ..ConfigCopy::default() }.secrets(stack).pop().unwrap()
        });
        let why = |spec, name| with_stack(spec, |stack| refusal(stack, &platform(name), &copy)).map(|(_, why)| why);
        assert_eq!(why(json!({}), "bad"), Some("why".into()));
        assert_eq!(why(json!({}), "corrected"), None);
        assert_eq!(why(json!({"alerting": {"version": "0.30.0"}}), "bad"), None);
    }

    #[test]
    fn an_edited_secret_is_no_last_good_config() {
        with_stack(json!({}), |stack| {
            let config = ConfigCopy { platform: platform("good"), ..ConfigCopy::default() };
            let mut secret = config.secrets(stack).pop().unwrap();
            assert_eq!(if_intact(stack, &secret), Some(platform("good")));
            secret.json["data"]["more"] = json!("");
            assert_eq!(if_intact(stack, &secret), None);
        });
    }
}
