//! Patterns and trimmed punctuation, from a file to a visitor.

use super::serve;

#[test]
fn captured_text_never_changes_the_host_or_leaves_the_header() {
    let proxy = serve("links.csv", "pattern,target\n/docs/*,/:splat", &[]);
    assert_eq!(proxy.get("/docs/a/b").location(), "/a/b");
    proxy.get("/docs//evil.example").expect(404);
    proxy.get("/docs/\\evil.example").expect(404);
    assert_eq!(
        proxy.get("/docs/%2Fa%0D%0AX:1").location(),
        "/%2Fa%0D%0AX:1"
    );
}

#[test]
fn a_star_or_a_colon_in_a_source_is_literal() {
    let proxy = serve("links.csv", "source,target\n/a/*,/b\n/:c,/d", &[]);
    assert_eq!(proxy.get("/a/*").location(), "/b");
    assert_eq!(proxy.get("/:c").location(), "/d");
    proxy.get("/a/x").expect(404);
    proxy.get("/x").expect(404);
}

#[test]
fn a_link_that_ends_a_sentence_is_found_only_under_trim_punctuation() {
    let strict = serve("links.csv", "guide,/b", &[]);
    let trimming = serve("links.csv", "guide,/b", &["--trim-punctuation"]);
    assert_eq!(strict.get("/guide/").location(), "/b");
    for path in ["/guide.", "/guide)"] {
        strict.get(path).expect(404);
        assert_eq!(trimming.get(path).location(), "/b");
    }
}
