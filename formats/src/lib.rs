//! Internal to carom: reads link files.
//!
//! Each format is one module that turns text into rows. What they share (decoding, defaults,
//! validation, duplicates) happens once, outside them. A file is streamed, never held.

mod csv;
mod error;
mod format;
mod jsonl;
mod rows;
mod source;

use std::io::{BufReader, Read};

use carom_link::Link;
use carom_link::wire::Header;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use error::{Cause, Error, Problem};
pub use format::Format;
pub use rows::{Defaults, Prefix};

/// How much of a file's start is searched for its format and its header.
const HEAD_BYTES: usize = 64 * 1024;

/// Gives `each` every distinct link and every bad row, in file order, and returns the snapshot
/// header if the file has one. After an error, what `each` got is not the whole file.
pub fn read(
    input: impl Read,
    format: Option<Format>,
    defaults: &Defaults,
    mut each: impl FnMut(Result<Link, Problem>),
) -> Result<Option<Header>, Error> {
    let mut text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut head = Vec::with_capacity(HEAD_BYTES);
    (&mut text).take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    if head.contains(&0) {
        return Err(Error::NotText);
    }
    let format = format
        .or_else(|| Format::of_content(&head))
        .ok_or(Error::UnknownFormat)?;
    let text = BufReader::with_capacity(HEAD_BYTES, head.as_slice().chain(text));
    let rows = &mut rows::Rows::new(defaults, &mut each);
    let header = match format {
        Format::Jsonl => jsonl::read(text, rows),
        Format::Csv => csv::read(&head, b',', text, rows).map(|()| None),
        Format::Tsv => csv::read(&head, b'\t', text, rows).map(|()| None),
    };
    rows.flush();
    header
}

#[cfg(test)]
mod tests;
