//! What a shard holds: packed links, and signposts.
//!
//! A signpost at a place says that some link's `if_query`, or some pattern, continues from there. A lookup follows the
//! request's parameters only from signpost to signpost, so it never scans the links of a path.

use carom_link::LinkRef;
use carom_link::packed::{self, FOREIGN};

use crate::hash::{Hasher, Place};

pub(crate) enum Record<'a> {
    Link(LinkRef<'a>),
    Signpost { place: Place, links_beyond: u32 },
}

impl<'a> Record<'a> {
    #[inline]
    pub(crate) fn read(bytes: &'a [u8]) -> Self {
        let record = match bytes {
            [FOREIGN, rest @ ..] => rest.split_first_chunk().and_then(|(place, rest)| {
                let links_beyond = u32::from_le_bytes(*rest.first_chunk()?);
                Some(Self::Signpost {
                    place: Place(u64::from_le_bytes(*place)),
                    links_beyond,
                })
            }),
            _ => packed::unpack(bytes).map(|(link, _)| Self::Link(link)),
        };
        record.expect("a shard holds only whole records")
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Link(link) => packed::pack(link, out),
            Self::Signpost {
                place,
                links_beyond,
            } => {
                out.push(FOREIGN);
                out.extend_from_slice(&place.0.to_le_bytes());
                out.extend_from_slice(&links_beyond.to_le_bytes());
            }
        }
    }

    pub(crate) fn place(&self, hasher: &Hasher) -> Place {
        match *self {
            Self::Link(link) => hasher.link(link.key()),
            Self::Signpost { place, .. } => place,
        }
    }

    pub(crate) fn link(self) -> Option<LinkRef<'a>> {
        match self {
            Self::Link(link) => Some(link),
            Self::Signpost { .. } => None,
        }
    }
}
