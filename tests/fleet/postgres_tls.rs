//! `sslmode`, against a real Postgres.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use super::pki::{Ca, Pair, own_ip};
use crate::harness::*;

/// A Postgres on TCP, and its URL. `rule` is the kind of connection that `pg_hba.conf` admits.
fn listening(pair: Option<&Pair>, rule: &str) -> (Postgres, String) {
    let address = free_address();
    let postgres = Postgres::start_on_tcp(address, |data| {
        fs::write(
            data.join("postgresql.auto.conf"),
            format!("ssl = {}\n", pair.is_some()),
        )
        .unwrap();
        let rules = format!("{rule} all all all trust\n");
        fs::write(data.join("pg_hba.conf"), rules).unwrap();
        let owner = data.metadata().unwrap().uid();
        let files = pair.map(|pair| [(&pair.cert, "server.crt"), (&pair.key, "server.key")]);
        for (from, name) in files.into_iter().flatten() {
            let to = data.join(name);
            fs::copy(from, &to).unwrap();
            fs::set_permissions(&to, Permissions::from_mode(0o600)).unwrap();
            chown(&to, Some(owner), None).unwrap();
        }
    });
    (
        postgres,
        format!("postgres://carom:hunter2@{address}/postgres"),
    )
}

fn connect(url: &str, settings: &str, flags: &[&str]) -> Output {
    let url = format!("{url}?{settings}");
    let output = run(&[&["key", "create", "--database-url", &url], flags].concat());
    assert!(!output.stderr.contains("hunter2"), "{output:?}");
    output
}

#[test]
fn every_connection_of_an_origin_uses_tls_the_listening_one_too() {
    let ca = Ca::new();
    let (postgres, url) = listening(Some(&ca.issue("db", &own_ip())), "host");
    let secured = format!("{url}?sslmode=verify-full&sslrootcert={}", ca.file);
    let origin = Process::spawn(Origin::command(&postgres, &["--database-url", &secured]));
    Client::new(origin.listening("api"))
        .get("/ready")
        .expect(200);
    let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    let mut count = |condition: &str| -> i64 {
        let ours = "pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name = 'carom'";
        let sql = format!("SELECT count(*) FROM {ours} AND {condition}");
        client.query_one(&sql, &[]).unwrap().get(0)
    };
    eventually("the origin listens", || {
        count("ssl AND query LIKE '%min(id) FROM outbox%'") > 0
    });
    assert_eq!(count("NOT ssl"), 0);
}

#[test]
fn each_sslmode_checks_what_it_promises() {
    let (ca, other) = (Ca::new(), Ca::new());
    let (_postgres, url) = listening(Some(&ca.issue("db", "db.example")), "hostssl");
    let (ours, theirs) = (["--ca", &ca.file], ["--ca", &other.file]);
    connect(&url, "", &[]).success();
    connect(&url, "sslmode=require", &[]).success();
    connect(&url, "sslmode=verify-ca", &ours).success();
    connect(&url, "sslmode=disable", &[]).failure("no encryption");
    connect(&url, "sslmode=require", &theirs).failure("issuer is unknown");
    connect(&url, "sslmode=verify-ca", &[]).failure("issuer is unknown");
    connect(&url, "sslmode=verify-full", &ours).failure("not valid for name");
    connect(&url, "", &ours).failure("not valid for name");
    connect(&url, "sslmode=verify", &[]).failure("sslmode must be");
    connect(&url, "sslrootcert=/missing.pem", &[]).failure("sslrootcert: /missing.pem");

    let (ip, port) = (own_ip(), url::Url::parse(&url).unwrap().port().unwrap());
    let pairs = format!(
        "host=db.example hostaddr={ip} port={port} user=carom dbname=postgres sslmode=verify-full sslrootcert='{}'",
        ca.file
    );
    run(&["key", "create", "--database-url", &pairs]).success();
}

#[test]
fn only_prefer_falls_back_to_plain_text() {
    let ca = Ca::new();
    let pair = ca.issue("db", &own_ip());
    for (pair, refusal) in [(None, "does not support TLS"), (Some(&pair), "pg_hba.conf")] {
        let (_postgres, url) = listening(pair, "hostnossl");
        connect(&url, "sslmode=prefer", &[]).success();
        connect(&url, "sslmode=require", &[]).failure(refusal);
        connect(&url, "", &["--ca", &ca.file]).failure(refusal);
    }
}
