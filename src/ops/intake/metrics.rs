//! The intake's metrics, by member.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::{Intake, now, verdict};
use crate::metrics::Labels;

impl Intake {
    /// In OpenMetrics text. They are made anew each time, so a member that is removed leaves no series.
    pub fn metrics(&self) -> String {
        let [samples, refusals] = [(); 2].map(|()| Family::<Labels, Counter>::default());
        let [states, last_writes] = [(); 2].map(|()| Family::<Labels, Gauge>::default());
        let (closure, now) = (self.hub.closure(), now());
        for seat in self.roster.seats() {
            let seat = seat.lock();
            let (member, traffic) = (("member", seat.member.name.clone()), &seat.traffic);
            let state = verdict::status(&seat.member, traffic, closure.as_deref(), now).state;
            states.get_or_create(&vec![member.clone(), ("state", format!("{state:?}"))]).set(1);
            for (reason, count) in &traffic.refusals_total {
                refusals.get_or_create(&vec![member.clone(), ("reason", format!("{reason:?}"))]).inc_by(*count);
            }
            if let Some(time) = traffic.last_write {
                last_writes.get_or_create(&vec![member.clone()]).set(time.0);
            }
            samples.get_or_create(&vec![member]).inc_by(traffic.samples_total);
        }
        let mut registry = Registry::with_prefix("narthex_intake");
        registry.register("samples", "Samples that the store has accepted", samples);
        registry.register("refusals", "Writes that were refused", refusals);
        registry.register("member_state", "1 for the state that a member is in", states);
        registry.register("last_write_timestamp_seconds", "When the store last accepted samples", last_writes);
        let mut text = String::new();
        // Writing to a String can't fail.
        let _ = encode(&mut text, &registry);
        text
    }
}
