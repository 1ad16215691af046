//! One default alert.

pub struct Alert {
    pub name: &'static str,
    pub severity: &'static str,
    pub pending: &'static str,
    /// `$CLUSTER` stands for the cluster's namespace and name, and `$THRESHOLD` for `threshold`.
    pub expr: &'static str,
    pub threshold: Option<f64>,
    pub summary: &'static str,
    /// What to do about it.
    pub action: &'static str,
}

pub const WARNING: Alert =
    Alert { name: "", severity: "warning", pending: "15m", expr: "", threshold: None, summary: "", action: "" };
