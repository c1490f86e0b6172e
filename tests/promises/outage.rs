//! Promise 3: redirects outlive everything behind them.

use super::visitors::Visitors;
use super::{NEW, OLD};
use crate::harness::*;

#[test]
fn tables_serve_with_loader_origin_and_postgres_all_down_and_catch_up_after() {
    let mut stack = Stack::with_link("busy", OLD);
    stack.create("never-visited", OLD);
    stack.create("disabled", OLD);
    stack.disable("disabled");
    let mut visitors = Visitors::heat(&stack.proxies, "/busy");
    let version_of = |response: &Response| {
        assert_eq!(response.location(), OLD);
        0
    };
    visitors.assert_never_stale("/busy", version_of, |_| {
        stack.postgres.crash();
        stack.origin.kill();
        stack.loader.kill();
    });
    visitors.expect("/never-visited", 302, Some(OLD));
    visitors.expect("/disabled", 410, None);
    visitors.expect("/unknown", 404, None);
    assert!(
        stack
            .proxies
            .iter()
            .all(|proxy| proxy.admin.is_ok("/ready"))
    );

    stack.loader.restart();
    stack.postgres.restart();
    stack.origin.restart();
    stack.edit("busy", json!({"long_url": NEW}));
    visitors.expect("/busy", 302, Some(NEW));
}

#[test]
fn hits_do_not_wait_behind_misses_at_an_origin_that_hangs() {
    let mut stack = Stack::with_link("known", OLD);
    let mut visitors = Visitors::visit(&stack.proxies, "/known");
    stack.origin.pause();
    let stuck: Vec<_> = (0..32)
        .map(|number| {
            let mut visitor = stack.proxies[number % 2].connect();
            visitor.send_get(&format!("/unknown-{number}"));
            visitor
        })
        .collect();
    eventually("every miss has left its proxy", || {
        stack.relay.requests().len() == stuck.len()
    });

    visitors.expect("/known", 302, Some(OLD));
    for visitor in &stuck {
        visitor.socket.set_nonblocking(true).unwrap();
        assert!(
            visitor.socket.peek(&mut [0]).is_err(),
            "the miss still waits"
        );
    }
}

#[test]
fn a_proxy_that_cannot_know_says_so_and_does_not_remember_it() {
    let mut stack = Stack::with_link("known", OLD);
    stack.loader.kill();
    stack.origin.kill();
    stack.proxies.iter_mut().for_each(Proxy::restart);
    assert!(
        stack
            .get("/known")
            .expect(503)
            .header("retry-after")
            .is_some()
    );

    stack.origin.restart();
    for proxy in &stack.proxies {
        let answer = eventually_some("the proxy asks again", || {
            Some(proxy.get("/known")).filter(|answer| answer.status != 503)
        });
        assert_eq!(answer.location(), OLD);
    }
}
