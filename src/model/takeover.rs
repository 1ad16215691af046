//! The section `takeover`: the move from a stack that ran before.

use super::workload::section;
use super::{StringMap, is_default};

section! {
    /// For the move from another stack. It can be removed once that is gone.
    Takeover {
        /// Runs beside the old stack: no alerts, remote writes, bucket or Ingresses, and the claims stay with it.
        #[serde(skip_serializing_if = "is_default")]
        side_by_side: bool,
        /// For a pod, such as prometheus-0, the old stack's claim whose volume it takes over.
        #[serde(skip_serializing_if = "is_default")]
        claims: StringMap,
    }
}
