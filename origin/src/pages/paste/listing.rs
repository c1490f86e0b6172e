//! The page that shows one part of a paste.

use std::convert::Infallible;
use std::iter::once;
use std::sync::LazyLock;

use axum::body::Body;
use carom_link::counted;
use futures_util::stream;
use html_escape::encode_text;

use super::lines::Lines;
use crate::pages::page::policy;
use crate::pastes::{Text, fingerprint};

const STYLE: &str = concat!(include_str!("../colors.css"), include_str!("listing.css"));
pub(super) static POLICY: LazyLock<String> = LazyLock::new(|| policy(STYLE));

pub(super) struct Listing<'a> {
    pub(super) title: &'a str,
    pub(super) token: &'a str,
    pub(super) text: &'a Text,
    /// Of the part.
    pub(super) index: usize,
    pub(super) is_click_limited: bool,
}

impl Listing<'_> {
    /// A tag that changes with the page, and the page. Its lines are made as the reader takes them.
    pub(super) fn render(&self) -> (String, Body) {
        let lines = self.text.parts.last().map_or(0, |part| part.last_line);
        let note = match self.is_click_limited {
            true => ". Opening it again, or raw, uses another click",
            false => "",
        };
        let navigation = self.navigation();
        let head = format!(
            concat!(include_str!("../head.html"), include_str!("listing.html")),
            title = encode_text(self.title),
            style = STYLE,
            line_count = counted(lines, "line"),
            size = counted(self.text.bytes.len(), "byte"),
            note = note,
            token = self.token,
            navigation = navigation,
        );
        // The head names the paste and the part.
        let tag = fingerprint(format!("{}{head}", env!("CARGO_PKG_VERSION")));
        let pieces = once(head)
            .chain(Lines::new(self.text, self.index))
            .chain(once(format!("</pre></main>\n{navigation}</html>\n")));
        (
            tag,
            Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>))),
        )
    }

    fn navigation(&self) -> String {
        let (number, count) = (self.index + 1, self.text.parts.len());
        if count == 1 {
            return String::new();
        }
        let link = |label: &str, to: usize| match to != number && (1..=count).contains(&to) {
            true => format!(r#"<a href="?part={to}">{label}</a>"#),
            false => format!("<span>{label}</span>"),
        };
        format!(
            include_str!("navigation.html"),
            first = link("First", 1),
            previous = link("Previous", number - 1),
            number = number,
            count = count,
            next = link("Next", number + 1),
            last = link("Last", count),
        )
    }
}
