//! `carom push`, against real proxies and with no origin.

use crate::harness::{Output, Proxy, TOKEN, Value, free_address, json, run_with_input, stream};

const OLD: &str = "source,target\n/a,https://example.com/old\n/b,https://example.com/b\n";
const NEW: &str = "source,target\n/a,https://example.com/new\n";

fn push(file: &str, proxy: &Proxy, flags: &[&str]) -> Output {
    let args = ["push", "-", "--token", TOKEN, "--proxy", &proxy.admin_url()];
    run_with_input(&[&args, flags].concat(), file)
}

fn links(count: usize) -> String {
    let row = |n| format!("/{n},https://example.com/{n}\n");
    "source,target\n".to_owned() + &(0..count).map(row).collect::<String>()
}

#[track_caller]
fn assert_refused(output: Output, remedy: &str) {
    let output = output.failure("1 of 1 proxies did not acknowledge");
    assert!(output.stdout.contains(remedy), "{output:#?}");
}

#[test]
fn a_push_replaces_the_table_of_every_proxy() {
    let proxies = [Proxy::start(&[]), Proxy::start(&[])];
    let second = ["--proxy", &proxies[1].admin_url()];
    push(OLD, &proxies[0], &second).success();
    let first_epoch = proxies[0].status()["epoch"].clone();
    let output = push(NEW, &proxies[0], &second).success();
    assert_eq!(output.stdout.matches(": ok, 1 links").count(), 2);
    for proxy in &proxies {
        assert_eq!(proxy.get("/a").location(), "https://example.com/new");
        proxy.get("/b").expect(404);
        assert_eq!(proxy.status()["source"], "push");
        assert_ne!(proxy.status()["epoch"], first_epoch);
    }
}

#[test]
fn a_bad_or_empty_file_changes_nothing() {
    let proxy = Proxy::start(&[]);
    push(OLD, &proxy, &[]).success();
    let bad = format!("{NEW}/c,nope\n");
    push(&bad, &proxy, &[]).failure(r#"standard input:3: target "nope""#);
    push("source,target\n", &proxy, &[]).failure("the file has no links");
    assert_eq!(proxy.get("/a").location(), "https://example.com/old");

    push(&bad, &proxy, &["--skip-invalid"]).success();
    assert_eq!(proxy.get("/a").location(), "https://example.com/new");
}

#[test]
fn a_late_older_push_is_refused() {
    let proxy = Proxy::start(&[]);
    push(NEW, &proxy, &["--seq", "8"]).success();
    assert_refused(push(OLD, &proxy, &["--seq", "7"]), "Give a higher --seq");
    assert_eq!(proxy.get("/a").location(), "https://example.com/new");
    push(NEW, &proxy, &["--seq", "8"]).success();
    push(OLD, &proxy, &["--seq", "9"]).success();
    assert_eq!(proxy.get("/a").location(), "https://example.com/old");
}

#[test]
fn a_much_smaller_file_needs_force() {
    let proxy = Proxy::start(&[]);
    push(&links(100), &proxy, &[]).success();
    assert_refused(push(NEW, &proxy, &[]), "Check that the file is whole");
    assert_eq!(proxy.status()["links"], 100);
    push(NEW, &proxy, &["--force"]).success();
    assert_eq!(proxy.status()["links"], 1);
}

#[test]
fn a_file_larger_than_a_sockets_buffer_still_hears_why_it_is_refused() {
    let proxy = Proxy::start(&[]);
    push(OLD, &proxy, &["--source", "shop"]).success();
    let padding = format!("https://example.com/{}", "x".repeat(2000));
    let file = links(6000).replace("https://example.com", &padding);
    assert_refused(push(&file, &proxy, &[]), "Give that source as --source");
    push(&file, &proxy, &["--source", "shop"]).success();
    assert_eq!(proxy.get("/5999").location(), padding + "/5999");
}

#[test]
fn a_file_with_a_header_keeps_its_position() {
    let proxy = Proxy::start(&[]);
    let header = json!({"carom": 1, "source": "shop", "epoch": "e1", "seq": 41, "complete": false});
    let file = stream(header.clone(), &[json!({"path": "/a", "target": "/b"})]);
    push(&file, &proxy, &["--seq", "42"]).failure("the file's header puts it at");
    push(&file, &proxy, &[]).success();
    for field in ["source", "epoch", "seq", "complete"] {
        assert_eq!(proxy.status()[field], header[field]);
    }
}

#[test]
fn a_dead_proxy_fails_the_push_but_the_others_get_it() {
    let proxy = Proxy::start(&[]);
    let dead = format!("http://{}", free_address());
    let output = push(NEW, &proxy, &["--proxy", &dead, "--json"]).failure("1 of 2 proxies");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["proxies"][0]["acknowledged"], true);
    assert_eq!(report["proxies"][0]["epoch"], report["epoch"]);
    assert_eq!(report["proxies"][1]["proxy"], dead);
    assert_eq!(report["proxies"][1]["acknowledged"], false);
    assert_eq!(proxy.get("/a").location(), "https://example.com/new");
}

#[test]
fn secrets_stay_out_of_errors() {
    let proxy = Proxy::start(&[]);
    let to = |url: &str| run_with_input(&["push", "-", "--token", "hunter2", "--proxy", url], NEW);
    let wrong_token = to(&proxy.admin_url());
    let password = to(&format!("http://me:hunter2@{}", proxy.admin.address));
    assert!(!format!("{wrong_token:?}{password:?}").contains("hunter2"));
    assert_eq!(password.code, 2);
    assert_refused(wrong_token, "Give the --token");
}
