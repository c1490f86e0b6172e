//! What can be wrong with a file, and with one of its rows. Callers add the file's name.

use carom_link::wire::{self, LINE_MAX};
use carom_link::{Invalid, Quoted};

/// A fault of the whole file, which skipping rows cannot mend.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not UTF-8 text; if it is a workbook or an archive, save it as CSV UTF-8")]
    NotText,
    #[error("neither the name nor a header tells the format; give --format, such as --format csv")]
    UnknownFormat,
    #[error("the reader's caller stopped it")]
    Stopped,
    #[error(transparent)]
    At(#[from] Problem),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Problem {
    pub line: u64,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Link(#[from] Invalid),
    #[error(transparent)]
    Wire(#[from] wire::Cause),
    #[error("the line is not UTF-8; save the file as UTF-8 (in a spreadsheet, \"CSV UTF-8\")")]
    NotUtf8,
    #[error("{key} has a different answer on line {first}; keep one of the two")]
    Conflict { key: Quoted, first: u64 },
    #[error("{key} never matches, since line {first} answers first; remove it, or move it up")]
    Shadowed { key: Quoted, first: u64 },
    #[error("these columns are ignored: {0}; rename any that should be read")]
    IgnoredColumns(Quoted),
    #[error(
        "creation time {0} has no zone, so it and others like it are taken as UTC; add a zone if that is wrong"
    )]
    AssumedUtc(Quoted),
    #[error("the line is not a JSON object; write one link a line, with no array around them")]
    NotAnObject,
    #[error(
        "this is a batch of changes (its header has \"after\"), not a whole set of links; send it with carom push --changes"
    )]
    Batch,
    #[error("source {0} is a URL, but not http or https")]
    SourceScheme(Quoted),
    #[error("source {0} has a #fragment, which browsers never send; remove it, or write %23")]
    SourceFragment(Quoted),
    #[error("the source names the host {0}, but the host column has {1}")]
    TwoHosts(Quoted, Quoted),
    #[error("the row is longer than {LINE_MAX} bytes; look for a quote that is never closed")]
    RowTooLong,
    #[error("a quote opens in this row and is never closed")]
    OpenQuote,
    #[error(
        "cell {0} is past the last column; put quotes around a value that holds the separator, \
         or name every column in a header"
    )]
    ExtraCell(Quoted),
    #[error(
        "a {0} export starts with a header, and none was found; export it again, or try --format csv"
    )]
    NoHeader(&'static str),
    #[error("the header has two columns named {0}")]
    TwoColumns(Quoted),
    #[error("{0}; if this row is a header, name its columns source and target")]
    PerhapsHeader(Invalid),
    #[error("{0} {1} is not true or false")]
    Flag(&'static str, Quoted),
    #[error("{0} {1} is not a whole number in range; write plain digits")]
    Number(&'static str, Quoted),
    #[error("date {0} can be read in two ways; write it year first, as in 2031-03-01")]
    AmbiguousDate(Quoted),
}

impl Cause {
    pub(crate) fn at(self, line: u64) -> Problem {
        Problem { line, cause: self }
    }
}
