//! The fields that Prometheus, Alertmanager and ThanosRuler resources share.

use serde_json::{Value, json};
use url::Url;

use super::draft::{Reading, Rule, Table, scalar};
use super::manifest::Manifest;
use super::old_stack::OldStack;
use super::report::Verdict;
use super::{placement, volumes};
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::model::short_hash;
use crate::render::DATA_VOLUME;

const RELOADERS: [&str; 2] = ["config-reloader", "init-config-reloader"];
const END_TLS: Rule = Rule::NotCarried("the pods serve plain HTTP; end TLS, and add headers, at the Ingress");

const FIELDS: Table = &[
    ("resources", Rule::Same),
    ("logLevel", Rule::Flag("log.level")),
    ("logFormat", Rule::Flag("log.format")),
    ("paused", Rule::NotNeeded("it only holds the operator back")),
    ("portName serviceName", Rule::NotNeeded("Narthex has Services and port names of its own")),
    ("podManagementPolicy updateStrategy", Rule::NotNeeded("Narthex replaces the pods itself, one at a time")),
    ("persistentVolumeClaimRetentionPolicy", Rule::NotNeeded("Narthex keeps the claims, unless you purge them")),
    (
        "minReadySeconds",
        Rule::NotCarried("a rollout goes on once a pod has been ready for 4 s; a readinessProbe can delay that"),
    ),
    ("listenLocal", Rule::NotCarried("the pods listen on their address; keep others out with a NetworkPolicy")),
];

pub fn carry(old: &OldStack, program: &Manifest, spec: &mut Reading) {
    let component = spec.component;
    spec.skip_defaults(&json!({"logLevel": "info", "logFormat": "logfmt"}));
    spec.apply(FIELDS);
    placement::carry(old, program, spec);
    placement::metadata(spec, "podMetadata");
    placement::security_context(spec);
    placement::image(spec, placement::program_of(component), component.name());
    additional_args(spec, "");
    if spec.take("hostNetwork", Value::is_boolean, &spec.own("podTemplate.spec.hostNetwork")).is_some() {
        spec.patch_pod(&json!({"hostNetwork": true, "dnsPolicy": "ClusterFirstWithHostNet"}));
        spec.warn(format!("{program} uses its node's ports, so its pods and Narthex's need nodes of their own"));
    }
    let has_sidecars = items(spec.peek("containers")).iter().any(|container| container["image"].is_string());
    if has_sidecars && component != Component::Prometheus {
        spec.apply(&[("automountServiceAccountToken", Rule::Pod)]);
    }
    spec.not_needed("automountServiceAccountToken", "a pod has a token if its program needs one");
    pod_contents(program, spec);
}

/// `program` has the flags that are its own.
pub fn web(spec: &mut Reading, flags: Table) {
    spec.inside("web", |web| {
        web.apply(flags);
        web.apply(&[("tlsConfig httpConfig", END_TLS)]);
    });
}

/// To the `extraArgs` of the component, or of `section` if that is not empty.
pub fn additional_args(spec: &mut Reading, section: &str) {
    let target = if section.is_empty() { spec.own("extraArgs") } else { format!("{section}.extraArgs") };
    let Some(arguments) = spec.take("additionalArgs", Value::is_array, &target) else { return };
    for argument in items(&arguments) {
        let value = Some(&argument["value"]).filter(|value| !value.is_null() && *value != "");
        let value = value.map(|value| format!("={}", scalar(value))).unwrap_or_default();
        spec.draft.push(&target, format!("--{}{value}", text(&argument["name"])));
    }
}

pub fn external_url(old: &OldStack, spec: &mut Reading) {
    let url = Url::parse(text(spec.peek("externalUrl"))).ok();
    let path = url.as_ref().map_or("", |url| url.path().trim_matches('/')).to_owned();
    let prefix = text(spec.peek("routePrefix")).trim_matches('/').to_owned();
    if url.as_ref().and_then(Url::host_str).is_some_and(|host| old.behind_host(host).is_some()) && path.is_empty() {
        spec.not_needed("externalUrl", "it names the old Service, and by default the links name Narthex's");
    }
    let target = spec.own("externalUrl");
    spec.apply(&[("externalUrl", Rule::Same)]);
    if prefix == path {
        spec.skip_if("routePrefix", |_| prefix.is_empty());
        spec.take("routePrefix", Value::is_string, &target);
    } else if prefix.is_empty() {
        spec.warn(format!("Narthex serves under the path of {target}, so a proxy before it must no longer strip that"));
    }
    spec.not_carried("routePrefix", &format!("Narthex serves under the path of {target}; give that the path you want"));
}

