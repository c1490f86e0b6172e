//! A source as people write it: a bare code, a path or a whole URL, each with or without a query.
//!
//! It is only cut apart, never normalised: `/a/../b` is what the old server answered, so it stays.

use std::borrow::Cow;

use carom_link::Fields;

use crate::{Cause, Unsupported};

/// `index.php/about` is a path, though it is shaped like `go.example/about`.
const SCRIPT_ENDINGS: [&str; 8] = ["asp", "aspx", "cfm", "cgi", "htm", "html", "jsp", "php"];

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Source<'a> {
    pub(crate) host: Option<&'a str>,
    pub(crate) path: Cow<'a, str>,
    pub(crate) query: Option<&'a str>,
}

impl<'a> Source<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Cause> {
        let (address, query) = match memchr::memchr2(b'?', b'#', text.as_bytes()) {
            None => (text, ""),
            Some(_) if text.contains('#') => return Err(Cause::SourceFragment(text.into())),
            Some(at) => (&text[..at], &text[at + 1..]),
        };
        let (host, path) = match split_at_slash(address) {
            (scheme, rest) if scheme.ends_with(':') => {
                let is_http = ["http:", "https:"]
                    .iter()
                    .any(|known| known.eq_ignore_ascii_case(scheme));
                match rest.strip_prefix("//").map(split_at_slash) {
                    Some((authority, path)) if is_http && !authority.is_empty() => {
                        (Some(without_port(authority)), path)
                    }
                    _ if rest.is_empty() && !is_http => (None, address),
                    _ => return Err(Cause::SourceScheme(text.into())),
                }
            }
            (first, path) if !path.is_empty() && is_host(first) => {
                (Some(without_port(first)), path)
            }
            _ => (None, address),
        };
        Ok(Self {
            host,
            path: match path.starts_with('/') {
                true => path.into(),
                false => ["/", path].concat().into(),
            },
            query: query
                .contains(|letter| letter != '&' && letter != '=')
                .then_some(query),
        })
    }

    pub(crate) fn into_fields(self, target: &'a str) -> Fields<'a> {
        Fields {
            host: self.host.map(Into::into),
            path: Some(self.path),
            if_query: self.query.map(Into::into),
            target: Some(target.into()),
            ..Fields::default()
        }
    }
}

/// Refuses a rule from `http://a/b` to `https://a/b`, or from `http://a/*` to `https://a/:splat`.
pub(crate) fn refuse_scheme_only(source: &str, target: &str) -> Result<(), Cause> {
    let address = |rest: &str| rest.replace(":splat", "*").trim_end_matches('/').to_owned();
    match (source.split_once("://"), target.split_once("://")) {
        (Some((old, from)), Some((new, to))) if old != new && address(from) == address(to) => {
            Err(Unsupported::SchemeOnly.into())
        }
        _ => Ok(()),
    }
}

fn split_at_slash(text: &str) -> (&str, &str) {
    text.split_at(text.find('/').unwrap_or(text.len()))
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

/// Whether what comes before the first slash is a host, in a source with no scheme.
fn is_host(segment: &str) -> bool {
    let name = without_port(segment);
    let is_top_level = |label: &str| {
        label.len() >= 2
            && (label.starts_with("xn--") || label.chars().all(char::is_alphabetic))
            && !SCRIPT_ENDINGS
                .iter()
                .any(|ending| ending.eq_ignore_ascii_case(label))
    };
    match name.rsplit_once('.') {
        Some(("", _)) => false,
        Some((_, last)) => is_top_level(last) || name.parse::<std::net::Ipv4Addr>().is_ok(),
        None => name == "localhost" && name != segment,
    }
}
