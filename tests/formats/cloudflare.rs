//! Cloudflare's Bulk Redirects.

use super::{ask, serve};

#[test]
fn each_setting_does_what_cloudflare_says_and_the_longest_path_wins() {
    let file = "s.example/plain,https://example.com/p\n\
                https://s.example/query,https://example.com/q,302,TRUE\n\
                s.example/docs/,https://example.com/manual/,,,,TRUE,TRUE\n\
                s.example/docs/old,https://example.com/archive,308,FALSE,true,true,\n\
                eu.s.example/docs,https://example.com/eu,,,,TRUE,TRUE\n";
    let proxy = serve("links.csv", file, &["--format", "cloudflare"]);
    for (host, target, status, path) in [
        ("s.example", "/plain?a=1", 301, Some("p")),
        ("s.example", "/plain/below", 404, None),
        ("eu.s.example", "/plain", 404, None),
        ("s.example", "/query?a=1", 302, Some("q?a=1")),
        ("s.example", "/docs/", 301, Some("manual/")),
        ("s.example", "/docs/a/b", 301, Some("manual/a/b")),
        ("s.example", "/docs/older", 301, Some("manual/older")),
        ("s.example", "/docs/old/a", 308, Some("archive")),
        ("a.b.s.example", "/docs/old", 308, Some("archive")),
        ("eu.s.example", "/docs/a", 301, Some("eu/a")),
        ("eu.s.example", "/docs/old/a", 308, Some("archive")),
    ] {
        let location = path.map(|path| format!("https://example.com/{path}"));
        let answer = ask(&mut proxy.connect(), host, target);
        assert_eq!(answer, (status, location), "{host}{target}");
    }
}
