//! Batches of clicks as a proxy sends them, and the statistics that they lead to.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Client, eventually_some};

pub(crate) const PERSON: &str =
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
/// The `agent` of a crawler's click.
pub(crate) const BOT: usize = 1;

/// Unix milliseconds.
pub(crate) fn now() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_millis() as i64
}

/// A person's click on `path` just now, unless `fields` say otherwise.
pub(crate) fn click(path: &str, mut fields: Value) -> Value {
    let given = fields.as_object_mut().unwrap();
    given.entry("time").or_insert(now().into());
    given.insert("path".into(), path.into());
    fields
}

/// One click by each of `count` people.
pub(crate) fn people(path: &str, count: u64) -> impl Iterator<Item = Value> {
    (0..count).map(move |visitor| click(path, json!({"visitor": visitor})))
}

pub(crate) fn batch(id: &str, clicks: impl IntoIterator<Item = Value>) -> Value {
    let clicks: Vec<_> = clicks.into_iter().collect();
    json!({"carom": 1, "id": id, "agents": [PERSON, "curl/8.5.0"], "clicks": clicks})
}

/// The statistics of the last week, once they hold `clicks` by people. More than that is a failure.
#[track_caller]
pub(crate) fn counted(api: &Client, code: &str, clicks: u64) -> Value {
    let stats = eventually_some(&format!("{code} has {clicks} clicks"), || {
        let answer = api.get(&format!("/v1/urls/{code}/stats"));
        let stats = (answer.status != 503).then(|| answer.expect(200).json())?;
        (stats["total_clicks"].as_u64().unwrap() >= clicks).then_some(stats)
    });
    assert_eq!(stats["total_clicks"], clicks, "{stats}");
    stats
}

/// One series of an origin's metrics, named without `carom_origin_`.
#[track_caller]
pub(crate) fn origin_metric(api: &Client, series: &str) -> f64 {
    let (page, name) = (
        api.get("/metrics").text(),
        format!("carom_origin_{series} "),
    );
    let value = page.lines().find_map(|line| line.strip_prefix(&name));
    value.expect(series).parse().unwrap()
}
