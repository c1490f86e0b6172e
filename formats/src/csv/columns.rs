//! Which column holds which field, and how a row becomes a link's fields.

use carom_link::{Fields, Invalid};

use super::records::Record;
use super::{cells, vendors};
use crate::source::Source;
use crate::{Cause, Format};

/// Names are in lower case, with only their letters and digits. Of several, the earliest here wins.
const SOURCE: &[&str] = &[
    "path",
    "source",
    "sourceurl",
    "from",
    "fromurl",
    "redirectfrom",
    "oldurl",
    "oldpath",
    "old",
    "shortlink",
    "shorturl",
    "shortcode",
    "keyword",
    "slashtag",
    "link",
    "bitlink",
    CUSTOM_LINK,
];
const CUSTOM_LINK: &str = "customlink";
const TARGET: &[&str] = &[
    "target",
    "targeturl",
    "to",
    "tourl",
    "redirectto",
    "newurl",
    "newpath",
    "new",
    "longurl",
    "destinationurl",
    "destination",
    "url",
];

type Column = Option<usize>;

pub(super) struct Columns {
    pub(super) format: Format,
    at: Places,
}

#[derive(Default)]
struct Places {
    width: usize,
    source: Column,
    /// A second source for the same target.
    custom_link: Column,
    pattern: Column,
    rank: Column,
    target: Column,
    host: Column,
    if_query: Column,
    ignore_case: Column,
    status: Column,
    forward_query: Column,
    not_before: Column,
    expires_at: Column,
    max_age: Column,
    edge_max_age: Column,
    stale_while_revalidate: Column,
    disabled: Column,
    deleted: Column,
    created_at: Column,
    title: Column,
    tags: Column,
}

impl Columns {
    pub(super) fn without_header() -> Self {
        let at = Places {
            width: 2,
            source: Some(0),
            target: Some(1),
            ..Places::default()
        };
        Self {
            format: Format::Csv,
            at,
        }
    }

    /// Whether a row names a source, and a target or something that stands in for one.
    pub(super) fn is_header(record: &Record<'_>) -> bool {
        let names = names(record);
        let has = |known: &[&str]| names.iter().any(|name| known.contains(&name.as_str()));
        (has(SOURCE) || has(&["pattern"]))
            && (has(TARGET) || has(&["status", "disabled", "deleted"]))
    }

