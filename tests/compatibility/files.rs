//! Files that people keep: exports, the file of clicks, the access log and a load test's report.

use super::fixture::{Fixture, assert_keeps};
use super::record::{self, json_lines};
use crate::harness::*;

#[test]
fn stored_files_are_read_and_continued() {
    Fixture::all().iter().for_each(open);
}

pub(super) fn open(fixture: &Fixture) {
    let exported = json_lines(&fixture.text("export.jsonl"));
    for name in ["export.jsonl", "export.csv"] {
        let read = run(&["convert", &fixture.path(name)]).success().stdout;
        assert_keeps(&json_lines(&read).into(), &exported.clone().into(), name);
    }

    let page = fixture.path("report.html");
    replay(
        fixture,
        &[
            "--compare",
            &fixture.path("loadtest.json"),
            "--html",
            &page,
            "--label",
            "new",
        ],
    );
    assert!(fixture.text("report.html").contains("the stored run"));

    // The same visit gives the same line, so a visitor stays one person across releases.
    record::log_a_visit(fixture);
    for name in ["clicks.jsonl", "access.jsonl"] {
        let [mut old, new] = json_lines(&fixture.text(name)).try_into().unwrap();
        assert_eq!(old["time"].is_string(), new["time"].is_string());
        old["time"] = new["time"].clone();
        assert_keeps(&new, &old, name);
    }
}

/// A short load test with the requests of the stored access log.
pub(super) fn replay(fixture: &Fixture, args: &[&str]) -> Output {
    let server = Mock::start(|request| match request.target.as_str() {
        "/find?lang=en&id=7" => {
            Response::new(302).with_header("location", "https://example.com/seven")
        }
        _ => Response::new(500),
    });
    let mut command = carom(&[
        "loadtest",
        &server.url(),
        "--links",
        &fixture.path("export.csv"),
    ]);
    command.args(["--replay", &fixture.path("access.jsonl")]);
    command.args("--rate 100 --duration 100ms --connections 1 --timeout 60s".split(' '));
    if !args.contains(&"--label") {
        command.args(["--label", "the stored run"]);
    }
    command.args(args);
    finish(command).success()
}
