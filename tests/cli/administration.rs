//! Takedowns and the audit log.

use super::{TARGET, cells, link, parsed, start};

#[test]
fn an_administrator_takes_down_anothers_link_by_its_url_and_lifts_that() {
    let (_postgres, origin) = start(&[]);
    let key = origin.new_key("ann", &["read", "write"]);
    let ann = |words: &str| link(&origin, &format!("{words} --api-key {key}"));
    ann(&format!("create {TARGET} --alias a")).success();
    ann("takedown a --reason envy").failure("scope admin");
    link(&origin, "disable a").failure("this account has no link");
    link(&origin, "takedown b --reason spam").failure("there is no link");
    let takedown = parsed(link(
        &origin,
        "takedown http://s.example/a --reason phishing --json",
    ));
    assert_eq!(
        cells(ann("show a"))[2..4],
        [["state", "taken-down"], ["reason", "phishing"]]
    );
    ann("enable a").failure("phishing");
    assert_eq!(
        cells(link(&origin, &format!("lift {}", takedown["id"])))[1][3],
        "lifted"
    );
    assert_eq!(cells(ann("show a"))[2], ["state", "active"]);
    for subject in ["--target example.com", "--account ann"] {
        link(&origin, &format!("takedown {subject} --reason spam")).success();
    }
    let subjects = cells(link(&origin, "takedowns"))
        .into_iter()
        .map(|row| row[2].clone());
    assert_eq!(
        subjects.collect::<Vec<_>>(),
        ["SUBJECT", "ann", "example.com", "/a"]
    );
}

#[test]
fn the_audit_log_tells_the_story_of_a_deleted_link() {
    let (_postgres, origin) = start(&[]);
    origin.create("a", TARGET);
    origin.create("b", TARGET);
    link(&origin, &format!("edit a --url {TARGET}new")).success();
    link(&origin, "delete a").success();
    let rows = cells(link(&origin, "audit http://s.example/a"));
    assert_eq!(
        rows.iter().map(|row| &row[2]).collect::<Vec<_>>(),
        ["ACTION", "delete", "edit", "create"]
    );
    assert_eq!(rows[2][1], "default (key 1)");
    assert_eq!(rows[2][5], format!("long_url={TARGET}→{TARGET}new"));
    assert_eq!(
        parsed(link(&origin, "audit --account * --json")),
        origin.api.get("/v1/audit?account=*").json()
    );
}
