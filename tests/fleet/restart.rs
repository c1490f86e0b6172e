//! A fleet that starts at once does not flood its origin.

use std::thread;
use std::time::Instant;

use crate::harness::*;

#[test]
fn cold_proxies_ask_at_a_fifth_of_their_rate_and_their_visitors_wait() {
    const RATE: f64 = 100.0;
    let origin = Mock::start(|_| Response::new(404));
    let (url, rate) = (origin.url(), RATE.to_string());
    let flags = [
        "--origin",
        &url,
        "--origin-rate",
        &rate,
        "--origin-warmup",
        "1d",
        "--origin-timeout",
        "60s",
    ];
    let fleet = [(); 3].map(|()| Proxy::start(&flags));
    let began = Instant::now();
    thread::scope(|scope| {
        for proxy in &fleet {
            scope.spawn(|| (0..30).for_each(|n| _ = proxy.get(&format!("/{n}")).expect(404)));
        }
    });
    // A busy machine only makes the allowance larger.
    let allowed = 0.21 * RATE * (began.elapsed().as_secs_f64() + 0.1) + 1.0;
    assert!(origin.requests().len() as f64 <= 3.0 * allowed, "{allowed}");
}

#[test]
fn proxies_that_start_together_share_a_snapshot() {
    let header = json!({"carom": 1, "source": "s", "epoch": "e", "seq": 1});
    let snapshot = stream(header, &[json!({"path": "/a", "target": "/to"})]);
    let origin = Mock::start(move |request| match request.path() {
        "/v1/feed/snapshot" if request.header("if-none-match").is_some() => Response::new(304),
        "/v1/feed/snapshot" => Response::new(200)
            .with_header("etag", "\"1\"")
            .with_body(&*snapshot),
        _ => Response::new(404),
    });
    let mut fleet = [(); 5].map(|()| Proxy::start(&[]));
    let _loader = Loader::start(&origin.url(), &fleet);
    fleet.iter().for_each(Proxy::wait_until_ready);
    fleet.iter_mut().for_each(Proxy::restart);
    fleet.iter().for_each(Proxy::wait_until_ready);
    let is_download =
        |it: &&Request| it.path() == "/v1/feed/snapshot" && it.header("if-none-match").is_none();
    assert_eq!(origin.requests().iter().filter(is_download).count(), 1);
}
