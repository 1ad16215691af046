//! The commands of the move, for this very cluster, and the way back from each step.

use serde_json::{Value, json};

use super::draft::Draft;
use super::manifest::{Manifest, OPERATED_KINDS, string_map};
use super::old_stack::{OldStack, Release};
use super::{leftovers, selection, thanos, volumes};
use crate::model::component::Component;
use crate::model::object::{items, text};
use crate::model::{StringMap, labels};
use crate::monitors::MonitorKind;

const FIRST_PORT: usize = 19090;
/// What ties a saved object to its first life.
const FORGET: &str = r#"'{"metadata":{"uid":null,"resourceVersion":null,"ownerReferences":null},"status":null}'"#;
const DISOWN: &str = r#"'{"metadata":{"uid":null,"resourceVersion":null,"labels":null,"annotations":null}}'"#;

struct Steps<'a> {
    old: &'a OldStack<'a>,
    draft: &'a Draft,
    lines: Vec<String>,
}

pub fn of(old: &OldStack, draft: &Draft) -> Vec<String> {
    let first = format!(
        "The steps. Save the output as narthex.yaml, and install Narthex for the namespace {}.",
        old.namespace()
    );
    let mut steps = Steps { old, draft, lines: vec![first] };
    steps.run_side_by_side();
    steps.compare();
    steps.switch_over();
    steps.remove();
    steps.lines
}

