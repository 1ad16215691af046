//! A job's text in memory. Most of it is relabeling steps that many jobs share, and those are kept once.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The first that matches is taken. One that jobs no longer have does no harm, and only saves nothing.
const COMMON: [&str; 6] = [
    r#"{action: drop,regex: "Failed|Succeeded",source_labels: [__meta_kubernetes_pod_phase]},"#,
    "{action: drop,regex: \"true;false\",source_labels: [\
     __meta_kubernetes_endpointslice_endpoint_conditions_terminating,\
     __meta_kubernetes_endpointslice_endpoint_conditions_ready]},",
    "{regex: \"IPv6;([0-9.]+);(.+)\",replacement: \"$1:$2\",source_labels: [\
     __meta_kubernetes_endpointslice_address_type,__meta_kubernetes_pod_ip,__meta_kubernetes_endpointslice_port],\
     target_label: __address__},",
    "{source_labels: [__meta_kubernetes_namespace],target_label: namespace},\
     {source_labels: [__meta_kubernetes_pod_name],target_label: pod},\
     {source_labels: [__meta_kubernetes_pod_container_name],target_label: container},",
    "{regex: \"Node;(.*)\",source_labels: [\
     __meta_kubernetes_endpointslice_address_target_kind,__meta_kubernetes_endpointslice_address_target_name],\
     target_label: node},{source_labels: [__meta_kubernetes_service_name],target_label: service},",
    "{source_labels: [__meta_kubernetes_service_name],target_label: job},",
];

/// It is stored as the whole text, so `COMMON` is free to change.
#[derive(PartialEq, Eq)]
pub struct JobText {
    own: Box<str>,
    /// Where in `own` something was left out, and its index in `COMMON`.
    gaps: Box<[(usize, usize)]>,
}

impl JobText {
    pub fn new(text: &str) -> Self {
        let (mut own, mut gaps) = (String::new(), Vec::new());
        let mut rest = text;
        while let Some(brace) = rest.find('{') {
            let (before, step) = rest.split_at(brace);
            own.push_str(before);
            rest = match COMMON.iter().position(|common| step.starts_with(common)) {
                Some(index) => {
                    gaps.push((own.len(), index));
                    &step[COMMON[index].len()..]
                }
                None => {
                    own.push('{');
                    &step[1..]
                }
            };
        }
        own.push_str(rest);
        // Copies, because shrinking in place leaves holes in the heap.
        Self { own: own.as_str().into(), gaps: gaps.as_slice().into() }
    }

    /// Of the whole text, in bytes.
    pub fn len(&self) -> usize {
        self.own.len() + self.gaps.iter().map(|(_, index)| COMMON[*index].len()).sum::<usize>()
    }
}

impl fmt::Display for JobText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = 0;
        for &(place, index) in &self.gaps {
            f.write_str(&self.own[written..place])?;
            f.write_str(COMMON[index])?;
            written = place;
        }
        f.write_str(&self.own[written..])
    }
}

impl Serialize for JobText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for JobText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::new(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitors::tests::Cluster;
    use crate::monitors::{MonitorKind, compile};

    #[test]
    fn any_text_comes_back_whole() {
        let cut_short = &COMMON[0][..20];
        let pieces: Vec<_> = COMMON.into_iter().chain(["{", "}", "é", "\"\\\n", cut_short]).collect();
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let kept = JobText::new(&text);
            assert_eq!((kept.to_string(), kept.len()), (text.clone(), text.len()));
            let stored = serde_json::to_string(&kept).unwrap();
            assert_eq!(stored, serde_json::to_string(&text).unwrap());
            assert!(serde_json::from_str::<JobText>(&stored).unwrap() == kept);
        }
    }

    #[test]
    fn a_plain_service_monitor_has_all_the_common_steps() {
        let (cluster, spec) = (Cluster::default(), r#"{"selector": {}, "endpoints": [{"port": "web"}]}"#);
        let compiled = compile(MonitorKind::ServiceMonitor, "shop", "web", spec, &cluster.context(false)).unwrap();
        let text = compiled.jobs()[0].open_text();
        assert_eq!(JobText::new(&text).gaps.len(), COMMON.len(), "bring COMMON up to date with {text}");
    }
}
