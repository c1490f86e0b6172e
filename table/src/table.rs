//! Looking links up.

use carom_link::{
    Candidates, Family, IF_QUERY_PARAMETERS_MAX, KeyRef, LinkRef, PARAMETERS_MAX, Request,
};

use crate::census::Census;
use crate::hash::{Hasher, Place};
use crate::record::Record;
use crate::trie::Node;

/// A set of links. A clone is cheap and shares all of its memory.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub(crate) root: Node,
    pub(crate) hasher: Hasher,
    pub(crate) census: Census,
}

impl Table {
    pub fn len(&self) -> usize {
        self.census.links()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the links' footprints.
    pub fn bytes(&self) -> u64 {
        self.census.bytes
    }

    /// Whether the table has any link of the family, on any host.
    pub fn holds(&self, family: Family<'_>) -> bool {
        self.members(family).next().is_some()
    }

    pub(crate) fn members<'a>(&'a self, family: Family<'a>) -> impl Iterator<Item = LinkRef<'a>> {
        let subtree = self
            .root
            .descend(self.hasher.family(family), Place::FAMILY_DEPTH);
        subtree
            .links()
            .filter(move |link| Family::of(link.key().path()) == family)
    }

    pub fn get(&self, key: KeyRef<'_>) -> Option<LinkRef<'_>> {
        self.root
            .records_at(self.hasher.link(key))
            .filter_map(Record::link)
            .find(|link| link.key() == key)
    }

    /// Every link, in no useful order.
    pub fn links(&self) -> impl Iterator<Item = LinkRef<'_>> {
        self.root.links()
    }

    /// Whether another query could make another link answer at this host and path.
    pub fn depends_on_query(&self, request: &Request<'_>) -> bool {
        let mut depends = false;
        self.for_each_start(request, |place| depends |= self.links_beyond(place) > 0);
        depends
    }

    pub(crate) fn links_beyond(&self, place: Place) -> u32 {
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
