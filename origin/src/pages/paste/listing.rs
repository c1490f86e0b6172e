//! One part of a paste as HTML, with a number that links to each line.

use std::fmt::Write;
use std::sync::LazyLock;

use html_escape::encode_text;

use crate::pages::page::policy;
use crate::pastes::Text;

const STYLE: &str = concat!(include_str!("../colors.css"), include_str!("listing.css"));
pub(super) static POLICY: LazyLock<String> = LazyLock::new(|| policy(STYLE));
/// All but the lines, with the longest title.
const FRAME_BYTES_MAX: usize = 24 << 10;
const LINE_MARKUP_BYTES_MAX: usize = 80;

pub(super) struct Listing<'a> {
    pub(super) title: &'a str,
    pub(super) token: &'a str,
    pub(super) text: &'a Text,
    /// Of the part.
    pub(super) index: usize,
    pub(super) is_click_limited: bool,
}

impl Listing<'_> {
    pub(super) fn bytes_max(&self) -> usize {
        let part = &self.text.parts[self.index];
        let lines = part.last_line - part.first_line + 1;
        FRAME_BYTES_MAX + lines * LINE_MARKUP_BYTES_MAX + part.bytes.len() * "&amp;".len()
    }

    pub(super) fn render(&self) -> String {
        let lines = self.text.parts.last().map_or(0, |part| part.last_line);
        let note = match self.is_click_limited {
            true => ". Opening it again, or raw, uses another click",
            false => "",
        };
        format!(
            include_str!("listing.html"),
            title = encode_text(self.title),
            style = STYLE,
            line_count = counted(lines, "line"),
            size = counted(self.text.bytes.len(), "byte"),
            note = note,
            token = self.token,
            navigation = self.navigation(),
            lines = self.lines(),
        )
    }

    /// A number is an attribute, so that copying and searching leave it out.
    fn lines(&self) -> String {
        let part = &self.text.parts[self.index];
        let shown = String::from_utf8_lossy(&self.text.bytes[part.bytes.clone()]);
        let mut html = String::new();
        for (n, line) in (part.first_line..).zip(shown.lines()) {
            let line: String = line.chars().map(visible).collect();
            let line = encode_text(&line);
            _ = writeln!(
                html,
                r##"<span id="L{n}"><a href="#L{n}" data-n="{n}"></a>{line}</span>"##
            );
        }
        html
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

/// A browser would drop a NUL, and start a new line at a CR.
fn visible(character: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match character {
        '\0'..' ' if character != '\t' => {
            char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or(character)
        }
        _ => character,
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
