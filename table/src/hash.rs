//! Where a link lives in the trie.
//!
//! The upper half of a place comes from the link's family and the lower half from its host and
//! `if_query`. So a family stays together, in one shard or one subtree, while thousands of links on
//! one path still each have a place of their own.

use carom_link::{Family, KeyRef, Parameter, parameters};

use crate::patterns::{self, Way};

/// A place in the trie.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(pub(crate) u64);

/// The secret keys of one table and its descendants. Without them nobody can aim paths at one shard.
#[derive(Debug, Clone)]
pub(crate) struct Hasher(ahash::RandomState);

impl Default for Hasher {
    fn default() -> Self {
        Self(carom_chance::hasher())
    }
}

impl Place {
    /// The junction at which every pattern starts.
    pub(crate) const START: Self = Self(0);
    /// The depth at which a place has no bits left to split by.
    pub(crate) const DEPTH_MAX: u32 = 16;
    /// The depth down to which all of a family's links go the same way.
    pub(crate) const FAMILY_DEPTH: u32 = 8;

    #[inline]
    pub(crate) fn branch(self, depth: u32) -> usize {
        (self.0 >> (60 - 4 * depth)) as usize & 15
    }

    pub(crate) fn family_half(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The place of a junction's signpost for one way on.
    pub(crate) fn signpost(self, way: Way) -> Self {
        self.with_lower_half(way as u64 + 1)
    }

    /// Tells neighbours in a shard apart, whichever half they differ in.
    #[inline]
    pub(crate) fn tag(self) -> u16 {
        (self.0 >> 32 ^ self.0) as u16
    }

    #[inline]
    fn with_lower_half(self, hash: u64) -> Self {
        Self(self.0 & !0xffff_ffff | hash & 0xffff_ffff)
    }
}

impl Hasher {
    /// The place of the family's links that have no host and no `if_query`.
    #[inline]
    pub(crate) fn family(&self, family: Family<'_>) -> Place {
        Place(self.0.hash_one(family) << 32)
    }

    /// Hashing the text as a family folds its case.
    pub(crate) fn next_junction(&self, junction: Place, way: Way, text: &[u8]) -> Place {
        Place(
            self.0
                .hash_one((junction.0, way as u8, text.len(), Family::of(text)))
                << 32,
        )
    }

    /// `host` is an exact name, or what follows a wildcard's `*`.
    #[inline]
    pub(crate) fn on_host(&self, family: Place, host: &[u8]) -> Place {
        family.with_lower_half(self.0.hash_one(host))
    }

    pub(crate) fn parameter(&self, parameter: Parameter<'_>) -> u64 {
        self.0.hash_one(parameter)
    }

    pub(crate) fn with_parameter(&self, place: Place, parameter: u64) -> Place {
        place.with_lower_half(self.0.hash_one((place.0, parameter)))
    }

    /// A link's place. On the way `signpost` gets the place of each signpost that leads to it.
    pub(crate) fn walk(&self, key: KeyRef<'_>, mut signpost: impl FnMut(Place)) -> Place {
        let mut place = match key.is_pattern() {
            true => patterns::walk(self, key.path(), &mut signpost),
            false => self.family(Family::of(key.path())),
        };
        if let host @ [_, ..] = key.host() {
            place = self.on_host(place, host.strip_prefix(b"*").unwrap_or(host));
        }
        for parameter in parameters(key.if_query()) {
            signpost(place);
            place = self.with_parameter(place, self.parameter(parameter));
        }
        place
    }

    pub(crate) fn link(&self, key: KeyRef<'_>) -> Place {
        self.walk(key, |_| {})
    }
}
