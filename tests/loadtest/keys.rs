//! Which paths are asked for.

use super::scripted::Scripted;
use super::{loadtest, report};
use crate::harness::Folder;

/// The 1,000 paths that these flags ask for, in order.
fn paths(flags: &str) -> Vec<String> {
    let server = Scripted::right();
    let flags = format!("--rate 10000 --duration 100ms --connections 1 --pipeline 16 {flags}");
    assert_eq!(
        report(loadtest(&server.url, &flags).success())["requests"],
        1000
    );
    server.paths()
}

fn count(paths: &[String], path: &str) -> usize {
    paths.iter().filter(|each| *each == path).count()
}

#[test]
fn a_seed_repeats_its_keys_and_another_does_not() {
    let first = paths("--seed 7 --miss-ratio 0.1");
    assert_eq!(first, paths("--seed 7 --miss-ratio 0.1"));
    assert_ne!(first, paths("--seed 8 --miss-ratio 0.1"));
}

#[test]
fn the_most_popular_link_gets_the_share_that_its_distribution_gives_it() {
    for (flags, expected) in [
        ("--zipf", 150..240),
        ("--zipf 2", 550..670),
        ("--zipf 0", 1..25),
        ("--zipf 0 --viral 0.8", 760..840),
    ] {
        let hits = count(&paths(flags), "/0");
        assert!(expected.contains(&hits), "{flags}: {hits}");
    }
}

#[test]
fn a_share_of_requests_is_for_unknown_paths() {
    let unknown = paths("--miss-ratio 0.3")
        .iter()
        .filter(|path| path.len() > 3)
        .count();
    assert!((250..350).contains(&unknown), "{unknown}");
}

#[test]
fn a_log_is_replayed_in_order_and_round_again() {
    let folder = Folder::new();
    let log = folder.write(
        "access.log",
        "192.0.2.1 - - [01/Mar/2031:12:00:00 +0000] \"GET /7 HTTP/1.1\" 302 0 \"-\" \"curl\"\r\n\
         192.0.2.1 - - [01/Mar/2031:12:00:01 +0000] \"POST /8 HTTP/1.1\" 405 0\n\n\
         /unknown?a=1\n\
         https://s.example/9\n",
    );
    assert_eq!(
        paths(&format!("--replay {log}"))[..4],
        ["/7", "/unknown?a=1", "/9", "/7"]
    );
    let (server, prose) = (
        Scripted::right(),
        folder.write("notes.txt", "no requests here"),
    );
    loadtest(&server.url, &format!("--replay {prose}")).failure("no GET or HEAD request");
}
