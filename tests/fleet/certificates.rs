//! Which certificate a server shows, on the admin API.

use rustls::HandshakeKind;

use super::pki::{Ca, Pair, fetch, own_ip};
use crate::harness::*;

fn serving(pairs: &[&Pair]) -> Proxy {
    let flags = pairs.iter().flat_map(|pair| pair.flags());
    Proxy::start(&Vec::from_iter(flags.chain(["--admin-tls"])))
}

#[test]
fn an_exact_name_beats_a_wildcard_and_the_first_is_the_default() {
    let ca = Ca::new();
    let first = ca.issue("first", &own_ip());
    let wild = ca.issue("wild", "*.s.example");
    let exact = ca.issue("exact", "Go.s.example");
    let proxy = serving(&[&first, &wild, &exact]);
    let shown = |name| ca.shown(proxy.admin.address, name);
    assert_eq!(shown("gO.s.example"), exact.der);
    assert_eq!(shown("other.s.example"), wild.der);
    assert_eq!(shown(&own_ip()), first.der);
}

#[test]
fn a_reload_is_all_or_nothing_and_sessions_outlive_it() {
    let ca = Ca::new();
    let (a, b) = (ca.issue("a", "a.example"), ca.issue("b", "b.example"));
    let mut proxy = serving(&[&a, &b]);
    let address = proxy.admin.address;
    fetch(&mut ca.reconnect(address, "a.example"), "/live");

    let renewed = ca.issue("a", "a.example");
    ca.folder.write("b.key", "half a file");
    proxy.signal(Signal::SIGHUP);
    assert!(
        proxy
            .wait_for_log("the old certificates stay")
            .contains("b.key")
    );
    assert_eq!(ca.shown(address, "a.example"), a.der);

    ca.issue("b", "b.example");
    proxy.signal(Signal::SIGHUP);
    proxy.wait_for_log("reloaded the certificates");
    assert_eq!(ca.shown(address, "a.example"), renewed.der);
    let mut again = ca.reconnect(address, "a.example");
    assert!(fetch(&mut again, "/live").starts_with("HTTP/1.1 200"));
    assert_eq!(again.conn.handshake_kind(), Some(HandshakeKind::Resumed));
}

#[test]
fn an_expired_certificate_does_not_replace_a_valid_one() {
    let ca = Ca::new();
    let valid = ca.issue("a", "a.example");
    let mut proxy = serving(&[&valid]);
    ca.issue_until("a", "a.example", 2001);
    proxy.signal(Signal::SIGHUP);
    assert!(
        proxy
            .wait_for_log("the old certificates stay")
            .contains("has expired")
    );
    assert_eq!(ca.shown(proxy.admin.address, "a.example"), valid.der);
}

#[test]
fn files_that_cannot_serve_are_named_at_the_start() {
    let ca = Ca::new();
    let (a, b) = (ca.issue("a", "a.example"), ca.issue("b", "b.example"));
    let missing = ca.folder.path("missing.pem");
    let cases: [(&[&str], _); 6] = [
        (
            &["--cert", &a.cert, "--key", &b.key],
            "b.key is not the key of",
        ),
        (
            &["--cert", &a.key, "--key", &a.key],
            "a.key: it holds no certificate",
        ),
        (
            &["--cert", &a.cert, "--key", &a.cert],
            "no unencrypted private key",
        ),
        (
            &["--cert", &missing, "--key", &a.key],
            "missing.pem: No such file",
        ),
        (
            &["--cert", &a.cert, "--cert", &b.cert, "--key", &a.key],
            "each --cert needs one --key",
        ),
        (&["--admin-tls"], "needs --cert"),
    ];
    for (flags, cause) in cases {
        finish(Proxy::command(flags)).failure(cause);
    }
}
