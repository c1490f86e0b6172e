//! Headers, error pages, `--not-found` and robots.txt.

use super::link;
use crate::harness::{Folder, Proxy, finish, json};

#[test]
fn extra_headers_are_on_every_answer_and_error_pages_replace_ours() {
    let folder = Folder::new();
    let page = format!(
        "410={}",
        folder.write("gone.html", "<h1>Weg für immer</h1>")
    );
    let links = [
        link("/a", "/to"),
        json!({"path": "/gone", "disabled": true}),
    ];
    let args = [
        "--header",
        "Strict-Transport-Security: max-age=60",
        "--header",
        "X-List:a, b",
        "--error-page",
        &page,
    ];
    let proxy = Proxy::with_links(&links, &args);
    let mut visitor = proxy.connect();
    for path in ["/a", "/a", "/a", "/a", "/gone", "/unknown", "/robots.txt"] {
        let answer = visitor.get(path);
        assert_eq!(
            answer.header("strict-transport-security"),
            Some("max-age=60")
        );
        assert_eq!(answer.header("x-list"), Some("a, b"));
    }
    visitor.request("HEAD", "s.example", "/gone").expect(410);
    assert_eq!(
        visitor.get("/gone").expect(410).text(),
        "<h1>Weg für immer</h1>"
    );
    assert!(
        visitor
            .get("/unknown")
            .expect(404)
            .text()
            .contains("Not Found")
    );
}

#[test]
fn not_found_redirects_only_what_would_be_404() {
    let links = [
        json!({"path": "/gone", "disabled": true}),
        json!({"path": "/old", "target": "/to", "expires_at": 1}),
    ];
    let proxy = Proxy::with_links(&links, &["--not-found", "https://example.com/lost"]);
    for path in ["/unknown", "/old"] {
        let answer = proxy.get(path).expect(302);
        assert_eq!(answer.location(), "https://example.com/lost");
        assert_eq!(answer.header("cache-control"), Some("no-store"));
    }
    proxy.get("/gone").expect(410);
    assert_eq!(
        proxy.get("/robots.txt").expect(200).text(),
        "User-agent: *\nDisallow:\n"
    );
}

#[test]
fn a_link_at_robots_txt_beats_the_file() {
    let folder = Folder::new();
    let file = folder.write("robots.txt", "User-agent: *\nDisallow: /\n");
    let links = [json!({"path": "/robots.txt", "host": "other.example", "target": "/to"})];
    let proxy = Proxy::with_links(&links, &["--robots", &file]);
    assert_eq!(
        proxy.get("/robots.txt").expect(200).text(),
        "User-agent: *\nDisallow: /\n"
    );
    proxy
        .connect()
        .request("GET", "other.example", "/robots.txt")
        .expect(302);
}

#[test]
fn a_bad_setting_stops_the_start_and_says_why() {
    let folder = Folder::new();
    let huge = folder.write("huge", vec![b'x'; 300 << 10]);
    for (args, code, cause) in [
        (["--header", "No colon"], 2, "Name: value"),
        (["--header", "Bad Name: x"], 2, "not the name of a header"),
        (["--header", "X: a\rb"], 2, "printable ASCII"),
        (["--header", "content-LENGTH: 5"], 2, "itself"),
        (["--not-found", "/lost"], 2, "http(s) URL"),
        (["--error-page", "302=x"], 2, "STATUS=FILE"),
        (["--trusted-proxy", "10.0.0.0/33"], 2, "a network"),
        (["--idle-timeout", "0s"], 2, "cannot be turned off"),
        (["--listen-tls", "127.0.0.1:0"], 2, "--cert"),
        (
            ["--error-page", "404=missing.html"],
            1,
            "cannot read missing.html",
        ),
        (["--robots", &huge], 1, "larger than 256 KiB"),
        (
            ["--access-log", &folder.path("no/log")],
            1,
            "cannot open the access log",
        ),
    ] {
        let output = finish(Proxy::command(&args));
        assert!(
            output.code == code && output.stderr.contains(cause),
            "{output:?}"
        );
    }
}
