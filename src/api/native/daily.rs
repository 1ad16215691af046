//! The RPCs about targets, queries, alerts and silences.

use k8s_openapi::jiff::Timestamp;
use tonic::Status;

use super::Monitoring;
use super::replies::count;
use crate::api::access::{Caller, Right};
use crate::api::proto::v1;
use crate::monitors::MonitorKind;
use crate::ops::daily::query::{Query, Range};
use crate::ops::daily::series::{Count, Origin};
use crate::ops::daily::silences::{Silence, Wanted};
use crate::ops::daily::{Found, alerts, targets};
use crate::ops::page::{Paging, Search};
use crate::ops::{Error, explain};

pub(super) fn paging(limit: u32, token: &str) -> Result<Paging, Error> {
    Ok(Paging::read(limit, token)?)
}

pub(super) fn search(text: &str) -> Result<Search, Error> {
    Ok(Search::read(text)?)
}

impl Monitoring {
    pub(super) async fn targets(
        &self,
        caller: &Caller,
        request: &v1::ListTargetsRequest,
    ) -> Result<v1::ListTargetsResponse, Status> {
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        let monitor = Some(&request.monitor).filter(|name| !name.is_empty()).map(|name| explain::parse(name));
        let monitor = monitor.transpose()?;
        let audience = match &monitor {
            Some(monitor) => caller.audience(&id, &[monitor.kind], &monitor.namespace, &monitor.name).await?,
            None => caller.audience(&id, &MonitorKind::WITH_TARGETS, &request.monitor_namespace, "").await?,
        };
        let filter = targets::Filter {
            namespace: request.monitor_namespace.clone(),
            monitor,
            job: request.job.clone(),
            health: request.health.clone(),
            search: search(&request.search)?,
        };
        let paging = paging(request.limit, &request.r#continue)?;
        self.synced().await?;
        let Found { page, gaps } = self.ops.list_targets(&id, &filter, &paging, &audience).await?;
        let target = |target: targets::Target| v1::Target {
            fix: target.fix().into(),
            scrape_pool: target.scrape_pool,
            scrape_url: target.scrape_url,
            labels: target.labels.into_iter().collect(),
            health: target.health,
            error: target.last_error,
            last_scrape: target.last_scrape,
            scrape_seconds: target.last_scrape_duration,
            pod: target.pod,
        };
        Ok(v1::ListTargetsResponse {
            targets: page.items.into_iter().map(target).collect(),
            total: count(page.total),
            r#continue: page.next,
            notes: gaps.notes,
            partial: gaps.is_partial,
        })
    }

    pub(super) async fn series(
        &self,
        caller: &Caller,
        request: &v1::CountSeriesRequest,
    ) -> Result<v1::CountSeriesResponse, Status> {
        let (id, inside) = (self.ops.cluster(&request.namespace, &request.name)?, &request.monitor_namespace);
        let audience = caller.audience(&id, &MonitorKind::WITH_TARGETS, inside, "").await?;
        let paging = paging(request.limit, &request.r#continue)?;
        self.synced().await?;
        let (Found { page, gaps }, series) = self.ops.count_series(&id, inside, &paging, &audience).await?;
        let entry = |Count { origin, series, targets }| match origin {
            Origin::Monitor(id) => v1::SeriesCount { monitor: id.to_string(), job: String::new(), series, targets },
            Origin::Job(job) => v1::SeriesCount { monitor: String::new(), job, series, targets },
        };
        Ok(v1::CountSeriesResponse {
            counts: page.items.into_iter().map(entry).collect(),
            total: count(page.total),
            r#continue: page.next,
            notes: gaps.notes,
            partial: gaps.is_partial,
            series,
        })
    }

    pub(super) async fn evaluate(
        &self,
        caller: &Caller,
        request: &v1::QueryRequest,
    ) -> Result<v1::QueryResponse, Status> {
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        caller.require_right(Right::QUERY, &id).await?;
        let query = Query::read(&request.query, &request.time, &request.range, &request.step, Timestamp::now());
        let query = query.map_err(Error::Invalid)?;
        self.synced().await?;
        let answer = self.ops.query(&id, &query).await?;
        let series = answer.series.into_iter().map(|series| {
            let (times, values) = series.points.into_iter().unzip();
            v1::Series { labels: series.labels.into_iter().collect(), times, values }
        });
        let Range { start, end, step } = answer.range.unwrap_or_default();
        Ok(v1::QueryResponse {
            r#type: answer.kind,
            series: series.collect(),
            text: answer.text,
            warnings: answer.warnings,
            start,
            end,
            step,
        })
    }

    pub(super) async fn alerts(
        &self,
        caller: &Caller,
        request: &v1::ListAlertsRequest,
    ) -> Result<v1::ListAlertsResponse, Status> {
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        let (state, matchers) = (request.state.clone(), request.matchers.clone());
        let filter = alerts::Filter { state, matchers, search: search(&request.search)? };
        let (paging, may_query) = (paging(request.limit, &request.r#continue)?, caller.has(Right::QUERY, &id).await?);
        self.synced().await?;
        let Found { page, gaps } = self.ops.list_alerts(&id, &filter, &paging, may_query).await?;
        let alert = |alert: alerts::Alert| v1::Alert {
            labels: alert.labels.into_iter().collect(),
            state: alert.state,
            since: alert.active_at,
            annotations: alert.annotations.into_iter().collect(),
            silenced_by: alert.silenced_by,
        };
        Ok(v1::ListAlertsResponse {
            alerts: page.items.into_iter().map(alert).collect(),
            total: count(page.total),
            r#continue: page.next,
            notes: gaps.notes,
            partial: gaps.is_partial,
        })
    }

    pub(super) async fn silences(
        &self,
        caller: &Caller,
        request: &v1::ListSilencesRequest,
    ) -> Result<v1::ListSilencesResponse, Status> {
        let id = self.cluster(caller, "get", &request.namespace, &request.name).await?;
        let (search, paging) = (search(&request.search)?, paging(request.limit, &request.r#continue)?);
        self.synced().await?;
        let Found { page, gaps } = self.ops.list_silences(&id, request.expired, &search, &paging).await?;
        Ok(v1::ListSilencesResponse {
            silences: page.items.into_iter().map(Into::into).collect(),
            total: count(page.total),
            r#continue: page.next,
            notes: gaps.notes,
        })
    }

    pub(super) async fn silence(
        &self,
        caller: &Caller,
        request: &v1::AddSilenceRequest,
    ) -> Result<v1::Silence, Status> {
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        caller.require_right(Right::ADD_SILENCES, &id).await?;
        let v1::AddSilenceRequest { matchers, comment, duration, starts, .. } = request;
        self.synced().await?;
        let wanted = Wanted { matchers, comment, duration, starts, author: caller.name() };
        Ok(self.ops.add_silence(&id, &wanted).await?.into())
    }

    pub(super) async fn end_silence(&self, caller: &Caller, request: &v1::ExpireSilenceRequest) -> Result<(), Status> {
        let id = self.ops.cluster(&request.namespace, &request.name)?;
        caller.require_right(Right::EXPIRE_SILENCES, &id).await?;
        self.synced().await?;
        Ok(self.ops.expire_silence(&id, &request.id, caller.name()).await?)
    }
}

impl From<Silence> for v1::Silence {
    fn from(silence: Silence) -> Self {
        Self {
            matchers: silence.matchers(),
            state: silence.state().into(),
            starts: silence.starts(),
            ends: silence.ends(),
            id: silence.id,
            author: silence.created_by,
            comment: silence.comment,
        }
    }
}
