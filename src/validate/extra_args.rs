//! `extraArgs`.

use crate::fault::Faults;
use crate::syntax::flags;

/// A flag that Narthex depends on, and what to do instead.
pub type Reserved = (&'static str, &'static str);

const CONFIG: &str = "remove it; Narthex delivers the config there";
const DATA: &str = "remove it; the data must stay on the volume";
const REACHED: &str = "remove it; Narthex and Kubernetes must reach the pod over plain HTTP at its usual port";
const TENANT: &str = "remove it; a member could then write as another";
const PATH: &str = "use externalUrl, which may have a path";

pub const PROMETHEUS: &[Reserved] = &[
    ("agent", "remove it; an agent loads no rules, so no config could be confirmed"),
    ("config.file", CONFIG),
    ("config.auto-reload", CONFIG),
    ("config.auto-reload-interval", CONFIG),
    ("enable-feature", "use prometheus.enableFeatures, which adds to Narthex's own"),
    ("storage.tsdb.path", DATA),
    ("web.config.file", REACHED),
    ("web.listen-address", REACHED),
    ("web.external-url", PATH),
    ("web.route-prefix", PATH),
];

pub const ALERTMANAGER: &[Reserved] = &[
    ("config.file", CONFIG),
    ("storage.path", DATA),
    ("cluster.peer", "remove it; the replicas find each other, and their silences, through it"),
    ("web.config.file", REACHED),
    ("web.listen-address", REACHED),
    ("web.external-url", PATH),
    ("web.route-prefix", PATH),
];

pub const THANOS: &[Reserved] = &[
    ("data-dir", DATA),
    ("tsdb.path", DATA),
    ("rule-file", CONFIG),
    ("label", "use prometheus.externalLabels"),
    ("objstore.config", "use storage.objstoreSecret"),
    ("objstore.config-file", "use storage.objstoreSecret"),
    ("grpc-address", REACHED),
    ("http-address", REACHED),
    ("http.config", REACHED),
    ("remote-write.address", REACHED),
    ("receive.hashrings", "use hub.ingesters"),
    ("receive.hashrings-file", "use hub.ingesters"),
    ("receive.local-endpoint", "remove it; routers and ingesters are separate pods"),
    ("receive.tenant-header", TENANT),
    ("receive.tenant-label-name", TENANT),
    ("receive.split-tenant-label-name", TENANT),
    ("web.external-prefix", PATH),
    ("web.route-prefix", PATH),
];

pub const NODE_EXPORTER: &[Reserved] = &[("web.listen-address", "use nodeExporter.port"), ("web.config.file", REACHED)];
pub const KUBE_STATE_METRICS: &[Reserved] = &[("port", REACHED), ("telemetry-port", REACHED), ("tls-config", REACHED)];
pub const ADAPTER: &[Reserved] = &[("config", CONFIG), ("secure-port", "use prometheusAdapter.port")];

/// No fault quotes a value, which may be a secret.
pub fn check(path: &str, arguments: &[String], reserved: &[Reserved], faults: &mut Faults) {
    for (index, argument) in arguments.iter().enumerate() {
        let is_value = index > 0 && flags::may_take_next(&arguments[index - 1]);
        let fault = match flags::name(argument) {
            None if is_value => continue,
            None => "must be a flag, such as --log.level=debug".to_owned(),
            Some(name) if name.contains(char::is_whitespace) => "must have = between the flag and its value".into(),
            Some(name) => match reserved.iter().find(|(own, _)| *own == name) {
                Some((_, advice)) => format!("--{name} can't be changed: {advice}"),
                None => continue,
            },
        };
        faults.add(format!("{path}[{index}]"), fault);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_pass_and_none_that_delivery_needs() {
        let arguments = ["--a", "1", "2", "--log.level debug", "--no-config.auto-reload", "--config.file=x", "--b=c d"];
        let mut faults = Faults::default();
        check("a", &arguments.map(String::from), PROMETHEUS, &mut faults);
        assert_eq!(Vec::from_iter(faults.iter().map(|fault| &*fault.path)), ["a[2]", "a[3]", "a[4]", "a[5]"]);
        assert!(faults.to_string().contains("--config.file can't be changed"));
    }
}
