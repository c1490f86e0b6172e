//! Which column holds which field, and how a row becomes a link's fields.

use carom_link::{Fields, Invalid, Quoted};

use super::cells;
use super::records::Record;
use crate::Cause;
use crate::source::Source;

/// Names are in lower case, with only their letters and digits. Of several, the earliest here wins.
const SOURCE: &[&str] = &[
    "path",
    "source",
    "from",
    "oldurl",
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
    "to",
    "newurl",
    "longurl",
    "destinationurl",
    "destination",
    "url",
];

type Column = Option<usize>;

#[derive(Default)]
pub(super) struct Columns {
    width: usize,
    source: Column,
    /// A second source for the same target.
    custom_link: Column,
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
}

impl Columns {
    pub(super) fn without_header() -> Self {
        Self {
            width: 2,
            source: Some(0),
            target: Some(1),
            ..Self::default()
        }
    }

    /// Whether a row names a source, and a target or something that stands in for one.
    pub(super) fn is_header(record: &Record<'_>) -> bool {
        let names = names(record);
        let has = |known: &[&str]| names.iter().any(|name| known.contains(&name.as_str()));
        has(SOURCE) && (has(TARGET) || has(&["status", "disabled"]))
    }

    pub(super) fn of_header(record: &Record<'_>) -> Result<Self, Cause> {
        let names = names(record);
        let mut unread: Vec<usize> = (0..names.len())
            .filter(|&at| !names[at].is_empty())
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
        let columns = Self {
            width: names.len(),
            source,
            custom_link: find(&[CUSTOM_LINK])?.filter(|&at| Some(at) != source),
            target: find(TARGET)?,
            host: find(&["host"])?,
            if_query: find(&["ifquery"])?,
            ignore_case: find(&["ignorecase"])?,
            status: find(&["status", "statuscode"])?,
            forward_query: find(&["forwardquery"])?,
            not_before: find(&["notbefore"])?,
            expires_at: find(&["expiresat", "expires", "expiry"])?,
            max_age: find(&["maxage"])?,
            edge_max_age: find(&["edgemaxage"])?,
            stale_while_revalidate: find(&["stalewhilerevalidate"])?,
            disabled: find(&["disabled"])?,
            deleted: find(&["deleted"])?,
        };
        if !unread.is_empty() {
            // A misspelt column would otherwise leave a link serving, and nobody would know.
            let unread: Vec<&str> = unread
                .iter()
                .filter_map(|&at| record.cell(at).ok())
                .collect();
            tracing::warn!(
                "these columns are ignored: {}",
                Quoted::from(unread.join(", ").as_str())
            );
        }
        Ok(columns)
    }

    /// The columns from which this row makes a link: one, or two if it also has a custom link.
    pub(super) fn sources(&self, record: &Record<'_>) -> impl Iterator<Item = usize> + use<> {
        let is_filled = |at: &usize| record.cell(*at) != Ok("");
        let custom = self.custom_link.filter(is_filled);
        let source = self.source.filter(|at| custom.is_none() || is_filled(at));
        source.into_iter().chain(custom)
    }

    pub(super) fn fields<'a>(
        &self,
        record: &Record<'a>,
        source: usize,
    ) -> Result<Fields<'a>, Cause> {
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
        for at in self.width..record.len() {
            if let Some(extra) = cell(Some(at))? {
                return Err(Cause::ExtraCell(extra.into()));
            }
        }
        let source = Source::parse(cell(Some(source))?.ok_or(Invalid::Missing("source"))?)?;
        let host = match (source.host, cell(self.host)?) {
            (Some(one), Some(other)) if !one.eq_ignore_ascii_case(other) => {
                return Err(Cause::TwoHosts(one.into(), other.into()));
            }
            (one, other) => one.or(other),
        };
        Ok(Fields {
            host: host.map(Into::into),
            path: Some(source.path),
            if_query: match (source.query, cell(self.if_query)?) {
                (Some(one), Some(other)) => Some(format!("{other}&{one}").into()),
                (one, other) => one.or(other).map(Into::into),
            },
            ignore_case: flag("ignore_case", self.ignore_case)?,
            target: cell(self.target)?.map(Into::into),
            status: cell(self.status)?
                .map(|text| cells::number("status", text))
                .transpose()?,
            forward_query: flag("forward_query", self.forward_query)?,
            not_before: time(self.not_before)?,
            expires_at: time(self.expires_at)?,
            max_age: seconds("max_age", self.max_age)?,
            edge_max_age: seconds("edge_max_age", self.edge_max_age)?,
            stale_while_revalidate: seconds("stale_while_revalidate", self.stale_while_revalidate)?,
            disabled: flag("disabled", self.disabled)?,
            deleted: flag("deleted", self.deleted)?,
            ..Fields::default()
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
