//! Where a link leads. A target is made ASCII once, here; nothing decodes or rebuilds it later.

use url::{ParseError, Position, Url};

use crate::Invalid;
use crate::error::refuse_control;

pub const TARGET_MAX: usize = 8 * 1024;

/// An http(s) URL as the URL Standard writes it, or a path that starts with one `/`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target(pub(crate) Box<str>);

impl Target {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let text = text.trim_ascii();
        // The URL Standard drops line breaks silently; in a link they are a mistake or an attack.
        refuse_control("target", text)?;
        let ascii = if text.starts_with('/') {
            path(text)?
        } else {
            url(text)?
        };
        match ascii.len() {
            ..=TARGET_MAX => Ok(Self(ascii.into())),
            length => Err(Invalid::TargetTooLong(length)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn url(text: &str) -> Result<String, Invalid> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url.into()),
        Ok(_) | Err(ParseError::RelativeUrlWithoutBase) => Err(Invalid::TargetScheme(text.into())),
        Err(cause) => Err(Invalid::TargetUrl(text.into(), cause)),
    }
}

fn path(text: &str) -> Result<String, Invalid> {
    let url = Url::parse(&format!("http://base.invalid{text}"))
        .map_err(|cause| Invalid::TargetUrl(text.into(), cause))?;
    // Checked on the result, since `/\a` and `/..//a` both become `//a`, which names another host.
    match &url[Position::BeforePath..] {
        path if path.starts_with("//") => Err(Invalid::TargetScheme(text.into())),
        path => Ok(path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clean_target_keeps_every_byte() {
        for target in [
            "https://example.com/find?red+shoes",
            "https://example.com/doc?print#p2",
            "https://example.com/q1%20plan.pdf",
            "https://example.com/go?to=https%3A%2F%2Fexample.org%2F%3Fa%3D1&t=x%0Ay",
            "/docs/start?v=2#top",
        ] {
            assert_eq!(Target::parse(target).unwrap().as_str(), target);
        }
    }

    #[test]
    fn other_text_becomes_ascii_once() {
        for (given, stored) in [
            (
                "https://example.com/q1 plan.pdf",
                "https://example.com/q1%20plan.pdf",
            ),
            (
                "https://bücher.example/menü",
                "https://xn--bcher-kva.example/men%C3%BC",
            ),
            ("/menü", "/men%C3%BC"),
        ] {
            assert_eq!(Target::parse(given).unwrap().as_str(), stored);
            assert_eq!(Target::parse(stored).unwrap().as_str(), stored);
        }
    }

    #[test]
    fn a_target_cannot_run_script_change_host_or_split_a_header() {
        for target in [
            "nope",
            "javascript:alert(1)",
            "//a.example",
            "/\\a.example",
            "/..//a.example",
            "/a\r\nX: y",
            "https://",
        ] {
            assert!(Target::parse(target).is_err(), "{target}");
        }
    }

    #[test]
    fn the_limit_counts_encoded_bytes() {
        assert!(Target::parse(&format!("/{}", "a".repeat(TARGET_MAX - 1))).is_ok());
        assert_eq!(
            Target::parse(&format!("/{}", "ü".repeat(2000))),
            Err(Invalid::TargetTooLong(12_001))
        );
    }
}
