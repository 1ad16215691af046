//! What to do about the problems whose message is another program's word on the cause.

/// Empty for a reason whose message has its own fix, or that passes by itself.
pub fn likely_fix(reason: &str) -> &'static str {
    match reason {
        "ImagePullFailed" => "Check the version, the registry and imagePullSecrets",
        "CrashLoop" => "Correct what the container complains of, or roll back. Its log has more",
        "CannotStart" => "Create the Secret or ConfigMap that the pod needs, or stop naming it",
        "Unschedulable" => "Make room on a node, or change the component's resources, nodeSelector or tolerations",
        "PodRefused" | "Refused" => "Change the quota or policy that refuses it, or the settings that it objects to",
        "ClaimUnbound" => "Check the StorageClass's provisioner, or choose another storageClass",
        "TrialFailed" => "Correct the flag, template, claim or Secret. The old pods run until then",
        "ConfigRefused" => "Roll back the last change. Prometheus's log says what it refuses",
        "ConfigUnconfirmed" => "Allow Narthex or the API server to reach the pods' ports",
        "WatchFailing" => "Check Narthex's permissions and the API server. Narthex's log has the error",
        "SamplesFailing" => "Check the remote write's address and credentials, and the receiver's log",
        _ => "",
    }
}
