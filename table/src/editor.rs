//! Changing a table. What it shares with its clones is copied first, so they never see a change.

use carom_link::{Change, Family, Key, KeyRef, LinkRef};

use crate::Table;
use crate::hash::Place;
use crate::record::Record;
use crate::trie::Edit;

/// A table, and buffers that last for one batch of changes.
pub struct Editor<'a> {
    table: &'a mut Table,
    record: Vec<u8>,
    shard: Vec<u8>,
}

impl Table {
    pub fn edit(&mut self) -> Editor<'_> {
        Editor {
            table: self,
            record: Vec::new(),
            shard: Vec::new(),
        }
    }

    /// This table after `changes`, in order.
    #[must_use]
    pub fn apply(&self, changes: &[Change]) -> Self {
        let mut table = self.clone();
        let mut editor = table.edit();
        changes.iter().for_each(|change| editor.apply(change));
        table
    }
}

impl Editor<'_> {
    pub fn table(&self) -> &Table {
        self.table
    }

    pub fn apply(&mut self, change: &Change) {
        match change {
            Change::Put(link) => self.set(link.key().view(), Some(link.view())),
            Change::Delete(key) => self.set(key.view(), None),
        }
    }

    /// Removes every link of one family, whichever comes first by hash.
    pub fn drop_a_family(&mut self) {
        let first = self
            .table
            .links()
            .next()
            .map(|link| Family::of(link.key().path()));
        let members = first
            .into_iter()
            .flat_map(|family| self.table.members(family));
        let keys: Vec<Key> = members.map(|link| link.key().to_key()).collect();
        keys.iter().for_each(|key| self.set(key.view(), None));
    }

    fn set(&mut self, key: KeyRef<'_>, link: Option<LinkRef<'_>>) {
        let (old, mut census) = (self.table.get(key), self.table.census);
        if old == link {
            return;
        }
        old.into_iter().for_each(|old| census.remove(old));
        link.into_iter().for_each(|link| census.add(link));
        let growth = i32::from(link.is_some()) - i32::from(old.is_some());
        self.table.census = census;
        let place = self.table.hasher.clone().walk(key, |place| {
            if growth != 0 {
                let links_beyond = self.table.links_beyond(place).strict_add_signed(growth);
                let signpost = (links_beyond > 0).then_some(Record::Signpost {
                    place,
                    links_beyond,
                });
                self.replace(
                    place,
                    |old| matches!(old, Record::Signpost { place: at, .. } if at == place),
                    signpost,
                );
            }
        });
        self.replace(
            place,
            |old| old.link().is_some_and(|old| old.key() == key),
            link.map(Record::Link),
        );
    }

    fn replace(
        &mut self,
        place: Place,
        is_old: impl Fn(Record<'_>) -> bool,
        new: Option<Record<'_>>,
    ) {
        self.record.clear();
        if let Some(record) = new {
            record.write(&mut self.record);
        }
        let Table { root, hasher, .. } = self.table;
        root.edit(
            0,
            Edit {
                hasher,
                place,
                is_old,
                new: &self.record,
                scratch: &mut self.shard,
            },
        );
    }
}
