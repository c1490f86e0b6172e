//! The query parameters that an origin's answer depends on. Only these tell two requests apart, so a
//! stream of tracking parameters is not a stream of lookups.

use carom_link::{Parameter, Request, canonical_parameters};
use percent_encoding::{CONTROLS, percent_encode};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum Vary {
    #[default]
    Never,
    Names(Box<[Box<str>]>),
    All,
    /// The query as it was sent, since the answer may repeat it.
    Verbatim,
}

impl Vary {
    /// Reads the values of the origin's header.
    pub(super) fn parse<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let names: Box<[Box<str>]> = values
            .flat_map(|value| value.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(Box::from)
            .collect();
        match &*names {
            [] => Self::Never,
            listed if listed.iter().any(|name| &**name == "*") => Self::All,
            _ => Self::Names(names),
        }
    }

    /// The request's parameters that matter, in one spelling and order.
    pub(super) fn relevant_query(&self, request: &Request<'_>) -> String {
        if *self == Self::Verbatim {
            return percent_encode(request.query(), CONTROLS).collect();
        }
        canonical_parameters(
            request
                .parameters()
                .filter(|parameter| self.covers(*parameter)),
        )
        .join("&")
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Names(names) => names
                .iter()
                .map(|name| size_of_val(name) + name.len())
                .sum(),
            Self::Never | Self::All | Self::Verbatim => 0,
        }
    }

    fn covers(&self, parameter: Parameter<'_>) -> bool {
        match self {
            Self::Never => false,
            Self::Names(names) => names.iter().any(|name| parameter.is_named(name.as_bytes())),
            Self::All | Self::Verbatim => true,
        }
    }
}
