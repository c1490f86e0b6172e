//! `up` counts clicks with no setting.

use std::path::Path;

use super::running::{Up, command, prepared};
use crate::harness::clicks::counted;
use crate::harness::{BROWSER_AGENT, Connection};

#[test]
fn clicks_outlast_a_stop_and_the_variable_sends_them_elsewhere() {
    let (folder, data) = prepared();
    let mut up = Up::start(&data, &[]);
    up.create("counted");
    let mut visitor = Connection::open(up.redirects);
    visitor.send(format!("GET /counted HTTP/1.1\r\nHost: s\r\nUser-Agent: {BROWSER_AGENT}\r\nConnection: close\r\n\r\n"));
    visitor.read().expect(302);
    assert!(up.process.stop().success());

    let (file, mut again) = (folder.path("clicks.jsonl"), command(&data, &[]));
    again.env("CAROM_CLICKS", &file);
    let mut up = Up::spawn(again, Path::new(&data));
    counted(&up.api, "counted", 1);
    up.get("/counted").expect(302);
    assert!(up.process.stop().success());
    assert_eq!(std::fs::read_to_string(file).unwrap().lines().count(), 1);
}
