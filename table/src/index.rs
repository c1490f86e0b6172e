//! A trie of links with its census. A table has one for paths and one for patterns.

use carom_link::{IF_QUERY_PARAMETERS_MAX, LinkRef, PARAMETERS_MAX, Request};

use crate::census::Census;
use crate::hash::{Hasher, Place};
use crate::record::Record;
use crate::trie::Node;

#[derive(Debug, Clone, Default)]
pub(crate) struct Index {
    pub(crate) root: Node,
    pub(crate) census: Census,
}

impl Index {
    /// Visits the links under `base`, a family or a junction, that the request's host and query may fit.
    #[inline]
    pub(crate) fn visit<'a>(
        &'a self,
        hasher: &Hasher,
        base: Place,
        request: &Request<'_>,
        visit: &mut impl FnMut(LinkRef<'a>),
    ) {
        self.for_each_host(hasher, base, request, |place| {
            if self.visit_place(place, visit) {
                self.visit_by_query(hasher, place, request, visit);
            }
        });
    }

    pub(crate) fn depends_on_query(
        &self,
        hasher: &Hasher,
        base: Place,
        request: &Request<'_>,
    ) -> bool {
        let mut depends = false;
        self.for_each_host(hasher, base, request, |place| {
            depends |= self.links_beyond(place) > 0
        });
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

    /// The place under `base` of each host that covers the request's.
    #[inline]
    fn for_each_host(
        &self,
        hasher: &Hasher,
        base: Place,
        request: &Request<'_>,
        mut start: impl FnMut(Place),
    ) {
        if self.census.any_host > 0 {
            start(base);
        }
        if self.census.exact_host > 0 {
            start(hasher.on_host(base, request.host()));
        }
        if self.census.wildcard_host > 0 {
            request
                .wildcard_suffixes()
                .for_each(|suffix| start(hasher.on_host(base, suffix)));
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
        hasher: &Hasher,
        start: Place,
        request: &Request<'_>,
        visit: &mut impl FnMut(LinkRef<'a>),
    ) {
        // Without repeats, or a request could make the walk take each signpost many times over.
        let (mut distinct, mut count) = ([0; PARAMETERS_MAX], 0);
        for hash in request
            .parameters()
            .map(|parameter| hasher.parameter(parameter))
        {
            if !distinct[..count].contains(&hash) {
                distinct[count] = hash;
                count += 1;
            }
        }
        self.follow(
            hasher,
            start,
            &distinct[..count],
            IF_QUERY_PARAMETERS_MAX,
            visit,
        );
    }

    fn follow<'a>(
        &'a self,
        hasher: &Hasher,
        from: Place,
        parameters: &[u64],
        steps_left: usize,
        visit: &mut impl FnMut(LinkRef<'a>),
    ) {
        for &parameter in parameters {
            let place = hasher.with_parameter(from, parameter);
            if self.visit_place(place, visit) && steps_left > 1 {
                self.follow(hasher, place, parameters, steps_left - 1, visit);
            }
        }
    }
}
