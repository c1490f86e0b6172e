//! Patterns: `:name` matches one segment, and a final `*` the rest of the path.
//!
//! A pattern is spelled as a canonical path and matched against one, without allocating. What it
//! captures goes into the target as the visitor sent it, and only ever after the target's host.

use std::ops::Range;

use crate::{Invalid, KeyRef, LinkRef, Path, Request};

pub const PATTERN_SEGMENTS_MAX: usize = 32;
/// Each can be as long as a request's path.
const TARGET_CAPTURES_MAX: usize = 16;
const SPLAT: &[u8] = b"splat";

/// One segment of a pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Segment<'a> {
    Literal(&'a [u8]),
    /// `:name`, which matches any segment but an empty one.
    Named(&'a [u8]),
    /// The last segment, if it ends in `*`: what comes before the star, often nothing.
    Rest(&'a [u8]),
}

/// A pattern's segments. A trailing slash makes none.
pub fn pattern_segments(pattern: &[u8]) -> impl Iterator<Item = Segment<'_>> + Clone {
    path_segments(pattern).map(|segment| match segment {
        [stub @ .., b'*'] => Segment::Rest(stub),
        [b':', name @ ..] if name_length(name) > 0 => Segment::Named(name),
        literal => Segment::Literal(literal),
    })
}

/// A path's segments. A trailing slash makes none.
pub fn path_segments(path: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    path.strip_suffix(b"/")
        .unwrap_or(path)
        .split(|&byte| byte == b'/')
        .skip(1)
}

impl KeyRef<'_> {
    /// Appends a path that the link matches: its own, or one made up for its pattern.
    pub fn write_sample_path(&self, out: &mut Vec<u8>) {
        if !self.is_pattern || self.path == b"/" {
            return out.extend_from_slice(self.path);
        }
        for segment in pattern_segments(self.path) {
            let parts: [&[u8]; 3] = match segment {
                Segment::Literal(literal) => [b"/", literal, b""],
                Segment::Named(name) => [b"/", b"any-", name],
                Segment::Rest(stub) => [b"/", stub, b"any/where"],
            };
            parts.iter().for_each(|part| out.extend_from_slice(part));
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Path, Invalid> {
    let refuse = |why| Err(Invalid::Pattern(text.into(), why));
    let path = match Path::parse(text) {
        Err(Invalid::PathNotAbsolute(_)) => return refuse("does not start with /"),
        path => path?,
    };
    let pattern = path.as_str().as_bytes();
    let stars = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'*').count();
    if stars(pattern) != usize::from(text.ends_with('*')) {
        return refuse("has a * before its end; use :name for a segment in the middle");
    }
    let mut names = Vec::new();
    for (index, (segment, sent)) in pattern_segments(pattern)
        .zip(path_segments(text.as_bytes()))
        .enumerate()
    {
        match segment {
            _ if index == PATTERN_SEGMENTS_MAX => return refuse("has more than 32 segments"),
            Segment::Named(_) if !sent.starts_with(b":") => {
                return refuse("has a segment that starts with %3A, which would read as a name");
            }
            Segment::Named(name) if name_length(name) < name.len() => {
                return refuse("has a :name that is not a whole segment of letters, digits and _");
            }
            Segment::Named(name) if name == SPLAT || names.contains(&name) => {
                return refuse("uses a name twice, or the name :splat");
            }
            Segment::Named(name) => names.push(name),
            Segment::Rest([b':', name @ ..]) if name_length(name) > 0 => {
                return refuse("has a :name and a * in one segment");
            }
            Segment::Rest(_) | Segment::Literal(_) => {}
        }
    }
    Ok(path)
}

/// Refuses a target that this pattern cannot fill.
pub(crate) fn check_target(pattern: &str, target: &str) -> Result<(), Invalid> {
    let segments = pattern_segments(pattern.as_bytes());
    let mut captures = 0;
    for (_, name) in names_in(target.as_bytes()) {
        if name == SPLAT && !pattern.ends_with('*') {
            return Err(Invalid::Pattern(
                pattern.into(),
                "has no final * for the target's :splat",
            ));
        }
        captures += usize::from(
            name == SPLAT
                || segments
                    .clone()
                    .any(|segment| segment == Segment::Named(name)),
        );
    }
    match captures {
        ..=TARGET_CAPTURES_MAX => Ok(()),
        _ => Err(Invalid::Pattern(
            pattern.into(),
            "is filled into its target more than 16 times",
        )),
    }
}

/// Whether the pattern matches a canonical path. On the way, `capture` gets each name and its place.
pub(crate) fn matches(
    pattern: &[u8],
    path: &[u8],
    ignore_case: bool,
    mut capture: impl FnMut(&[u8], Range<usize>),
) -> bool {
    let same = |a: &[u8], b: &[u8]| {
        if ignore_case {
            a.eq_ignore_ascii_case(b)
        } else {
            a == b
        }
    };
    let (mut sent, mut start) = (path_segments(path), 1);
    for segment in pattern_segments(pattern) {
        let text = match (segment, sent.next()) {
            (Segment::Rest(stub), text) => {
                capture(SPLAT, path.len().min(start + stub.len())..path.len());
                return text
                    .unwrap_or_default()
                    .get(..stub.len())
                    .is_some_and(|text| same(text, stub));
            }
            (Segment::Literal(literal), Some(text)) if same(literal, text) => text,
            (Segment::Named(name), Some(text @ [_, ..])) => {
                capture(name, start..start + text.len());
                text
            }
            _ => return false,
        };
        start += text.len() + 1;
    }
    sent.next().is_none()
}

/// The bytes before a pattern's first name or star.
pub(crate) fn literal_prefix(pattern: &[u8]) -> usize {
    let mut length = 0;
    for segment in pattern_segments(pattern) {
        match segment {
            Segment::Literal(literal) => length += 1 + literal.len(),
            Segment::Named(_) => return length + 1,
            Segment::Rest(stub) => return length + 1 + stub.len(),
        }
    }
    // With no name or star it is longer than `/a/*`, which matches `/a` too.
    length + 2
}

/// Gives `write` the link's target in pieces, with captures in place of names. False if the pattern does
/// not match the request, which only an origin's mistake can bring about.
pub(crate) fn fill(
    link: &LinkRef<'_>,
    request: &Request<'_>,
    mut write: impl FnMut(&[u8]),
) -> bool {
    let (pattern, target, ignore_case) = (link.key.path, link.target, link.options.ignore_case);
    let Some(request) = request
        .and_trimmed()
        .find(|request| matches(pattern, request.path(), ignore_case, |_, _| {}))
    else {
        return false;
    };
    let (mut written, mut path_begun) = (0, false);
    for (place, name) in names_in(target) {
        let mut captured = None;
        matches(pattern, request.path(), ignore_case, |own, range| {
            captured = captured.take().or((own == name).then_some(range))
        });
        let Some(captured) = captured else { continue };
        path_begun |= place.start - 1 > written.max(path_start(target));
        // The slash that starts the path goes only if another takes its place, or the host would grow.
        let drops_slash = captured.is_empty()
            && target[place.start - 1] == b'/'
            && (path_begun || target.get(place.end) == Some(&b'/'));
        write(&target[written..place.start - usize::from(drops_slash)]);
        for byte in request.as_sent(captured) {
            match byte.is_ascii_graphic() {
                true => write(std::slice::from_ref(byte)),
                false => write(percent_encoding::percent_encode_byte(*byte).as_bytes()),
            }
        }
        (written, path_begun) = (place.end, path_begun || !drops_slash);
    }
    write(&target[written..]);
    true
}

/// Each `:name` after a target's host, with its place.
fn names_in(target: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    let start = path_start(target);
    memchr::memchr_iter(b':', &target[start..]).filter_map(move |colon| {
        let (colon, name) = (start + colon, &target[start + colon + 1..]);
        let name = &name[..name_length(name)];
        (!name.is_empty()).then_some((colon..colon + 1 + name.len(), name))
    })
}

fn path_start(target: &[u8]) -> usize {
    let slashes_before = if target.starts_with(b"/") { 0 } else { 2 };
    memchr::memchr_iter(b'/', target)
        .nth(slashes_before)
        .unwrap_or(target.len())
}

fn name_length(text: &[u8]) -> usize {
    match text.first() {
        Some(first) if !first.is_ascii_digit() => text
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{Link, RequestBuffer, Verdict, resolve};

    fn link(pattern: &str, target: &str) -> serde_json::Result<Link> {
        serde_json::from_value(json!({"pattern": pattern, "target": target}))
    }

    fn location(pattern: &str, target: &str, path: &str) -> Option<String> {
        let (links, mut buffer, mut out) = (
            [link(pattern, target).unwrap()],
            RequestBuffer::default(),
            Vec::new(),
        );
        let request = buffer
            .request(b"", path.as_bytes(), b"")
            .unwrap()
            .trimming(true);
        let found = resolve(&request, &links[..], 0)
            .filter(|found| matches!(found.verdict, Verdict::Redirect(_)))?;
        found.link.write_location(&request, &mut out);
        Some(String::from_utf8(out).unwrap())
    }

    #[test]
    fn captures_go_into_the_target_as_they_were_sent() {
        for (pattern, target, path, expected) in [
            ("/a/*", "/b/:splat", "/a/x/y/", Some("/b/x/y/")),
            (
                "/a/*",
                "/b/:splat",
                "/%61/%78%2f%c3%bc/ü",
                Some("/b/%78%2f%c3%bc/%C3%BC"),
            ),
            ("/a/*", "/b/:splat", "/ab", None),
            ("/a b*", "/b/:splat", "/%61%20b%63/d", Some("/b/%63/d")),
            (
                "/:y/:id",
                "/p/:id/:y/:idle?t=10:30&y=:y",
                "/2031/7/",
                Some("/p/7/2031/:idle?t=10:30&y=2031"),
            ),
            ("/:y/:id", "/p/:id", "/2031//", None),
            ("/:y/:id", "/p/:id", "/2031/7/8", None),
            ("/:id/edit/", "/p/:id", "/%37/edit).", Some("/p/%37")),
            (
                "/:a",
                "https://me:a@example.com:8/:a",
                "/x",
                Some("https://me:a@example.com:8/x"),
            ),
            ("/*", "/:splat", "/", Some("/")),
        ] {
            assert_eq!(
                location(pattern, target, path).as_deref(),
                expected,
                "{pattern} on {path}"
            );
        }
    }

    #[test]
    fn an_empty_splat_drops_its_slash_but_never_the_paths_first() {
        for (target, expected) in [
            ("https://example.com/b/:splat", "https://example.com/b"),
            ("https://example.com/:splat", "https://example.com/"),
            (
                "https://example.com/:splat.evil.example",
                "https://example.com/.evil.example",
            ),
            (
                "https://example.com/:splat/:splat.evil.example",
                "https://example.com/.evil.example",
            ),
            ("/:splat/index", "/index"),
        ] {
            assert!(
                ["/a", "/a/"]
                    .iter()
                    .all(|path| location("/a/*", target, path).unwrap() == expected),
                "{target}"
            );
        }
    }

    #[test]
    fn captured_text_never_changes_the_host() {
        for path in ["/docs//evil.example", "/docs/\\evil.example"] {
            assert_eq!(location("/docs/*", "/:splat", path), None);
        }
        assert_eq!(
            location("/docs/*", "/:splat/:splat/x", "/docs").as_deref(),
            Some("/x")
        );
    }

    #[test]
    fn what_a_pattern_cannot_mean_is_refused() {
        for (pattern, target) in [
            ("a/*", "/"),
            ("/*/a", "/"),
            ("/a%2A", "/"),
            ("/:a.html", "/"),
            ("/:a/:a", "/"),
            ("/:a*", "/"),
            ("/:a", "/:splat"),
        ] {
            assert!(
                link(pattern, target)
                    .unwrap_err()
                    .to_string()
                    .starts_with("pattern "),
                "{pattern}"
            );
        }
        assert!(link(&"/a".repeat(33), "/").is_err() && link("/*", &"/:splat".repeat(17)).is_err());
    }
}