/// Sidecars, volumes and mounts.
fn pod_contents(program: &Manifest, spec: &mut Reading) {
    let main = spec.component.name();
    let names = VolumeNames::of(spec.component, program);
    let [of_volumes, of_containers] = ["volumes", "containers"].map(|it| spec.own(&format!("podTemplate.spec.{it}")));
    spec.apply(&[("secrets", Rule::Same)]);
    for name in items(&spec.take("configMaps", Value::is_array, &of_volumes).unwrap_or_default()).iter().map(text) {
        let (volume, path) = (names.renamed(&format!("configmap-{name}")), format!("/etc/{main}/configmaps/{name}"));
        spec.patch_pod(&json!({"volumes": [{"name": volume, "configMap": {"name": name}}]}));
        spec.patch_container(main, "volumeMounts", json!([{"name": volume, "mountPath": path, "readOnly": true}]));
    }
    for volume in items(&spec.take("volumes", Value::is_array, &of_volumes).unwrap_or_default()) {
        placement::warn_of_shared_claim(volume, spec);
        spec.patch_pod(&json!({"volumes": [names.with_new_name(volume)]}));
    }
    names.carry_mounts(spec, main, &of_containers);
    for list in ["containers", "initContainers"] {
        let target = spec.own(&format!("podTemplate.spec.{list}"));
        spec.each(list, |container| {
            let name = container.name();
            let name = if name == "thanos-ruler" { main.to_owned() } else { name };
            let is_absent = name == "thanos-sidecar" && container.draft.get("storage.objstoreSecret").is_null();
            if RELOADERS.contains(&name.as_str()) {
                container.whole(Verdict::NotNeeded, "Narthex has no reloader");
                return;
            } else if is_absent && container.peek("image").is_null() {
                container.whole(Verdict::NotCarried, "Narthex has no Thanos sidecar without a bucket");
                return;
            } else if name == main || name == "thanos-sidecar" {
                container.not_carried("args", "it replaces all flags; put those that you added into extraArgs");
            }
            let mounts = names.kept_mounts(container);
            let mut patch = container.whole(Verdict::Carried, &target);
            if let Some(fields) = patch.as_object_mut() {
                fields.insert("name".into(), json!(name));
                fields.extend(mounts.map(|mounts| ("volumeMounts".into(), mounts)));
            }
            container.patch_pod(&json!({list: [patch]}));
        });
    }
}

/// What the volumes of the old pod are called in ours.
pub struct VolumeNames(Vec<(String, String)>);

impl VolumeNames {
    pub fn of(component: Component, program: &Manifest) -> Self {
        let listed = |field: &str| items(&program.spec()[field]).iter();
        let mut names = vec![(volumes::template_name(component, program), DATA_VOLUME.to_owned())];
        for (field, prefix) in [("secrets", "secret"), ("configMaps", "configmap")] {
            let pair = |name: &str| (format!("{prefix}-{name}"), format!("{prefix}-{}", short_hash(name, 10)));
            names.extend(listed(field).map(text).map(pair));
        }
        for name in listed("volumes").map(|volume| text(&volume["name"])) {
            let is_taken = [DATA_VOLUME, "config", "bucket"].contains(&name);
            names.push((name.to_owned(), if is_taken { format!("imported-{name}") } else { name.to_owned() }));
        }
        Self(names)
    }

    fn renamed(&self, old: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == old).map(|(_, new)| new.as_str())
    }

    /// None for a mount of a volume that only the operator's pods have.
    fn with_new_name(&self, item: &Value) -> Option<Value> {
        let mut fields = item.as_object()?.clone();
        fields.insert("name".into(), json!(self.renamed(text(&item["name"]))?));
        Some(Value::Object(fields))
    }

    /// Those of `volumeMounts` whose volume our pod has. The others are reported.
    fn kept_mounts(&self, container: &mut Reading) -> Option<Value> {
        let mounts = container.peek("volumeMounts").as_array()?.clone();
        for lost in mounts.iter().filter(|mount| self.with_new_name(mount).is_none()) {
            let field = format!("volumeMounts[{}]", text(&lost["name"]));
            container.note(
                &field,
                Verdict::NotCarried,
                "only the operator's pods have that volume; add one of your own",
            );
        }
        Some(json!(Vec::from_iter(mounts.iter().filter_map(|mount| self.with_new_name(mount)))))
    }

    pub fn carry_mounts(&self, reading: &mut Reading, container: &str, target: &str) {
        let mounts = self.kept_mounts(reading);
        if let Some(mounts) = reading.take("volumeMounts", Value::is_array, target).and(mounts) {
            reading.patch_container(container, "volumeMounts", mounts);
        }
    }
}
