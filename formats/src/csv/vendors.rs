//! The exports of other shorteners: CSV with a header that gives each away.

use crate::Format;

/// Each export, the names that tell it, and its columns that hold nothing for carom.
const VENDORS: [(Format, &[&str], &[&str]); 4] = [
    (
        Format::Bitly,
        &["engagements", "destinationurl"],
        &["engagements", "status"],
    ),
    (
        Format::Shlink,
        &["shortcode", "longurl", "visits"],
        &["visits", "shortcode", "domain"],
    ),
    (
        Format::Dub,
        &["shortlink", "destinationurl", "clicks", "createdat"],
        &["clicks"],
    ),
    (
        Format::Yourls,
        &["keyword", "url", "timestamp", "ip"],
        &["ip", "clicks"],
    ),
];

/// The format that was asked for or, if that is plain CSV, the one that the header tells.
pub(super) fn narrow(format: Format, names: &[String]) -> Format {
    let has = |name: &&str| names.iter().any(|own| own == name);
    VENDORS
        .iter()
        .find(|(_, telling, _)| {
            matches!(format, Format::Csv | Format::Tsv) && telling.iter().all(has)
        })
        .map_or(format, |(vendor, ..)| *vendor)
}

pub(super) fn is_idle(format: Format, name: &str) -> bool {
    VENDORS
        .iter()
        .any(|(vendor, _, idle)| *vendor == format && idle.contains(&name))
}

/// These pass a visitor's query on, unless a link was set up otherwise, which no export says.
pub(super) fn forwards_query(format: Format) -> bool {
    matches!(format, Format::Shlink | Format::Dub)
}

/// Dub's default. Two codes that differ only in case stay two links, since an exact match comes first.
pub(super) fn ignores_case(format: Format) -> bool {
    format == Format::Dub
}
