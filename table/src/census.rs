//! How many links of each kind a table holds, so that a lookup skips the kinds that it has none of.

use carom_link::{KeyRef, LinkRef};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Census {
    pub(crate) any_host: usize,
    pub(crate) exact_host: usize,
    pub(crate) wildcard_host: usize,
    pub(crate) bytes: u64,
    /// A bit for each length that the text before a pattern's star has ever had.
    pub(crate) stub_lengths: u64,
}

impl Census {
    pub(crate) fn links(&self) -> usize {
        self.any_host + self.exact_host + self.wildcard_host
    }

    pub(crate) fn add(&mut self, link: LinkRef<'_>) {
        *self.count_of(link.key()) += 1;
        self.bytes += link.footprint();
        if link.key().is_pattern() {
            self.stub_lengths |= crate::patterns::stub_length_bit(link.key().path());
        }
    }

    pub(crate) fn remove(&mut self, link: LinkRef<'_>) {
        *self.count_of(link.key()) -= 1;
        self.bytes -= link.footprint();
    }

    fn count_of(&mut self, key: KeyRef<'_>) -> &mut usize {
        match key.host() {
            [] => &mut self.any_host,
            [b'*', ..] => &mut self.wildcard_host,
            _ => &mut self.exact_host,
        }
    }
}
