//! The admin API's rules for positions, and what it tells.

use super::link;
use crate::harness::{Client, Connection, Proxy, Value, eventually, json, stream};

fn header(epoch: &str, seq: u64, more: Value) -> Value {
    let mut header = json!({"carom": 1, "source": "shop", "epoch": epoch, "seq": seq});
    header
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    header
}

fn fed() -> Proxy {
    let proxy = Proxy::start(&[]);
    proxy
        .put_snapshot(stream(
            header("e1", 41, json!({"mark": "m41"})),
            &[link("/old", "/first")],
        ))
        .expect(200);
    proxy
}

#[test]
fn a_proxy_is_live_at_once_and_ready_with_its_first_table() {
    let proxy = Proxy::start(&[]);
    let anyone = Client::new(proxy.admin.address);
    assert_eq!(
        [
            anyone.get("/live").status,
            anyone.get("/ready").status,
            proxy.get("/a").status
        ],
        [200, 503, 503]
    );
    assert_eq!(
        (&proxy.status()["source"], &proxy.status()["links"]),
        (&Value::Null, &json!(0))
    );

    proxy
        .put_snapshot(stream(header("e1", 3, json!({})), &[link("/a", "/b")]))
        .expect(200);
    assert_eq!(
        [
            anyone.get("/ready").status,
            proxy.get("/a").status,
            proxy.get("/c").status
        ],
        [200, 302, 404]
    );
    let status = proxy.status();
    let told = json!([
        status["source"],
        status["epoch"],
        status["seq"],
        status["complete"],
        status["links"]
    ]);
    assert_eq!(told, json!(["shop", "e1", 3, true, 1]));
}

#[test]
fn writing_needs_the_token_and_without_one_nothing_can_be_written() {
    let snapshot = stream(header("e1", 0, json!({})), &[link("/a", "/b")]);
    let proxy = Proxy::start(&[]);
    for stranger in [
        Client::new(proxy.admin.address),
        proxy.admin.with_token("wrong"),
    ] {
        stranger.send("PUT", "/v1/snapshot", &snapshot).expect(401);
        stranger.get("/v1/status").expect(401);
    }
    let tokenless = Proxy::start_with(&[], |command| {
        command.env_remove("CAROM_TOKEN");
    });
    tokenless.put_snapshot(&snapshot).expect(403);
    tokenless.post_changes(&snapshot).expect(403);
    assert_eq!(
        [&proxy.status()["links"], &tokenless.status()["links"]],
        [0, 0]
    );
}

#[test]
fn changes_apply_once_however_often_they_come() {
    let proxy = fed();
    let first = stream(
        header("e1", 43, json!({"after": 41})),
        &[
            link("/new", "/one"),
            json!({"path": "/old", "deleted": true}),
        ],
    );
    let overlapping = stream(
        header("e1", 44, json!({"after": 42})),
        &[link("/new", "/two")],
    );
    for batch in [&first, &first, &overlapping, &first] {
        proxy.post_changes(batch).expect(200);
    }
    assert_eq!(
        (proxy.get("/new").location(), proxy.get("/old").status),
        ("/two", 404)
    );
    assert_eq!(proxy.status()["seq"], 44);
}

#[test]
fn changes_that_do_not_follow_are_refused_with_the_tables_position() {
    let proxy = fed();
    for (header, reason) in [
        (header("e1", 43, json!({"after": 42})), "gap"),
        (header("e2", 42, json!({"after": 41})), "epoch"),
        (
            header("e1", 42, json!({"after": 41, "source": "other"})),
            "source",
        ),
        (
            header("e1", 42, json!({"after": 41, "after_mark": "elsewhere"})),
            "fork",
        ),
        (
            header("e1", 41, json!({"after": 40, "mark": "elsewhere"})),
            "fork",
        ),
        (
            header("e1", 42, json!({"after": 40, "after_mark": "m40"})),
            "gap",
        ),
    ] {
        let refusal = proxy
            .post_changes(stream(header, &[link("/old", "/second")]))
            .expect(409)
            .json();
        assert_eq!(
            json!([
                refusal["reason"],
                refusal["source"],
                refusal["epoch"],
                refusal["seq"]
            ]),
            json!([reason, "shop", "e1", 41])
        );
    }
    assert_eq!(proxy.get("/old").location(), "/first");
}

#[test]
fn a_batch_with_one_bad_line_changes_nothing() {
    let proxy = fed();
    let batch = stream(
        header("e1", 43, json!({"after": 41})),
        &[link("/old", "/second"), link("/bad", "nope")],
    );
    assert!(
        proxy
            .post_changes(batch)
            .expect(400)
            .text()
            .contains("line 3: target")
    );
    assert_eq!(
        (proxy.get("/old").location(), &proxy.status()["seq"]),
        ("/first", &json!(41))
    );
}

#[test]
fn a_takedown_overtakes_a_slow_snapshot_which_is_then_refused_at_the_swap() {
    let proxy = fed();
    let snapshot = stream(header("e1", 41, json!({})), &[link("/old", "/first")]);
    let (start, end) = snapshot.split_at(snapshot.len() - 4);
    let mut slow = Connection::open(proxy.admin.address);
    slow.send(format!(
        "PUT /v1/snapshot HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {}\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n{start}",
        crate::harness::TOKEN,
        snapshot.len()
    ));
    slow.read().expect(100);
    proxy
        .post_changes(stream(
            header("e1", 42, json!({"after": 41})),
            &[json!({"path": "/old", "disabled": true})],
        ))
        .expect(200);
    slow.send(end);
    assert_eq!(slow.read().expect(409).json()["reason"], "older");
    proxy.get("/old").expect(410);
}

#[test]
fn explain_says_which_link_answers_and_why() {
    let links = [
        json!({"host": "go.example", "path": "/a", "target": "/b", "forward_query": true, "status": 301}),
        json!({"path": "/down", "disabled": true}),
    ];
    let proxy = Proxy::with_links(&links, &[]);
    let found = proxy.explain("https://Go.example/a/?x=1");
    assert_eq!(
        json!([
            found["status"],
            found["location"],
            found["layer"],
            found["step"]
        ]),
        json!([301, "/b?x=1", "table", "trailing_slash"])
    );
    assert_eq!(found["link"], links[0]);
    assert!(
        proxy.explain("/down")["reason"]
            .as_str()
            .unwrap()
            .ends_with("it is disabled")
    );
    assert_eq!(
        json!([proxy.explain("/a")["status"], proxy.explain("/a")["link"]]),
        json!([404, null])
    );
    proxy.admin.get("/v1/explain?url=nonsense").expect(400);
}

#[test]
fn both_workers_take_connections_and_keep_hot_copies() {
    let proxy = Proxy::with_links(&[link("/a", "/b")], &[]);
    eventually("each worker answers from a copy", || {
        proxy.get("/a").expect(302);
        let workers = proxy.status()["workers"].as_array().unwrap().clone();
        workers.len() == 2
            && workers
                .iter()
                .all(|worker| worker["hot_hits"].as_u64() > Some(0))
    });
}
