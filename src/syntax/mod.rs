//! The small languages that Prometheus and Kubernetes read.

mod amount;
pub mod cost;
pub mod decode;
pub mod duration;
pub mod exposition;
pub mod flags;
pub mod gzip;
mod literal;
pub mod names;
pub mod promql;
pub mod regex;
pub mod selector;
pub mod size;
pub mod spelling;
pub mod strategic_merge;
pub mod template;
pub mod text;
pub mod version;
pub mod write_request;
pub mod yaml;

/// A user's text as an error message shows it: quoted, on one line and of bounded length.
pub fn shown(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
pub mod testing;
