//! The links of a file, packed end to end, with the index that gives `resolve` its candidates.

use ahash::{AHashMap, RandomState};
use carom_link::{
    Candidates, Family, KeyRef, LinkRef, Parameter, Request, Segment, packed, parameters,
    pattern_segments,
};

const NO_LINK: u32 = u32::MAX;

#[derive(Default)]
pub struct Links {
    packed: Vec<u8>,
    entries: Vec<Entry>,
    /// The newest link of each chain. Chains whose hashes collide merge, which does no harm.
    chains: AHashMap<u32, u32>,
    hasher: RandomState,
    has_hosts: bool,
}

struct Entry {
    start: usize,
    next: u32,
}

impl Links {
    /// Of two links with one identity, the later counts.
    pub fn insert(&mut self, link: LinkRef<'_>) {
        let (key, start) = (link.key(), self.packed.len());
        packed::pack(link, &mut self.packed);
        self.has_hosts |= !key.host().is_empty();
        // A link with parameters joins the shortest of their chains, so thousands can share a path.
        let anchors = parameters(key.if_query())
            .map(Some)
            .chain(key.if_query().is_empty().then_some(None));
        let mut shortest = (usize::MAX, 0);
        for anchor in anchors {
            let hash = self.hash(key.host(), Family::of(stem(key)), anchor);
            let twin = self.chain(hash).find(|&at| self.get(at).key() == key);
            if let Some(twin) = twin {
                self.entries[twin as usize].start = start;
                return;
            }
            shortest = shortest.min((self.chain(hash).count(), hash));
        }
        let next = self.chains.insert(shortest.1, self.count());
        self.entries.push(Entry {
            start,
            next: next.unwrap_or(NO_LINK),
        });
    }

    pub fn count(&self) -> u32 {
        u32::try_from(self.entries.len()).expect("memory runs out before the numbers do")
    }

    pub fn iter(&self) -> impl Iterator<Item = LinkRef<'_>> {
        (0..self.count()).map(|at| self.get(at))
    }

    pub(crate) fn get(&self, at: u32) -> LinkRef<'_> {
        let bytes = &self.packed[self.entries[at as usize].start..];
        packed::unpack(bytes).expect("`insert` packed it").0
    }

    fn hash(&self, host: &[u8], family: Family<'_>, anchor: Option<Parameter<'_>>) -> u32 {
        let host = host.strip_prefix(b"*").unwrap_or(host);
        self.hasher.hash_one((host, family, anchor)) as u32
    }

    fn chain(&self, hash: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(self.chains.get(&hash).copied(), |&at| {
            Some(self.entries[at as usize].next).filter(|&next| next != NO_LINK)
        })
    }
}

impl Candidates for Links {
    fn visit<'a>(&'a self, request: &Request<'_>, mut visit: impl FnMut(LinkRef<'a>)) {
        self.visit_family(request.family(), request, |link| {
            if !link.key().is_pattern() {
                visit(link)
            }
        });
    }

    fn visit_patterns<'a>(&'a self, request: &Request<'_>, mut visit: impl FnMut(LinkRef<'a>)) {
        let path = request.path();
        for end in (0..=path.len()).filter(|&end| path.get(end).is_none_or(|&byte| byte == b'/')) {
            self.visit_family(Family::of(&path[..end]), request, |link| {
                if link.key().is_pattern() {
                    visit(link)
                }
            });
        }
    }
}

/// A path, or a pattern's leading literal segments.
fn stem(key: KeyRef<'_>) -> &[u8] {
    if !key.is_pattern() {
        return key.path();
    }
    let literals = pattern_segments(key.path()).map_while(|segment| match segment {
        Segment::Literal(literal) => Some(1 + literal.len()),
        _ => None,
    });
    &key.path()[..literals.sum()]
}

impl Links {
    fn visit_family<'a>(
        &'a self,
        family: Family<'_>,
        request: &Request<'_>,
        mut visit: impl FnMut(LinkRef<'a>),
    ) {
        let mut visit_host = |host| {
            for anchor in request.parameters().map(Some).chain([None]) {
                (self.chain(self.hash(host, family, anchor))).for_each(|at| visit(self.get(at)));
            }
        };
        visit_host(b"");
        if self.has_hosts {
            visit_host(request.host());
            request.wildcard_suffixes().for_each(visit_host);
        }
    }
}
