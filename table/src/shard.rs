//! A leaf of the trie: an index and its records in one allocation.
//!
//! ```text
//! count     u32
//! tags      u16 each
//! ends      u32 each: where each record ends, counted from the start of the first
//! records
//! ```

use std::sync::Arc;

/// A shard that grows past this is split. It is jemalloc's largest small size, less the `Arc`'s counters.
pub(crate) const SHARD_BYTES_MAX: usize = 14 * 1024 - 16;

const COUNT_BYTES: usize = 4;
const INDEX_BYTES: usize = 2 + 4;

#[derive(Debug, Clone, Default)]
pub(crate) struct Shard(Arc<[u8]>);

struct Parts<'a> {
    tags: &'a [[u8; 2]],
    ends: &'a [[u8; 4]],
    records: &'a [u8],
}

impl Shard {
    /// The size of a shard that holds these records.
    pub(crate) fn size_for<'a>(records: impl Iterator<Item = &'a [u8]>) -> usize {
        COUNT_BYTES
            + records
                .map(|record| INDEX_BYTES + record.len())
                .sum::<usize>()
    }

    pub(crate) fn new<'a>(
        entries: impl Iterator<Item = (u16, &'a [u8])> + Clone,
        scratch: &mut Vec<u8>,
    ) -> Self {
        let small = |number: usize| {
            u32::try_from(number)
                .expect("a shard is under 4 GiB")
                .to_le_bytes()
        };
        let count = entries.clone().count();
        if count == 0 {
            return Self::default();
        }
        let (tags_at, ends_at) = (COUNT_BYTES, COUNT_BYTES + 2 * count);
        let records_at = COUNT_BYTES + INDEX_BYTES * count;
        scratch.clear();
        scratch.extend_from_slice(&small(count));
        scratch.resize(records_at, 0);
        for (index, (tag, record)) in entries.enumerate() {
            scratch.extend_from_slice(record);
            let end = small(scratch.len() - records_at);
            scratch[tags_at + 2 * index..][..2].copy_from_slice(&tag.to_le_bytes());
            scratch[ends_at + 4 * index..][..4].copy_from_slice(&end);
        }
        Self(Arc::from(&scratch[..]))
    }

    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (u16, &[u8])> + Clone {
        let Parts {
            tags,
            ends,
            records,
        } = self.parts();
        (tags.iter().enumerate())
            .map(move |(index, tag)| (u16::from_le_bytes(*tag), record(ends, records, index)))
    }

    /// The records that have this tag, each with its index.
    #[inline]
    pub(crate) fn tagged(&self, tag: u16) -> impl Iterator<Item = (usize, &[u8])> {
        let Parts {
            tags,
            ends,
            records,
        } = self.parts();
        let tag = tag.to_le_bytes();
        (tags.iter().enumerate())
            .filter(move |(_, candidate)| **candidate == tag)
            .map(move |(index, _)| (index, record(ends, records, index)))
    }

    #[inline]
    fn parts(&self) -> Parts<'_> {
        let (count, rest) = self
            .0
            .split_first_chunk()
            .unwrap_or((&[0; COUNT_BYTES], &[]));
        let count = u32::from_le_bytes(*count) as usize;
        let (tags, rest) = rest.split_at(2 * count);
        let (ends, records) = rest.split_at(4 * count);
        Parts {
            tags: tags.as_chunks().0,
            ends: ends.as_chunks().0,
            records,
        }
    }
}

#[inline]
fn record<'a>(ends: &[[u8; 4]], records: &'a [u8], index: usize) -> &'a [u8] {
    let end_of = |index: usize| u32::from_le_bytes(ends[index]) as usize;
    &records[index.checked_sub(1).map_or(0, end_of)..end_of(index)]
}
