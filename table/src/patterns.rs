//! Finds the patterns that may match a path, without scanning them.
//!
//! A pattern's place is hashed from its segments, one at a time, so each run of leading segments is a
//! junction. Signposts there say whether any pattern goes on with a literal, a name, or the start of a
//! segment, and a lookup goes only where one points.

use carom_link::{Segment, path_segments, pattern_segments};

use crate::hash::{Hasher, Place};
use crate::index::Index;

/// Of the text before a star, only this much tells patterns apart in the index.
const STUB_BYTES_MAX: usize = 63;

#[derive(Clone, Copy)]
pub(crate) enum Way {
    Literal,
    Named,
    Stub,
}

/// A pattern's junction. On the way `signpost` gets the place of each signpost that leads to it.
pub(crate) fn walk(hasher: &Hasher, pattern: &[u8], mut signpost: impl FnMut(Place)) -> Place {
    pattern_segments(pattern).fold(Place::START, |junction, segment| {
        let (way, text) = match segment {
            Segment::Rest([]) => return junction,
            Segment::Rest(stub) => (Way::Stub, &stub[..stub.len().min(STUB_BYTES_MAX)]),
            Segment::Literal(literal) => (Way::Literal, literal),
            Segment::Named(_) => (Way::Named, &[][..]),
        };
        signpost(junction.signpost(way));
        hasher.next_junction(junction, way, text)
    })
}

/// The bit for the length of the text before the pattern's star.
pub(crate) fn stub_length_bit(pattern: &[u8]) -> u64 {
    match pattern_segments(pattern).last() {
        Some(Segment::Rest(stub)) => 1 << stub.len().min(STUB_BYTES_MAX),
        _ => 0,
    }
}

impl Index {
    /// Every junction that the path leads to or through.
    pub(crate) fn for_each_junction(
        &self,
        hasher: &Hasher,
        path: &[u8],
        mut reach: impl FnMut(Place),
    ) {
        if self.census.links() > 0 {
            self.explore(hasher, Place::START, path_segments(path), &mut reach);
        }
    }

    fn explore<'a>(
        &self,
        hasher: &Hasher,
        junction: Place,
        mut rest: impl Iterator<Item = &'a [u8]> + Clone,
        reach: &mut impl FnMut(Place),
    ) {
        reach(junction);
        let Some(segment) = rest.next() else { return };
        let is_open = |way| self.links_beyond(junction.signpost(way)) > 0;
        for (way, text) in [(Way::Literal, segment), (Way::Named, &[])] {
            if is_open(way) {
                self.explore(
                    hasher,
                    hasher.next_junction(junction, way, text),
                    rest.clone(),
                    reach,
                );
            }
        }
        if is_open(Way::Stub) {
            let lengths = (1..=segment.len().min(STUB_BYTES_MAX))
                .filter(|length| self.census.stub_lengths >> length & 1 == 1);
            lengths.for_each(|length| {
                reach(hasher.next_junction(junction, Way::Stub, &segment[..length]))
            });
        }
    }
}
