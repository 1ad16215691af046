//! Our own dashboards, written out as Grafana's JSON.

mod applications;
mod board;
mod fleet;
mod infrastructure;
mod overviews;

use serde_json::{Value, json};

use self::board::{Board, Graph};
use crate::model::StringMap;

pub const DATA_SOURCE_UID: &str = "prometheus";

const BOARDS: [&Board; 7] = [
    &overviews::CLUSTER,
    &overviews::STACK,
    &applications::NAMESPACE,
    &applications::WORKLOAD,
    &applications::POD,
    &infrastructure::NODE,
    &infrastructure::API_SERVER,
];

pub fn uids() -> impl Iterator<Item = &'static str> {
    BOARDS.into_iter().chain([&fleet::FLEET]).map(|board| board.uid)
}

pub fn files(is_hub: bool) -> StringMap {
    let boards = BOARDS.into_iter().chain(is_hub.then_some(&fleet::FLEET));
    boards.map(|board| (format!("{}.json", board.uid), dashboard(board).to_string())).collect()
}

fn data_source() -> Value {
    json!({"type": "prometheus", "uid": DATA_SOURCE_UID})
}

fn dashboard(board: &Board) -> Value {
    let graphs = board.graphs.iter().copied().flatten();
    // All, its first choice, also matches series without the label.
    let mut cluster = variable(&["cluster", "up"]);
    (cluster["includeAll"], cluster["allValue"]) = (json!(true), json!(".*"));
    let variables = [cluster].into_iter().chain(board.variables.iter().map(variable));
    json!({
        "uid": board.uid,
        "title": board.title,
        "tags": ["narthex"],
        "schemaVersion": 39,
        "editable": false,
        "refresh": "1m",
        "time": {"from": "now-3h", "to": "now"},
        "panels": Vec::from_iter(graphs.enumerate().map(|(index, graph)| panel(board, index, graph))),
        "templating": {"list": Vec::from_iter(variables)},
    })
}

fn panel(board: &Board, index: usize, graph: &Graph) -> Value {
    let [title, unit, legend, query] = graph.map(|text| text.replace("SCOPE", board.scope).replace("PART", board.part));
    json!({
        "id": index + 1,
        "type": "timeseries",
        "title": title,
        "datasource": data_source(),
        "gridPos": {"x": index % 2 * 12, "y": index / 2 * 8, "w": 12, "h": 8},
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": []},
        "targets": [{"refId": "A", "datasource": data_source(), "expr": query, "legendFormat": legend}],
    })
}

fn variable([label, series]: &[&str; 2]) -> Value {
    json!({
        "name": label,
        "type": "query",
        "datasource": data_source(),
        "query": format!("query_result(group by ({label}) ({series}))"),
        "regex": format!(r#"/{label}="([^"]+)"/"#),
        // Again for each time range, and in order of name.
        "refresh": 2,
        "sort": 1,
    })
}