/// A word for the shell.
fn word(text: impl ToString) -> String {
    let text = text.to_string();
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn words<T: ToString>(all: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(all.into_iter().map(word)).join(" ")
}

fn kubectl(verb: &str, object: &Manifest) -> String {
    format!(
        "kubectl -n {} {verb} {}",
        word(object.namespace()),
        word(format!("{}/{}", object.kind().to_lowercase(), object.name()))
    )
}

fn patch(object: &Manifest, spec: &Value) -> String {
    format!("{} --type merge -p {}", kubectl("patch", object), word(json!({"spec": spec})))
}

impl<'a> Steps<'a> {
    fn step(&mut self, title: &str) {
        self.lines.extend([String::new(), title.to_owned()]);
    }

    fn say(&mut self, sentence: impl AsRef<str>) {
        self.lines.push(format!("   {}", sentence.as_ref()));
    }

    fn run(&mut self, command: impl AsRef<str>) {
        self.lines.push(format!("     {}", command.as_ref()));
    }

    fn narthex(&self, command: &str) -> String {
        format!("narthex {command} -n {} --cluster {}", self.draft.id.namespace, self.draft.id.name)
    }

    fn in_namespace(&self, command: impl AsRef<str>) -> String {
        format!("kubectl -n {} {}", self.draft.id.namespace, command.as_ref())
    }

    fn claims(&self) -> StringMap {
        string_map(self.draft.get("takeover.claims"))
    }

    fn role(&self) -> String {
        format!("narthex-takeover-{}-{}", self.draft.id.namespace, self.draft.id.name)
    }

    /// For each old resource that would load what is applied next, the patch that keeps it from that, and its reverse.
    fn hiding(&self) -> Vec<[String; 2]> {
        let mut added = Vec::from_iter(
            self.draft.copies.iter().map(|it| (text(&it["kind"]), string_map(&it["metadata"]["labels"]))),
        );
        if !self.draft.get("nodeExporter").is_null() {
            let mut own = string_map(self.draft.get("nodeExporter.labels"));
            own.extend(self.draft.id.labels(Component::NodeExporter.name()));
            added.push((MonitorKind::ServiceMonitor.name(), own));
        }
        let mut patches = Vec::new();
        for reader in
            ["Prometheus", "ThanosRuler", "Alertmanager"].into_iter().flat_map(|kind| self.old.inventory.of(kind))
        {
            let (mut forth, mut back) = (json!({}), json!({}));
            for kind in MonitorKind::ALL {
                let Ok(Some(found)) = selection::of_reader(reader, kind) else { continue };
                if added.iter().any(|(of, labels)| *of == kind.name() && found.selector.matches(labels)) {
                    let ([field, _], before) = (selection::fields(kind), found.selector.match_expressions);
                    forth[&field] = json!({"matchExpressions": ([&before[..], &selection::hiding()].concat())});
                    back[&field] = json!({"matchExpressions": (!before.is_empty()).then_some(before)});
                }
            }
            if forth != json!({}) {
                patches.push([patch(reader, &forth), patch(reader, &back)]);
            }
        }
        patches
    }

    fn run_side_by_side(&mut self) {
        self.step("1. Run side by side, with notifications off.");
        self.say("If Argo CD or Flux keeps the old stack, suspend that first, or it undoes these steps.");
        let (hiding, role, namespace) = (self.hiding(), self.role(), self.old.namespace());
        if !hiding.is_empty() {
            self.say("Keep the old stack from loading the copies and Narthex's own monitors:");
            hiding.iter().for_each(|[forth, _]| self.run(forth));
        }
        if !self.claims().is_empty() {
            self.say("Let Narthex hand the volumes over. Name its ServiceAccount, if that is not the chart's default:");
            self.run(format!("kubectl create clusterrole {role} --verb get,patch --resource persistentvolumes"));
            self.run(format!(
                "kubectl create clusterrolebinding {role} --clusterrole {role} --serviceaccount {namespace}:{}",
                labels::NARTHEX
            ));
        }
        self.say(
            "With takeover.sideBySide, it sends no alerts and leaves the volumes, the bucket and the hosts alone:",
        );
        self.run("kubectl apply --server-side -f narthex.yaml");
        self.run(self.narthex("status --wait"));
        self.say("To go back:");
        self.run("kubectl delete -f narthex.yaml");
        hiding.iter().for_each(|[_, back]| self.run(back));
        if !self.claims().is_empty() {
            self.run(format!("kubectl delete clusterrolebinding,clusterrole {role}"));
        }
    }

    fn compare(&mut self) {
        self.step("2. Compare, until no difference is left that you can't explain.");
        let (prometheus, mut urls) = (self.old.prometheus, Vec::new());
        let pods = volumes::pods(Component::Prometheus, prometheus);
        let mut firsts = Vec::from_iter(
            pods.iter().filter(|(_, pod)| pod.ends_with("-0")).map(|(_, pod)| (pod.clone(), 9090, prometheus)),
        );
        let rulers = self.old.programs.iter().filter(|(component, _)| *component == Component::ThanosRuler);
        firsts.extend(rulers.map(|(_, ruler)| (format!("thanos-ruler-{}-0", ruler.name()), 10902, *ruler)));
        for (port, (pod, own_port, program)) in (FIRST_PORT..).zip(firsts) {
            self.run(self.in_namespace(format!("port-forward {} {port}:{own_port} &", word(format!("pod/{pod}")))));
            urls.push(format!("http://127.0.0.1:{port}/{}", text(&program.spec()["routePrefix"]).trim_matches('/')));
        }
        self.run(format!("{} {}", self.narthex("compare"), words(urls)));
        self.say("This changes nothing, so there is nothing to go back from.");
    }

    /// Those that notify, or whose volume is taken over, each with the commands that stop and start it.
    fn to_stop(&self) -> Vec<[String; 3]> {
        let commands = |(component, program): &(Component, &Manifest)| {
            let replicas = volumes::count(program, "replicas");
            if program.spec()["template"].is_object() {
                let selector = string_map(&program.spec()["selector"]["matchLabels"]);
                let selector = Vec::from_iter(selector.iter().map(|(key, value)| format!("{key}={value}"))).join(",");
                let scale = |count: u64| format!("{} --replicas {count}", kubectl("scale", program));
                return (*component == Component::Grafana).then(|| [scale(0), selector, scale(replicas)]);
            }
            let mut stop = json!({"replicas": 0});
            // With these, the stop would delete the claims, or not happen.
            if program.spec()["persistentVolumeClaimRetentionPolicy"].is_object() {
                stop["persistentVolumeClaimRetentionPolicy"] = json!({"whenScaled": "Retain", "whenDeleted": "Retain"});
            }
            if program.spec()["paused"] == true {
                stop["paused"] = json!(false);
            }
            let selector = format!("{}={}", component.name(), program.name());
            Some([patch(program, &stop), selector, patch(program, &json!({"replicas": replicas}))])
        };
        self.old.programs.iter().filter_map(commands).collect()
    }

    fn switch_over(&mut self) {
        self.step(
            "3. Switch over. From the stop until Narthex's pods are ready, nothing is scraped and nobody is notified.",
        );
        let (to_stop, ingresses) = (self.to_stop(), words(&self.draft.ingresses));
        if !ingresses.is_empty() {
            let save = format!(
                "get ingress {ingresses} -o json | kubectl patch --local -f - --type merge -p {FORGET} -o json"
            );
            self.run(self.in_namespace(format!("{save} >old-ingresses.json && kubectl delete -f old-ingresses.json")));
        }
        to_stop.iter().for_each(|[stop, ..]| self.run(stop));
        for [_, selector, _] in &to_stop {
            self.run(self.in_namespace(format!("wait pod -l {} --for delete --timeout 15m", word(selector))));
        }
        self.run(self.narthex("configure --set takeover.sideBySide=false --wait"));
        // The state Installed doesn't wait for Alertmanager.
        let cluster = format!("monitoringcluster/{}", self.draft.id.name);
        self.run(self.in_namespace(format!("wait {cluster} --for condition=Ready --timeout 15m")));
        self.say("Make the same change in narthex.yaml. To go back, with all that was written since:");
        self.run(self.narthex("configure --set takeover.sideBySide=true --wait"));
        to_stop.iter().for_each(|[.., start]| self.run(start));
        if !ingresses.is_empty() {
            self.run("kubectl apply --server-side -f old-ingresses.json");
        }
    }

    fn remove(&mut self) {
        self.step(
            "4. Remove the old release. Keep the CRDs of monitoring.coreos.com: every monitor and rule goes with them.",
        );
        let kept = leftovers::still_needed(self.old, self.draft);
        match &self.old.release {
            Release::Helm { name, namespace } => self.uninstall(name, namespace, &kept),
            Release::KubePrometheus | Release::None => self.delete_replaced(),
        }
        let operator = self.old.operator().filter(|operator| self.old.owns(operator));
        let arguments =
            operator.into_iter().flat_map(|it| items(&it.pod_spec()["containers"])).flat_map(|it| items(&it["args"]));
        if let Some((namespace, name)) =
            arguments.map(text).find_map(|flag| flag.strip_prefix("--kubelet-service=")?.split_once('/'))
        {
            self.run(format!("kubectl -n {} delete service {} --ignore-not-found", word(namespace), word(name)));
        }
        self.say("To go back, install it again, with the patches of step 1, and go back from step 3.");
        self.step("5. Finish, once you are sure. From here there is no way back to the old claims.");
        let claims = self.claims();
        if !claims.is_empty() {
            self.say("Delete each old claim whose volume is Narthex's now. Such a claim shows as Lost:");
            let volume = self.in_namespace("get pvc $claim -o 'jsonpath={.spec.volumeName}'");
            let holder = format!("kubectl get pv \"$({volume})\" -o 'jsonpath={{.spec.claimRef.name}}'");
            let (ours, delete) = (self.draft.id.child_name("*"), self.in_namespace("delete pvc $claim"));
            let claims = words(claims.values());
            self.run(format!(
                "for claim in {claims}; do case $({holder}) in $claim) ;; data-{ours}) {delete} ;; esac; done"
            ));
            self.run(format!("kubectl delete clusterrolebinding,clusterrole {}", self.role()));
        }
        self.run(self.narthex("configure --unset takeover"));
        self.say("Take takeover out of narthex.yaml too, and from monitors.excluded the objects that are gone.");
        self.compactor();
    }

    fn uninstall(&mut self, name: &str, namespace: &str, kept: &[&Manifest]) {
        if !kept.is_empty() {
            self.say("Helm deletes Secrets and ConfigMaps that are still needed, so save them first:");
        }
        let file = |object: &Manifest| {
            word(format!("{}-{}-{}.json", object.kind().to_lowercase(), object.namespace(), object.name()))
        };
        for object in kept {
            let save = format!(
                "{} -o json | kubectl patch --local -f - --type merge -p {DISOWN} -o json",
                kubectl("get", object)
            );
            self.run(format!("(umask 077; {save} >{})", file(object)));
        }
        let uninstall = format!("helm uninstall {} -n {}", word(name), word(namespace));
        let endangered = Vec::from_iter(leftovers::endangered(self.old, self.draft).iter().map(ToString::to_string));
        if !endangered.is_empty() {
            self.say(format!(
                "Stop: the release owns {}, and removing it deletes those with all that they hold.",
                endangered.join(", ")
            ));
            self.say(
                "First give each the annotation helm.sh/resource-policy=keep in the release, and upgrade it. \
                 Then uninstall it.",
            );
        } else if self.old.has_helm_record() {
            self.say("`helm get manifest` shows all that goes, which may have kinds that import doesn't read.");
            self.run(uninstall);
        } else {
            self.say("Helm has no record of this release, so remove it with the tool that keeps it.");
        }
        kept.iter().for_each(|object| self.run(format!("kubectl apply --server-side -f {0} && rm {0}", file(object))));
    }

    fn delete_replaced(&mut self) {
        let old = self.old;
        let operated = OPERATED_KINDS.iter().flat_map(|kind| old.inventory.of(kind.name)).count();
        let replaced = old.programs.iter().filter(|(_, program)| !program.spec()["template"].is_object()).count();
        // Manifests don't show what else it runs.
        let is_idle = operated == replaced && old.prometheus.is_live();
        old.programs.iter().for_each(|(_, program)| self.run(kubectl("delete", program)));
        match old.operator() {
            Some(operator) if is_idle => self.run(kubectl("delete", operator)),
            _ => self.say("Remove the operator once it has nothing else to run."),
        }
        if old.release == Release::KubePrometheus {
            self.say(
                "Delete the release's other objects that the report calls not needed or gives a copy of, but \
                 not manifests/setup.",
            );
        }
    }

    fn compactor(&mut self) {
        let Some(secret) = self.draft.get(thanos::BUCKET)["name"].as_str() else { return };
        let others = Vec::from_iter(thanos::compactors(self.old, secret).iter().map(|(other, _)| other.to_string()));
        self.say(match &others[..] {
            [] => "Two Compactors corrupt a bucket. Import saw none, but one may run in another cluster.".to_owned(),
            _ => format!("Two Compactors corrupt a bucket, and this one has {}.", others.join(" and ")),
        });
        self.say("Once no other runs, set thanos.compactor.retention, which applies to every block there, and then:");
        self.run(self.narthex("configure --set thanos.compactor.enabled=true"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_a_command() {
        assert_eq!(words(["a-b/c", "a; rm 'b'", ""]), r"a-b/c 'a; rm '\''b'\''' ''");
    }
}
