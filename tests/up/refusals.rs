//! What `up` cannot do, it refuses with the cause.

use std::fs;

use super::running::{Up, command, prepared};
use crate::harness::*;

#[test]
fn a_second_up_on_the_same_directory_is_refused() {
    let (_folder, data) = prepared();
    let up = Up::start(&data, &[]);
    finish(command(&data, &[])).failure("another `carom up` is using it");
    up.create("still");
}

#[test]
fn a_taken_port_is_named_with_its_flag() {
    let (folder, taken) = (Folder::new(), listener());
    let address = taken.local_addr().unwrap().to_string();
    finish(command(&folder.path(""), &["--api", &address]))
        .failure(&address)
        .failure("--api")
        .failure("in use");
}

#[test]
fn a_clients_url_in_carom_api_is_named_as_the_cause() {
    let mut up = carom(&["up"]);
    up.env("CAROM_API", "https://api.s.example");
    let Output { code, stderr, .. } = finish(up);
    assert!(
        code == 2 && stderr.contains("CAROM_API is set for `carom link`"),
        "{stderr}"
    );
}

#[test]
fn a_part_that_cannot_start_ends_up_and_the_next_start_works() {
    let (folder, data) = prepared();
    let links = folder.write(
        "links.csv",
        "source,target\ngood,https://example.com/\nbad,nope\n",
    );
    finish(command(&data, &["--links", &links]))
        .failure("links.csv:3")
        .failure("the origin could not start");
    assert!(!folder.root().join("postgres/data/postmaster.pid").exists());

    let mut bad_setting = command(&data, &[]);
    bad_setting.env("CAROM_WORKERS", "many");
    finish(bad_setting)
        .failure("'many'")
        .failure("the proxy could not start");

    Up::start(&data, &[]).get("/good").expect(404);
}

#[test]
fn a_missing_or_mismatched_postgres_is_explained() {
    let (folder, data) = prepared();
    finish(command(&data, &["--postgres-bin", &data])).failure("has no working `initdb`");
    folder.write("postgres/data/PG_VERSION", "999\n");
    finish(command(&data, &[])).failure("written by Postgres 999");
}

#[test]
fn a_directory_of_a_newer_carom_is_left_alone() {
    let folder = Folder::new();
    folder.write("version", "2\n");
    finish(command(&folder.path(""), &[])).failure("Use a newer carom");
    assert_eq!(fs::read_dir(folder.root()).unwrap().count(), 1);
}

#[test]
fn a_key_that_the_database_lacks_is_reported_and_kept() {
    let (folder, data) = prepared();
    let file = folder.write("api-key", "from-another-database\n");
    Up::start(&data, &[])
        .process
        .wait_for_log("does not accept the key");
    assert_eq!(fs::read_to_string(file).unwrap(), "from-another-database\n");
}
