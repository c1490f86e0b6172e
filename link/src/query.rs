//! Query parameters, compared decoded and without allocating.

use std::hash::{Hash, Hasher};

use crate::Invalid;
use crate::error::refuse_control;
use crate::link::ascii;
use crate::path::{is_plain_byte, push_escaped};

/// Parameters of a request past this many are forwarded, but choose no link.
pub const PARAMETERS_MAX: usize = 128;
pub const IF_QUERY_PARAMETERS_MAX: usize = 32;

/// The parameters that a request must have: each in its canonical spelling, sorted, joined by `&`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IfQuery(pub(crate) Box<str>);

impl IfQuery {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        refuse_control("if_query", text)?;
        let query = text.strip_prefix('?').unwrap_or(text).as_bytes();
        let sorted = canonical_parameters(all_parameters(query));
        match sorted.len() {
            0 => Err(Invalid::IfQueryEmpty(text.into())),
            1..=IF_QUERY_PARAMETERS_MAX => Ok(Self(sorted.join("&").into())),
            count => Err(Invalid::IfQueryTooLong(count)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// One `name=value`, as it was sent. `name` alone has an empty value.
#[derive(Debug, Clone, Copy)]
pub struct Parameter<'a> {
    name: &'a [u8],
    value: &'a [u8],
}

/// The parameters of `query` that can choose a link, in the order sent.
pub fn parameters(query: &[u8]) -> impl Iterator<Item = Parameter<'_>> + Clone {
    all_parameters(query).take(PARAMETERS_MAX)
}

/// Parameters as [`IfQuery`] spells and orders them.
pub fn canonical_parameters<'a>(parameters: impl Iterator<Item = Parameter<'a>>) -> Vec<String> {
    let mut sorted: Vec<String> = parameters.map(Parameter::canonical).collect();
    sorted.sort_unstable();
    sorted.dedup();
    sorted
}

impl Parameter<'_> {
    /// It never holds `&`, and one `=` at most.
    fn canonical(self) -> String {
        match self.value {
            [] => canonical(self.name),
            value => format!("{}={}", canonical(self.name), canonical(value)),
        }
    }

    pub fn is_named(self, name: &[u8]) -> bool {
        decoded(self.name).eq(decoded(name))
    }
}

impl PartialEq for Parameter<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.is_named(other.name) && decoded(self.value).eq(decoded(other.value))
    }
}

impl Eq for Parameter<'_> {}

impl Hash for Parameter<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for part in [self.name, self.value] {
            let mut word = 1u64;
            for byte in decoded(part) {
                word = word << 8 | u64::from(byte);
                if word >> 56 != 0 {
                    hasher.write_u64(std::mem::replace(&mut word, 1));
                }
            }
            hasher.write_u64(word);
        }
    }
}

fn all_parameters(query: &[u8]) -> impl Iterator<Item = Parameter<'_>> + Clone {
    query
        .split(|&byte| byte == b'&')
        .filter(|pair| !matches!(pair, [] | [b'=']))
        .map(|pair| match memchr::memchr(b'=', pair) {
            Some(at) => Parameter {
                name: &pair[..at],
                value: &pair[at + 1..],
            },
            None => Parameter {
                name: pair,
                value: &[],
            },
        })
}

fn decoded(text: &[u8]) -> impl Iterator<Item = u8> {
    text.split_inclusive(|&byte| byte == b'+')
        .flat_map(|piece| {
            let before_plus = piece.strip_suffix(b"+");
            percent_encoding::percent_decode(before_plus.unwrap_or(piece))
                .chain(before_plus.map(|_| b' '))
        })
}

// A comma is escaped so that names can be listed in a header, and `*` because there it means "all".
fn canonical(text: &[u8]) -> String {
    let mut out = Vec::with_capacity(text.len());
    for byte in decoded(text) {
        push_escaped(
            byte,
            is_plain_byte(byte) && !b"&=+,*".contains(&byte),
            &mut out,
        );
    }
    ascii(&out).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(text: &str) -> String {
        IfQuery::parse(text).unwrap().as_str().to_owned()
    }

    #[test]
    fn order_repeats_and_spelling_do_not_matter() {
        assert_eq!(stored("?lang=en&id=7&id=%37"), "id=7&lang=en");
        assert_eq!(stored("q=red+shoes"), stored("q=red%20shoes"));
        assert_eq!(stored("print="), "print");
    }

    #[test]
    fn escaped_separators_stay_text() {
        assert_eq!(stored("q=a%26b%3dc%2b"), "q=a%26b%3Dc%2B");
    }

    #[test]
    fn a_query_has_between_one_parameter_and_the_limit() {
        assert!(matches!(
            IfQuery::parse("&&"),
            Err(Invalid::IfQueryEmpty(_))
        ));
        let many: String = (0..=IF_QUERY_PARAMETERS_MAX)
            .map(|n| format!("p{n}=1&"))
            .collect();
        assert!(matches!(
            IfQuery::parse(&many),
            Err(Invalid::IfQueryTooLong(33))
        ));
    }
}
