//! CSV and TSV, as spreadsheets save them and people type them.
//!
//! The separator and the header are found in the file's first rows. A row that could be a link is
//! never taken for a title.

pub(crate) mod cells;
pub(crate) mod cloudflare;
mod columns;
mod records;
mod vendors;

use std::io::BufRead;

use carom_link::Invalid;

use self::columns::Columns;
use self::records::{Record, Records};
use crate::rows::Rows;
use crate::{Cause, Entry, Error, Format};

const SEPARATORS: [u8; 4] = *b",\t;|";

/// The most rows of titles and notes above a header.
const TITLE_ROWS_MAX: usize = 50;

/// The first row that is a header or a link, as read with one separator. The least is the likeliest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Start {
    line: u64,
    is_link: bool,
    /// The true separator comes first in the row; another may be part of the target.
    first_cell_length: usize,
    separator: u8,
}

pub(crate) fn has_header(head: &[u8]) -> bool {
    start(head).is_some_and(|start| !start.is_link)
}

pub(crate) fn read(
    head: &[u8],
    format: Format,
    text: impl BufRead,
    rows: &mut Rows<'_>,
) -> Result<(), Error> {
    let start = start(head);
    let usual_separator = if format == Format::Tsv { b'\t' } else { b',' };
    let separator = start.as_ref().map_or(usual_separator, |at| at.separator);
    let mut records = Records::new(text, separator);
    let mut columns = Columns::without_header();
    let mut may_be_header = true;
    if let Some(header) = start.filter(|start| !start.is_link) {
        may_be_header = false;
        while let Some(record) = records.next()? {
            if record.line == header.line {
                let ignored;
                (columns, ignored) =
                    Columns::of_header(&record, format).map_err(|cause| cause.at(record.line))?;
                rows.format = columns.format;
                // A misspelt column would otherwise leave a link serving, and nobody would know.
                if !ignored.is_empty() {
                    rows.warn(
                        record.line,
                        Cause::IgnoredColumns(ignored.join(", ").as_str().into()),
                    )?;
                }
                break;
            }
        }
    } else if !matches!(format, Format::Csv | Format::Tsv) {
        return Err(Cause::NoHeader(format.name()).at(1).into());
    }
    let mut has_assumed_utc = false;
    while let Some(record) = records.next()? {
        if record.is_blank() || names_separator(&record) {
            continue;
        }
        let line = record.line;
        if !has_assumed_utc && let Some(time) = columns.created_without_zone(&record) {
            has_assumed_utc = true;
            rows.warn(line, Cause::AssumedUtc(time.into()))?;
        }
        for source in columns.sources(&record) {
            let fields = source.and_then(|source| columns.fields(&record, source));
            let entry = match fields.and_then(|fields| rows.entry(line, fields)) {
                Ok(entry) => entry,
                Err(cause @ (Cause::Link(Invalid::TargetScheme(_)) | Cause::ExtraCell(_)))
                    if may_be_header && !is_link(&record) =>
                {
                    Entry::Bad(Cause::PerhapsHeader(Box::new(cause)).at(line))
                }
                Err(cause) => Entry::Bad(cause.at(line)),
            };
            rows.emit(entry)?;
        }
        may_be_header = false;
    }
    Ok(())
}

fn start(head: &[u8]) -> Option<Start> {
    let start_with = |separator| {
        let mut records = Records::new(head, separator);
        for _ in 0..=TITLE_ROWS_MAX {
            let record = records.next().ok()??;
            let is_link = !Columns::is_header(&record);
            if !is_link || self::is_link(&record) {
                return Some(Start {
                    line: record.line,
                    is_link,
                    first_cell_length: record.cell(0).map_or(0, str::len),
                    separator,
                });
            }
        }
        None
    };
    SEPARATORS.into_iter().filter_map(start_with).min()
}

fn is_link(record: &Record<'_>) -> bool {
    record
        .cell(1)
        .is_ok_and(|target| target.starts_with('/') || target.contains("://"))
}

/// The first line `sep=;`, which some programs write for Excel.
fn names_separator(record: &Record<'_>) -> bool {
    record.line == 1 && record.cell(0) == Ok("sep=") && !is_link(record)
}
