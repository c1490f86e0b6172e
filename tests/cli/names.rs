//! Which link a code or a short URL means.

use super::{TARGET, link, parsed, start};
use crate::harness::json;

#[test]
fn a_short_url_means_the_link_that_has_it() {
    let (_postgres, origin) = start(&["--short-url", "https://go.example,https://to.example:8443"]);
    let links = json!([
        {"path": "/a", "title": "any"},
        {"path": "/a", "host": "to.example", "title": "to"},
        {"path": "/a", "host": "old.example", "title": "old"},
        {"path": "/a", "if_query": "id=7", "title": "query"},
        {"path": "/", "title": "root"},
        {"path": "/v1.2/café 100%25", "title": "odd"},
        {"pattern": "/docs/*", "title": "pattern"},
    ]);
    let mut links = links.as_array().unwrap().clone();
    links
        .iter_mut()
        .for_each(|link| link["target"] = TARGET.into());
    origin.api.post("/v1/import", links.into()).expect(200);
    for (name, title) in [
        ("a", "any"),
        ("/a", "any"),
        ("https://go.example/a#top", "any"),
        ("HTTPS://GO.example./a", "any"),
        ("go.example/a", "any"),
        ("to.example:8443/a", "to"),
        ("a --host to.example", "to"),
        ("https://old.example/a", "old"),
        ("https://to.example/a?id=7", "query"),
        ("https://go.example", "root"),
        ("v1.2/café%20100%25", "odd"),
        ("https://go.example/v1.2/caf%C3%A9%20100%25", "odd"),
        ("docs/* --pattern", "pattern"),
    ] {
        assert_eq!(
            parsed(link(&origin, &format!("show --json {name}")))["title"],
            title,
            "{name}"
        );
    }
    link(&origin, "delete https://example.com/a").failure("not a short domain");
    link(&origin, "delete https://go.example/a?utm=x").failure("leave out the query");
    let misplaced = link(&origin, "delete --wait a");
    assert!(
        misplaced.stderr.contains("put a --wait without one last"),
        "{misplaced:?}"
    );
    link(&origin, "show ..").failure("no link");
    origin.api.get("/v1/urls/a").expect(200);
}
