//! Codes: how the API names a link's path, and which ones it gives out.

use carom_link::{Path, Quoted};

use crate::keys::random_base62;
use crate::problem::Problem;

const CODE_LENGTH: usize = 7;
const ALIAS_MAX: usize = 64;

pub(super) fn random() -> String {
    random_base62(CODE_LENGTH)
}

pub(super) fn check_alias(alias: &str) -> Result<(), Problem> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.~".contains(letter);
    let reason = if alias.is_empty() {
        "is empty; leave it out to get a generated code".into()
    } else if let Some(letter) = alias.chars().find(|&letter| !is_allowed(letter)) {
        format!("holds {letter:?}; use ASCII letters, digits and - _ . ~")
    } else if alias.len() > ALIAS_MAX {
        format!("is longer than {ALIAS_MAX} characters")
    } else if alias.starts_with('.') {
        "starts with a dot, which has a meaning of its own in a URL".into()
    } else if Path::parse(&path(alias))?.ends_in_punctuation() {
        "ends in punctuation, which is lost when a link is written in a sentence".into()
    } else {
        return Ok(());
    };
    Err(Problem::refused(format!(
        "custom_alias {} {reason}",
        Quoted::from(alias)
    )))
}

/// A path without its slash, unless that would leave nothing or another slash in front.
pub(super) fn of(path: &str) -> &str {
    (path.strip_prefix('/'))
        .filter(|code| !code.is_empty() && !code.starts_with('/'))
        .unwrap_or(path)
}

/// The inverse of [`of`].
pub(super) fn path(code: &str) -> String {
    match code.starts_with('/') {
        true => code.to_owned(),
        false => format!("/{code}"),
    }
}
