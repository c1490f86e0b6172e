//! Each way to connect, and each way in which a server may frame its answers.

use super::scripted::{Reply, Scripted, Seen, right};
use super::{loadtest, number, numbered, report};
use crate::harness::{Folder, Proxy, Value};

const HUNDRED: &str = "--rate 500 --duration 200ms";

#[track_caller]
fn hundred(url: &str, flags: &str) -> Value {
    let report = report(loadtest(url, &format!("{HUNDRED} {flags}")).success());
    assert_eq!(report["requests"], 100);
    report
}

fn connections(server: &Scripted) -> usize {
    server
        .seen()
        .iter()
        .filter(|seen| seen.on_connection == 0)
        .count()
}

#[test]
fn a_real_proxy_counts_as_many_requests_as_the_report_in_every_mode() {
    let proxy = Proxy::with_links(&numbered(100), &[]);
    let mut sent = 0.0;
    for mode in [
        "",
        "--pipeline 16",
        "--connection-per-click",
        "--threads 3 --rate 1000",
    ] {
        let flags = format!("--duration 300ms --connections 4 --miss-ratio 0.2 {mode}");
        sent += number(
            &report(loadtest(&format!("http://{}", proxy.address), &flags).success())["requests"],
        );
        let status = proxy.status();
        let served: f64 = status["workers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| number(&it["requests"]))
            .sum();
        assert_eq!(served, sent, "{mode}");
    }
}

#[test]
fn connections_are_kept_alive_and_carry_a_bot_s_requests_one_at_a_time() {
    let server = Scripted::right();
    hundred(&server.url, "--connections 3");
    assert_eq!(connections(&server), 3);
    for seen in server.seen() {
        let agent = seen
            .head
            .lines()
            .find(|line| line.starts_with("User-Agent:"));
        assert!(agent.unwrap().contains("bot") && seen.head.len() > 400 && !seen.is_pipelined);
    }
}

#[test]
fn pipelined_requests_do_not_wait_for_answers() {
    let server = Scripted::right();
    loadtest(&server.url, "--duration 300ms --connections 1 --pipeline 8").success();
    assert!(server.seen()[0].is_pipelined);
}

#[test]
fn each_click_can_have_its_own_connection() {
    let server = Scripted::right();
    let report = hundred(&server.url, "--connection-per-click --connections 4");
    assert_eq!(report["connections_opened"], 100);
    assert_eq!(connections(&server), 100);
    assert!(server.seen()[0].head.contains("Connection: close"));
}

#[test]
fn chunked_and_close_delimited_answers_and_closed_connections_are_no_errors() {
    fn framed(seen: &Seen, ending: &str) -> String {
        right(seen).replace("Content-Length: 0\r\n\r\n", ending)
    }
    let scripts: [fn(&Seen) -> Reply; 4] = [
        |seen| {
            Reply::Keep(framed(
                seen,
                "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
            ))
        },
        |seen| Reply::Close(framed(seen, "\r\nuntil the end")),
        |seen| {
            Reply::Close(framed(
                seen,
                "Connection: close\r\nContent-Length: 0\r\n\r\n",
            ))
        },
        |seen| match seen.on_connection {
            3 => Reply::Close(String::new()),
            _ => Reply::Keep(right(seen)),
        },
    ];
    for script in scripts {
        hundred(&Scripted::start(script).url, "--connections 2");
    }
    let report = hundred(
        &Scripted::start(scripts[3]).url,
        "--connections 2 --pipeline 4",
    );
    assert!(number(&report["resent"]) > 0.0);
}

#[test]
fn https_needs_a_trusted_certificate_or_leave_to_do_without() {
    // Larger than a TLS record and than a read.
    let body = format!("Content-Length: 100000\r\n\r\n{}", "x".repeat(100_000));
    let server = Scripted::start_tls(move |seen| {
        Reply::Keep(right(seen).replace("Content-Length: 0\r\n\r\n", &body))
    });
    let folder = Folder::new();
    let ca = folder.write("ca.pem", &server.certificate);
    hundred(
        &server.url,
        &format!("--ca {ca} --connections 2 --pipeline 4"),
    );
    hundred(&server.url, "--insecure --connection-per-click");
    assert_eq!(server.seen().len(), 200);
    loadtest(&server.url, HUNDRED).failure("ertificate");
    let other = folder.write(
        "other.pem",
        &Scripted::start_tls(|_| unreachable!()).certificate,
    );
    loadtest(&server.url, &format!("--ca {other}")).failure("invalid peer certificate");
}
