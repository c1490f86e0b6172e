//! What a later release stored is refused with a remedy, and left as it is.
//!
//! The same is shown elsewhere for a state file, a schema, a pushed snapshot, a batch of clicks, a report and `--data`.

use super::fixture::Fixture;
use super::tables::hand_over;
use crate::harness::clicks::counted;
use crate::harness::*;

fn newest() -> Fixture {
    Fixture::all().pop().unwrap()
}

#[test]
fn a_newer_snapshot_is_refused_in_both_forms() {
    let fixture = newest();
    let text = fixture.text("snapshot.jsonl");
    let (_, links) = text.split_once('\n').unwrap();
    let file = fixture
        .folder
        .write("newer.jsonl", format!("{{\"carom\":99}}\n{links}"));
    for command in [
        carom(&["convert", &file, "--skip-invalid"]),
        Proxy::command(&["--links", &file, "--skip-invalid"]),
    ] {
        finish(command).failure("99").failure("upgrade carom");
    }

    let mut successor = Proxy::command(&[]);
    let _line = hand_over(&mut successor, b"carom-state 99\n");
    finish(successor)
        .failure("version 99")
        .failure("upgrade carom");
}

#[test]
fn newer_clicks_in_the_database_are_kept_for_a_newer_origin() {
    let fixture = newest();
    let postgres = fixture.restore();
    // The version is a record's first byte, and a spooled batch's first field.
    postgres.execute(
        r#"UPDATE click_inbox SET packed = '\x63' || packed;
           UPDATE click_rollups SET summary = '\x63' || summary WHERE path = '/api';
           UPDATE click_spool SET batch = regexp_replace(encode(batch, 'escape'), '\d+', '99')::bytea"#,
    );
    let count = "SELECT (SELECT count(*) FROM click_inbox) + (SELECT count(*) FROM click_spool)";
    let waiting: i64 = postgres.value(count);
    let files = fixture.path("more-parquet");
    let origin = fixture.origin(&postgres, &["--parquet", &files, "--parquet-every", "0s"]);
    origin.api.get("/v1/urls/api/stats?window=all").expect(503);
    for job in ["answering 503", "cannot add clicks", "cannot write Parquet"] {
        let line = origin.wait_for_log(job);
        assert!(
            line.contains("version 99") && line.contains("upgrade carom"),
            "{line}"
        );
    }
    assert_eq!(postgres.value::<i64>(count), waiting);
    origin.create("other", "https://example.com/");
    counted(&origin.api, "other", 0);
}
