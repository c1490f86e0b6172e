//! Looking links up.

use carom_link::{Candidates, Family, KeyRef, LinkRef, Request};

use crate::hash::{Hasher, Place};
use crate::index::Index;
use crate::record::Record;

/// A set of links. A clone is cheap and shares all of its memory.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub(crate) paths: Index,
    pub(crate) patterns: Index,
    pub(crate) hasher: Hasher,
}

impl Table {
    pub fn len(&self) -> usize {
        self.paths.census.links() + self.patterns.census.links()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the links' footprints.
    pub fn bytes(&self) -> u64 {
        self.paths.census.bytes + self.patterns.census.bytes
    }

    /// Whether the table has any link of the family, on any host. Patterns belong to no family.
    pub fn holds(&self, family: Family<'_>) -> bool {
        self.members(family).next().is_some()
    }

    pub fn get(&self, key: KeyRef<'_>) -> Option<LinkRef<'_>> {
        let index = if key.is_pattern() {
            &self.patterns
        } else {
            &self.paths
        };
        index
            .root
            .records_at(self.hasher.link(key))
            .filter_map(Record::link)
            .find(|link| link.key() == key)
    }

    /// Every link, in no useful order.
    pub fn links(&self) -> impl Iterator<Item = LinkRef<'_>> {
        self.patterns.root.links().chain(self.paths.root.links())
    }

    /// Whether another query could make another link answer at this host and path.
    pub fn depends_on_query(&self, request: &Request<'_>) -> bool {
        let hasher = &self.hasher;
        let mut depends =
            self.paths
                .depends_on_query(hasher, hasher.family(request.family()), request);
        for request in request.and_trimmed() {
            self.patterns
                .for_each_junction(hasher, request.path(), |junction| {
                    depends |= self.patterns.depends_on_query(hasher, junction, &request);
                });
        }
        depends
    }

    pub(crate) fn members<'a>(&'a self, family: Family<'a>) -> impl Iterator<Item = LinkRef<'a>> {
        let subtree = self
            .paths
            .root
            .descend(self.hasher.family(family), Place::FAMILY_DEPTH);
        subtree
            .links()
            .filter(move |link| Family::of(link.key().path()) == family)
    }
}

impl Candidates for Table {
    #[inline]
    fn visit<'a>(&'a self, request: &Request<'_>, mut visit: impl FnMut(LinkRef<'a>)) {
        self.paths.visit(
            &self.hasher,
            self.hasher.family(request.family()),
            request,
            &mut visit,
        );
    }

    fn visit_patterns<'a>(&'a self, request: &Request<'_>, mut visit: impl FnMut(LinkRef<'a>)) {
        self.patterns
            .for_each_junction(&self.hasher, request.path(), |junction| {
                self.patterns
                    .visit(&self.hasher, junction, request, &mut visit);
            });
    }
}
