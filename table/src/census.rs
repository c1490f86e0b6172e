//! How many links of each kind a table holds, so that a lookup skips the kinds that it has none of.

use carom_link::KeyRef;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Census {
    pub(crate) any_host: usize,
    pub(crate) exact_host: usize,
    pub(crate) wildcard_host: usize,
}

impl Census {
    pub(crate) fn links(&self) -> usize {
        self.any_host + self.exact_host + self.wildcard_host
    }

    pub(crate) fn count_of(&mut self, key: KeyRef<'_>) -> &mut usize {
        match key.host() {
            [] => &mut self.any_host,
            [b'*', ..] => &mut self.wildcard_host,
            _ => &mut self.exact_host,
        }
    }
}
