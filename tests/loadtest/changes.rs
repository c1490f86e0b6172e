//! Changes during a run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::scripted::{Reply, Scripted, redirect, right};
use super::{loadtest, number, numbered, report};
use crate::harness::{Mock, Output, Proxy, Response, TOKEN, json, stream};

fn with_changes(url: &str, admin: &str) -> Output {
    loadtest(
        url,
        &format!(
            "--rate 100 --duration 2s --connections 2 --admin {admin} --token {TOKEN} --changes-per-second 200"
        ),
    )
}

fn change(proxy: &Proxy) -> Output {
    with_changes(&format!("http://{}", proxy.address), &proxy.admin_url())
}

#[test]
fn takedowns_are_timed_and_the_table_is_left_as_it_was() {
    let proxy = Proxy::with_links(&numbered(100), &[]);
    for _ in 0..2 {
        let before = number(&proxy.status()["seq"]);
        let report = report(change(&proxy).success());
        assert!(number(&report["takedown_us"]["p50"]) > 0.0, "{report}");
        assert!(
            (1.0..=400.0).contains(&number(&report["changes"])),
            "{report}"
        );
        let status = proxy.status();
        assert!(number(&status["seq"]) >= before + number(&report["changes"]));
        assert_eq!(status["links"], 100);
        assert_eq!(proxy.get("/7").location(), "https://example.com/7");
    }
}

#[test]
fn a_proxy_that_another_source_feeds_or_that_has_other_links_is_left_alone() {
    let fed = Proxy::start(&[]);
    let header = json!({"carom": 1, "source": "shop", "epoch": "e", "seq": 4});
    fed.put_snapshot(stream(header, &numbered(100))).expect(200);
    change(&fed).failure("fed by source \"shop\"");
    assert_eq!(fed.status()["seq"], 4);

    let mut edited = numbered(100);
    edited[5]["target"] = json!("https://example.org/");
    for links in [numbered(101), edited] {
        let other = Proxy::with_links(&links, &[]);
        change(&other).failure("are not the file's");
        assert!(other.status()["source"].is_null());
    }
}

#[test]
fn a_takedown_is_timed_from_its_sending_and_is_wrong_if_its_acknowledgement_comes_first() {
    for takes_down in [true, false] {
        let is_down = Arc::new(Mutex::new(false));
        let written = is_down.clone();
        let admin = Mock::start(move |request| {
            let batch = String::from_utf8_lossy(&request.body);
            if batch.contains(r#""disabled":true"#) {
                std::thread::sleep(Duration::from_millis(100));
                *written.lock().unwrap() = takes_down;
            } else if batch.contains(r#""disabled":false"#) {
                *written.lock().unwrap() = false;
            }
            let status = json!({"source": "loadtest", "epoch": "e", "seq": 0, "complete": true, "links": 100});
            Response {
                body: status.to_string().into(),
                ..Response::new(200)
            }
        });
        let server = Scripted::start(move |seen| {
            Reply::Keep(match seen.path.starts_with("/carom-loadtest-") {
                true if *is_down.lock().unwrap() => {
                    "HTTP/1.1 410 X\r\nContent-Length: 0\r\n\r\n".to_owned()
                }
                true => redirect(302, "https://example.com/watched"),
                false => right(seen),
            })
        });
        let output = with_changes(&server.url, &admin.url());
        if takes_down {
            assert!(number(&report(output.success())["takedown_us"]["p50"]) >= 100_000.0);
        } else {
            let report = report(output.failure(" wrong"));
            assert_eq!(report["wrong_examples"][0]["expected"]["status"], 410);
        }
    }
}
