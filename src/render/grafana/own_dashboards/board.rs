//! A dashboard as a table.

/// Title, unit, legend and query.
pub type Graph = [&'static str; 4];

pub struct Board {
    pub uid: &'static str,
    pub title: &'static str,
    /// Each is a label's name, and the query whose series have its choices.
    pub variables: &'static [[&'static str; 2]],
    pub graphs: &'static [&'static [Graph]],
    /// Stands in for `SCOPE`: the matchers that apply the variables and `$cluster`.
    pub scope: &'static str,
    /// Stands in for `PART`: the label of what the dashboard's subject consists of.
    pub part: &'static str,
}

pub const PLAIN: Board =
    Board { uid: "", title: "", variables: &[], graphs: &[], scope: r#"cluster=~"$cluster""#, part: "" };
