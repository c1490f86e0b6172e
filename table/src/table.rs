//! Looking links up, and changing them.

use carom_link::{
    Candidates, Change, IF_QUERY_PARAMETERS_MAX, KeyRef, LinkRef, PARAMETERS_MAX, Request,
};

use crate::census::Census;
use crate::hash::{Hasher, Place};
use crate::record::Record;
use crate::trie::{Edit, Node};

/// A set of links. A clone is cheap and shares all of its memory.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub(crate) root: Node,
    pub(crate) hasher: Hasher,
    pub(crate) census: Census,
}

/// Buffers that last for one batch of changes.
#[derive(Default)]
struct Scratch {
    record: Vec<u8>,
    shard: Vec<u8>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.census.links()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: KeyRef<'_>) -> Option<LinkRef<'_>> {
        self.root
            .records_at(self.hasher.link(key))
            .filter_map(Record::link)
            .find(|link| link.key() == key)
    }

    /// Every link, in no useful order.
    pub fn links(&self) -> impl Iterator<Item = LinkRef<'_>> {
        self.root
            .shards()
            .flat_map(|shard| shard.entries())
            .filter_map(|(_, bytes)| Record::read(bytes).link())
    }

    /// Whether another query could make another link answer at this host and path.
    pub fn depends_on_query(&self, request: &Request<'_>) -> bool {
        let mut depends = false;
        self.for_each_start(request, |place| depends |= self.links_beyond(place) > 0);
        depends
    }

    /// This table after `changes`, in order.
    #[must_use]
    pub fn apply(&self, changes: &[Change]) -> Self {
        let (mut table, mut scratch) = (self.clone(), Scratch::default());
        for change in changes {
            match change {
                Change::Put(link) => table.set(link.key().view(), Some(link.view()), &mut scratch),
                Change::Delete(key) => table.set(key.view(), None, &mut scratch),
            }
        }
        table
    }

    fn set(&mut self, key: KeyRef<'_>, link: Option<LinkRef<'_>>, scratch: &mut Scratch) {
        let growth = i8::from(link.is_some()) - i8::from(self.get(key).is_some());
        if link.is_none() && growth == 0 {
            return;
        }
        let place = self.hasher.clone().walk(key, |place| {
            if growth != 0 {
                let links_beyond = self.links_beyond(place).strict_add_signed(growth.into());
                let signpost = (links_beyond > 0).then_some(Record::Signpost {
                    place,
                    links_beyond,
                });
                self.replace(
                    place,
                    |old| matches!(old, Record::Signpost { place: at, .. } if at == place),
                    signpost,
                    scratch,
                );
            }
        });
        self.replace(
            place,
            |old| old.link().is_some_and(|old| old.key() == key),
            link.map(Record::Link),
            scratch,
        );
        let count = self.census.count_of(key);
        *count = count.strict_add_signed(growth.into());
    }

    fn replace(
        &mut self,
        place: Place,
        is_old: impl Fn(Record<'_>) -> bool,
        new: Option<Record<'_>>,
        scratch: &mut Scratch,
    ) {
        scratch.record.clear();
        if let Some(record) = new {
            record.write(&mut scratch.record);
        }
        self.root.edit(
            0,
            Edit {
                hasher: &self.hasher,
                place,
                is_old,
                new: &scratch.record,
                scratch: &mut scratch.shard,
            },
        );
    }

    fn links_beyond(&self, place: Place) -> u32 {
        let count = self.root.records_at(place).find_map(|record| match record {
            Record::Signpost {
                place: at,
                links_beyond,
            } if at == place => Some(links_beyond),
            _ => None,
        });
        count.unwrap_or(0)
    }

    /// The places of the request's family on each host that covers it.
    #[inline]
    fn for_each_start(&self, request: &Request<'_>, mut start: impl FnMut(Place)) {
        let family = self.hasher.family(request.family());
        if self.census.any_host > 0 {
            start(family);
        }
        if self.census.exact_host > 0 {
            start(self.hasher.on_host(family, request.host()));
        }
        if self.census.wildcard_host > 0 {
            request
                .wildcard_suffixes()
                .for_each(|suffix| start(self.hasher.on_host(family, suffix)));
        }
    }

    /// Visits the links at `place`, and says whether a signpost stands there.
    #[inline]
    fn visit_place<'a>(&'a self, place: Place, visit: &mut impl FnMut(LinkRef<'a>)) -> bool {
        let mut continues = false;
        for record in self.root.records_at(place) {
            match record {
                Record::Link(link) => visit(link),
                Record::Signpost { place: at, .. } => continues |= at == place,
            }
        }
        continues
    }

    #[cold]
    fn visit_by_query<'a>(
        &'a self,
        start: Place,
        request: &Request<'_>,
        visit: &mut impl FnMut(LinkRef<'a>),
    ) {
        // Without repeats, or a request could make the walk take each signpost many times over.
        let (mut distinct, mut count) = ([0; PARAMETERS_MAX], 0);
        for hash in request
            .parameters()
            .map(|parameter| self.hasher.parameter(parameter))
        {
            if !distinct[..count].contains(&hash) {
                distinct[count] = hash;
                count += 1;
            }
        }
        self.follow(start, &distinct[..count], IF_QUERY_PARAMETERS_MAX, visit);
    }

    fn follow<'a>(
        &'a self,
        from: Place,
        parameters: &[u64],
        steps_left: usize,
        visit: &mut impl FnMut(LinkRef<'a>),
    ) {
        for &parameter in parameters {
            let place = self.hasher.with_parameter(from, parameter);
            if self.visit_place(place, visit) && steps_left > 1 {
                self.follow(place, parameters, steps_left - 1, visit);
            }
        }
    }
}

impl Candidates for Table {
    #[inline]
    fn visit<'a>(&'a self, request: &Request<'_>, mut visit: impl FnMut(LinkRef<'a>)) {
        self.for_each_start(request, |place| {
            if self.visit_place(place, &mut visit) {
                self.visit_by_query(place, request, &mut visit);
            }
        });
    }
}
