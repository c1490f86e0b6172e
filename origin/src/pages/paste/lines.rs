//! The lines of a part as HTML, in small pieces, so that a slow reader holds little memory.

use std::fmt::Write;

use axum::body::Bytes;
use html_escape::encode_text_to_string;

use crate::pastes::{Text, starts_a_character};

/// Of text. As HTML, so many empty lines take seventy times that.
const PIECE_BYTES: usize = 1024;

pub(super) struct Lines {
    rest: Bytes,
    number: usize,
    is_within_line: bool,
}

impl Lines {
    pub(super) fn new(text: &Text, index: usize) -> Self {
        let part = &text.parts[index];
        Self {
            rest: text.bytes.slice(part.bytes.clone()),
            number: part.first_line,
            is_within_line: false,
        }
    }
}

impl Iterator for Lines {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let rest = &self.rest;
        let can_cut = |&at: &usize| starts_a_character(rest[at]) && rest[at - 1..=at] != *b"\r\n";
        let end = (PIECE_BYTES..rest.len())
            .find(can_cut)
            .unwrap_or(rest.len());
        let (piece, mut html) = (self.rest.split_to(end), String::new());
        for line in String::from_utf8_lossy(&piece).split_inclusive('\n') {
            if !self.is_within_line {
                // The number is an attribute, so that copying and searching leave it out.
                let n = self.number;
                _ = write!(
                    html,
                    r##"<span id="L{n}"><a href="#L{n}" data-n="{n}"></a>"##
                );
            }
            let shown: String = line.lines().flat_map(str::chars).map(visible).collect();
            encode_text_to_string(shown, &mut html);
            self.is_within_line = !line.ends_with('\n') && !self.rest.is_empty();
            if !self.is_within_line {
                html += "</span>\n";
                self.number += 1;
            }
        }
        (end > 0).then_some(html)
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
