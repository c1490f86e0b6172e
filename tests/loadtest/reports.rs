//! The sweep, and the files that a run leaves.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::Deserializer;
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};

use super::scripted::{Reply, Scripted, right};
use super::{loadtest, number, report};
use crate::harness::Folder;

/// Answers 50 requests a second on a connection, at most.
fn slow() -> Scripted {
    Scripted::start(|seen| {
        sleep(Duration::from_millis(20));
        Reply::Keep(right(seen))
    })
}

#[test]
fn a_sweep_ends_between_a_rate_that_held_and_one_that_did_not() {
    let server = slow();
    let output = loadtest(
        &server.url,
        "--sweep --max-p99 600ms --rate 40 --duration 250ms --connections 1",
    );
    let report = report(output.success());
    let highest = number(&report["sweep"]["highest_rate"]);
    // The last of the requests of 250 ms is answered within 850 ms only up to this rate.
    assert!(highest <= 172.0, "{report}");
    assert_eq!(number(&report["settings"]["rate"]), highest);
    assert!(number(&report["latency_us"]["p99"]) <= 600_000.0);
    let steps = report["sweep"]["steps"].as_array().unwrap();
    let mut failed = steps.iter().filter(|step| step["held"] == false);
    assert!(
        failed.any(|step| number(&step["rate"]) <= highest * 1.05 + 1.0),
        "{report}"
    );
}

#[test]
fn a_sweep_fails_if_no_rate_holds() {
    let server = slow();
    let output = loadtest(
        &server.url,
        "--sweep --max-p99 1ms --rate 40 --duration 100ms",
    );
    assert!(report(output.failure("over the --max-p99"))["sweep"]["highest_rate"].is_null());
}

#[test]
fn the_histogram_log_adds_up_to_the_report() {
    let (server, folder) = (Scripted::right(), Folder::new());
    let path = folder.path("run.hlog");
    let flags = format!("--rate 500 --duration 1s --threads 2 --max-p99 30s --hdr-log {path}");
    let report = report(loadtest(&server.url, &flags).success());
    let (log, mut all, mut intervals) = (
        fs::read(path).unwrap(),
        Histogram::<u64>::new(3).unwrap(),
        0,
    );
    for entry in IntervalLogIterator::new(&log) {
        if let LogEntry::Interval(interval) = entry.unwrap() {
            let bytes = BASE64_STANDARD
                .decode(interval.encoded_histogram())
                .unwrap();
            all += Deserializer::new()
                .deserialize::<u64, _>(&mut &bytes[..])
                .unwrap();
            intervals += 1;
        }
    }
    assert_eq!(all.len(), 500);
    assert_eq!(intervals, report["series"].as_array().unwrap().len());
    let ratio = all.value_at_quantile(0.99) as f64 / 1e3 / number(&report["latency_us"]["p99"]);
    assert!((0.99..1.01).contains(&ratio), "{ratio}");
}

#[test]
fn the_page_lays_runs_side_by_side_and_keeps_labels_as_text() {
    let (server, folder) = (Scripted::right(), Folder::new());
    let (run, page) = ("--rate 200 --duration 500ms", folder.path("report.html"));
    let earlier = loadtest(&server.url, &format!("{run} --label <script>before"))
        .success()
        .stdout;
    let file = folder.write("before.json", &earlier);
    loadtest(
        &server.url,
        &format!("{run} --label after --html {page} --compare {file}"),
    )
    .success();
    let html = fs::read_to_string(&page).unwrap();
    assert!(html.contains("&#60;script&#62;before</th>") && html.contains("after</th>"));
    assert_eq!(html.matches("<svg").count(), 3);
    assert_eq!(html.matches(r#"<path class="solid" d="M"#).count(), 6);
    for unwanted in ["<script", "src=", "href=", "url(", "NaN"] {
        assert!(!html.contains(unwanted), "{unwanted}");
    }
    for (content, cause) in [
        ("{}", "not the output of"),
        (r#"{"version":2}"#, "needs a newer carom"),
    ] {
        let file = folder.write("other.json", content);
        loadtest(&server.url, &format!("--html {page} --compare {file}")).failure(cause);
    }
    assert_eq!(fs::read_to_string(&page).unwrap(), html);
}
