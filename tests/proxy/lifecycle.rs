//! Starting, reloading and stopping.

use super::link;
use crate::harness::{Proxy, Signal, finish, json, stream};

#[test]
fn a_second_proxy_on_the_same_port_fails() {
    let first = Proxy::with_links(&[link("/a", "/b")], &[]);
    let taken = first.address.to_string();
    finish(Proxy::command(&["--listen", &taken]))
        .failure(&format!("cannot listen for redirects on {taken}"));
    first.get("/a").expect(302);
}

#[test]
fn a_killed_proxy_gets_its_port_back_at_once() {
    let mut proxy = Proxy::with_links(&[link("/a", "/b")], &[]);
    for _ in 0..3 {
        let mut visitor = proxy.connect();
        visitor.get("/a").expect(302);
        proxy.restart();
    }
    assert!(proxy.stop().success());
}

#[test]
fn sighup_reads_the_file_again_until_a_source_owns_the_table() {
    let mut proxy = Proxy::with_links(&[link("/a", "/first")], &[]);
    let mut reload = |target: &str, logged: &str| {
        proxy
            .folder
            .write("links.jsonl", link("/a", target).to_string());
        proxy.signal(Signal::SIGHUP);
        proxy.wait_for_log(logged);
        proxy.get("/a").location().to_owned()
    };
    assert_eq!(reload("nope", "links.jsonl:1: target"), "/first");
    assert_eq!(reload("/second", "reloaded 1 link"), "/second");

    let header = json!({"carom": 1, "source": "shop", "epoch": "e", "seq": 0});
    proxy
        .put_snapshot(stream(header, &[link("/a", "/pushed")]))
        .expect(200);
    proxy.signal(Signal::SIGHUP);
    proxy.wait_for_log("the table belongs to source \"shop\"");
    assert_eq!(proxy.get("/a").location(), "/pushed");
}
