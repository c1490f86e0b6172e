//! Whether any request gets a link's redirect.
//!
//! A link is tried with requests that have nothing but what it asks for, filled up with text that no
//! other link names. If other links answer all of those, they answer every request that it matches.

use carom_link::{
    Found, LinkRef, RequestBuffer, Segment, Verdict, path_segments, pattern_segments, resolve,
};

use super::{Finding, Kind, Site};

/// Stands for any segment and any label.
const ANY: &str = "any-thing";

/// A request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Url {
    pub(super) host: Vec<u8>,
    pub(super) path: Vec<u8>,
    pub(super) query: Vec<u8>,
}

impl Url {
    /// The link that answers, and its `Location` if it redirects.
    pub(super) fn answer<'a>(&self, site: &'a Site) -> Option<(Found<'a>, Option<Vec<u8>>)> {
        let mut buffer = RequestBuffer::default();
        let request = buffer.request(&self.host, &self.path, &self.query)?;
        let found = resolve(&request, &site.table, site.now)?;
        let location = matches!(found.verdict, Verdict::Redirect(_)).then(|| {
            let mut location = Vec::new();
            found.link.write_location(&request, &mut location);
            location
        });
        Some((found, location))
    }
}

/// A request that the link answers, or why there is none.
pub(super) fn request_for(site: &Site, link: LinkRef<'_>) -> Result<Url, Finding> {
    let key = link.key();
    if link.verdict(site.now) == Verdict::Expired {
        return Err(site.finding(
            link,
            Kind::Expired,
            "has expired, and answers 404",
            "remove it, or change expires_at",
        ));
    }
    if path_segments(key.path()).any(|segment| matches!(segment, b"." | b"..")) {
        let message = "has a . or .. segment, which browsers resolve before they ask";
        return Err(site.finding(
            link,
            Kind::Unreachable,
            message,
            "write the path that they send",
        ));
    }
    let mut url = Url {
        host: match key.host() {
            [b'*', suffix @ ..] => [ANY.as_bytes(), suffix].concat(),
            host => host.to_vec(),
        },
        path: key.path().to_vec(),
        query: key.if_query().to_vec(),
    };
    // Nothing comes before a path on its own host with its own parameters.
    if !key.is_pattern() {
        return Ok(url);
    }
    let mut rival = None;
    for path in sample_paths(link) {
        url.path = path;
        match url.answer(site) {
            Some((found, _)) if found.link.key() != key => rival = rival.or(Some(found.link.key())),
            _ => return Ok(url),
        }
    }
    let rival = site.line(rival.expect("there is a sample, and a rival answered it"));
    let message = format!("never matches, since line {rival} answers first");
    Err(site.finding(
        link,
        Kind::Unreachable,
        &message,
        "remove it, or give it a lower rank",
    ))
}

/// A warning for an accent written apart from its letter, as in file names from macOS.
pub(super) fn decomposed(site: &Site, link: LinkRef<'_>) -> Option<Finding> {
    let path = percent_encoding::percent_decode(link.key().path()).decode_utf8_lossy();
    let is_accent = |letter| matches!(letter, '\u{300}'..='\u{36f}');
    path.contains(is_accent).then(|| {
        site.finding(
            link,
            Kind::Note,
            "has a combining accent, so the same letter as keyboards type it does not match",
            "type the path again, unless visitors do send it so",
        )
    })
}

pub(super) fn meant_as_pattern(site: &Site, link: LinkRef<'_>) -> Option<Finding> {
    let path = link.key().path();
    let looks_so = path.contains(&b'*')
        || path.starts_with(b"/%5E")
        || path.windows(2).any(|pair| pair == b"/:");
    (looks_so && !link.key().is_pattern()).then(|| {
        site.finding(
            link,
            Kind::Note,
            "looks like a pattern or a regular expression, but a source matches only itself",
            "put it in the column or field pattern, with :name and a final *",
        )
    })
}

fn sample_paths(link: LinkRef<'_>) -> Vec<Vec<u8>> {
    let (mut path, mut has_rest) = (Vec::new(), false);
    for segment in pattern_segments(link.key().path()) {
        has_rest = matches!(segment, Segment::Rest(_));
        path.push(b'/');
        path.extend_from_slice(match segment {
            Segment::Literal(text) | Segment::Rest(text) => text,
            Segment::Named(_) => ANY.as_bytes(),
        });
    }
    let mut paths = match has_rest {
        true => [1, 2, carom_link::PATTERN_SEGMENTS_MAX + 1, 0]
            .map(|depth| [&path, vec![ANY; depth].join("/").as_bytes()].concat())
            .to_vec(),
        false if path.is_empty() => vec![b"/".to_vec()],
        false => vec![path],
    };
    if link.options().ignore_case {
        let swap_case = |byte: &u8| byte ^ (u8::from(byte.is_ascii_alphabetic()) << 5);
        let swapped: Vec<Vec<u8>> = paths
            .iter()
            .map(|path| path.iter().map(swap_case).collect())
            .collect();
        paths.extend(swapped);
    }
    paths
}