    /// Also gives the names of the columns that will not be read.
    pub(super) fn of_header<'a>(
        record: &Record<'a>,
        format: Format,
    ) -> Result<(Self, Vec<&'a str>), Cause> {
        let names = names(record);
        let format = vendors::narrow(format, &names);
        let mut unread: Vec<usize> = (0..names.len())
            .filter(|&at| !names[at].is_empty() && !vendors::is_idle(format, &names[at]))
            .collect();
        let mut find = |known: &[&str]| {
            let first = known
                .iter()
                .find_map(|known| names.iter().position(|name| name == known));
            unread.retain(|&at| Some(at) != first);
            match first {
                Some(at) if names[at + 1..].contains(&names[at]) => {
                    Err(Cause::TwoColumns(record.cell(at)?.into()))
                }
                _ => Ok(first),
            }
        };
        let source = find(SOURCE)?;
        let at = Places {
            width: names.len(),
            source,
            custom_link: find(&[CUSTOM_LINK])?.filter(|&at| Some(at) != source),
            target: find(TARGET)?,
            pattern: find(&["pattern"])?,
            rank: find(&["rank"])?,
            host: match source.map(|at| names[at].as_str()) {
                Some("shortcode" | "slashtag") => find(&["host", "domain"])?,
                _ => find(&["host"])?,
            },
            if_query: find(&["ifquery"])?,
            ignore_case: find(&["ignorecase"])?,
            status: find(&["status", "statuscode", "redirecttype"])?
                .filter(|_| format != Format::Bitly),
            forward_query: find(&["forwardquery"])?,
            not_before: find(&["notbefore"])?,
            expires_at: find(&["expiresat", "expires", "expiry"])?,
            max_age: find(&["maxage"])?,
            edge_max_age: find(&["edgemaxage"])?,
            stale_while_revalidate: find(&["stalewhilerevalidate"])?,
            disabled: find(&["disabled"])?,
            deleted: find(&["deleted"])?,
            created_at: find(&["createdat", "datecreated", "created", "timestamp"])?,
            title: find(&["title"])?,
            tags: find(&["tags"])?,
        };
        let unread = unread.iter().filter_map(|&at| record.cell(at).ok());
        Ok((Self { format, at }, unread.collect()))
    }

    /// The sources from which this row makes a link: one, perhaps empty, or two with a custom link.
    pub(super) fn sources<'a>(
        &self,
        record: &Record<'a>,
    ) -> impl Iterator<Item = Result<&'a str, Cause>> + use<'a> {
        let cell = |column: Column| column.map_or(Ok(""), |at| record.cell(at));
        let custom = Some(cell(self.at.custom_link)).filter(|text| *text != Ok(""));
        let source = Some(cell(self.at.source)).filter(|text| custom.is_none() || *text != Ok(""));
        source.into_iter().chain(custom)
    }

    pub(super) fn created_without_zone<'a>(&self, record: &Record<'a>) -> Option<&'a str> {
        let text = record.cell(self.at.created_at?).ok()?;
        matches!(
            cells::time(text),
            Err(Cause::Link(Invalid::TimeWithoutZone(_)))
        )
        .then_some(text)
    }

    pub(super) fn fields<'a>(
        &self,
        record: &Record<'a>,
        source: &'a str,
    ) -> Result<Fields<'a>, Cause> {
        let at = &self.at;
        let cell = |column: Column| match column {
            Some(at) => record
                .cell(at)
                .map(|text| (!text.is_empty()).then_some(text)),
            None => Ok(None),
        };
        let flag = |name, column| cell(column)?.map_or(Ok(false), |text| cells::flag(name, text));
        let seconds = |name, column| {
            let text = cell(column)?;
            text.map(|text| cells::number(name, text)).transpose()
        };
        let time = |column| cell(column)?.map(cells::time).transpose();

        // Most often the rest of a target that holds the separator, which must not be cut short.
        for past in at.width..record.len() {
            if let Some(extra) = cell(Some(past))? {
                return Err(Cause::ExtraCell(extra.into()));
            }
        }
        let pattern = cell(at.pattern)?;
        let is_path = !source.is_empty();
        let source = match (source, pattern) {
            ("", None) => return Err(Invalid::Missing("source").into()),
            ("", Some(text)) | (text, None) => Source::parse(text)?,
            (_, Some(_)) => return Err(Invalid::PathAndPattern.into()),
        };
        let (path, pattern) = if is_path {
            (Some(source.path), None)
        } else {
            (None, Some(source.path))
        };
        let host = match (source.host, cell(at.host)?.map(cells::unguard)) {
            (Some(one), Some(other)) if !one.eq_ignore_ascii_case(other) => {
                return Err(Cause::TwoHosts(one.into(), other.into()));
            }
            (one, other) => one.or(other),
        };
        Ok(Fields {
            host: host.map(Into::into),
            path,
            pattern,
            rank: cell(at.rank)?.map(cells::rank).transpose()?,
            if_query: match (source.query, cell(at.if_query)?.map(cells::unguard)) {
                (Some(one), Some(other)) => Some(format!("{other}&{one}").into()),
                (one, other) => one.or(other).map(Into::into),
            },
            ignore_case: match at.ignore_case {
                None => vendors::ignores_case(self.format),
                column => flag("ignore_case", column)?,
            },
            target: cell(at.target)?.map(Into::into),
            status: cell(at.status)?
                .map(|text| cells::number("status", text))
                .transpose()?,
            forward_query: match at.forward_query {
                None => vendors::forwards_query(self.format),
                column => flag("forward_query", column)?,
            },
            not_before: time(at.not_before)?,
            expires_at: time(at.expires_at)?,
            max_age: seconds("max_age", at.max_age)?,
            edge_max_age: seconds("edge_max_age", at.edge_max_age)?,
            stale_while_revalidate: seconds("stale_while_revalidate", at.stale_while_revalidate)?,
            disabled: flag("disabled", at.disabled)?,
            deleted: flag("deleted", at.deleted)?,
            created_at: cell(at.created_at)?.map(cells::creation_time).transpose()?,
            title: cell(at.title)?.map(|title| cells::unguard(title).into()),
            tags: cell(at.tags)?.map_or_else(Vec::new, |tags| {
                cells::unguard(tags)
                    .split([',', '|'])
                    .map(Into::into)
                    .collect()
            }),
        })
    }
}

/// A cell with a slash is an address, so `/from,/to` is a link and not a header.
fn names(record: &Record<'_>) -> Vec<String> {
    (0..record.len())
        .map(|at| record.cell(at).unwrap_or_default())
        .map(|cell| {
            cell.chars()
                .filter(|letter| letter.is_alphanumeric() || *letter == '/')
                .flat_map(char::to_lowercase)
                .collect()
        })
        .collect()
}
