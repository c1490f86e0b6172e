//! Makes "the first match in the file answers" hold under carom's precedence.
//!
//! That is: paths before patterns, then the closer host, then rank. So a rule that an earlier one
//! covers is left out; a literal becomes a path only if no earlier rule can match it; and a host's
//! pattern brings along the earlier patterns for any host that it would otherwise overtake.

use std::borrow::Cow;

use ahash::{AHashMap, RandomState};
use carom_link::{Fields, Host, Link, Segment, pattern_segments};

use crate::rows::Rows;
use crate::{Cause, Error};

/// The key of the edge that any name takes. No literal segment holds a slash.
const ANY: &[u8] = b"/";

#[derive(Default)]
pub(super) struct Order {
    /// A trie of segments, whose nodes are known by a hash of the way to them.
    nodes: AHashMap<u64, Vec<Rule>>,
    hasher: RandomState,
    patterns_for_any_host: Vec<(u64, Link)>,
    /// How many of those each host has a copy of.
    copied: AHashMap<Host, usize>,
}

struct Rule {
    line: u64,
    host: Option<Host>,
    /// What comes before the star, if the rule goes on past its node.
    stub: Option<Box<[u8]>>,
    answer: u64,
}

impl Order {
    /// `link` is a pattern, ranked by its line.
    pub(super) fn add(&mut self, line: u64, link: Link, rows: &mut Rows<'_>) -> Result<(), Error> {
        let (host, pattern) = (link.key().host(), spelling(&link));
        let bare = pattern.strip_suffix(b"/").unwrap_or(&pattern);
        let answer = self
            .hasher
            .hash_one((bare, link.target(), link.options().status));
        let covering = self.covering(&pattern);
        let first = (covering.iter())
            .filter(|rule| rule.host.is_none() || rule.host.as_ref() == host)
            .min_by_key(|rule| rule.line);
        match first {
            Some(first) if first.answer == answer => return Ok(()),
            Some(first) => {
                let key = link.key().to_string().as_str().into();
                return rows.warn(
                    line,
                    Cause::Shadowed {
                        key,
                        first: first.line,
                    },
                );
            }
            None => {}
        }
        let is_literal =
            pattern_segments(&pattern).all(|segment| matches!(segment, Segment::Literal(_)));
        let is_path = is_literal && (host.is_some() || covering.is_empty());
        self.insert(
            &pattern,
            Rule {
                line,
                host: host.cloned(),
                stub: None,
                answer,
            },
        );
        if is_path {
            let fields = Fields::from(link.view());
            let path = Fields {
                path: fields.pattern.clone(),
                pattern: None,
                rank: None,
                ..fields
            };
            return rows.add_link(line, path.to_link().map_err(Cause::from));
        }
        match host {
            Some(host) => self.copy_earlier(&pattern, host, rows)?,
            None => self.patterns_for_any_host.push((line, link.clone())),
        }
        rows.add_link(line, Ok(link))
    }

    /// Notes a rule that makes no link, but that on its own server hides the rules which it covers.
    pub(super) fn reserve(&mut self, line: u64, link: &Link) {
        let rule = Rule {
            line,
            host: link.key().host().cloned(),
            stub: None,
            answer: self.hasher.hash_one(line),
        };
        self.insert(&spelling(link), rule);
    }

    /// Copies up to the last one that matters, since a copy in turn overtakes those before it.
    fn copy_earlier(
        &mut self,
        pattern: &[u8],
        host: &Host,
        rows: &mut Rows<'_>,
    ) -> Result<(), Error> {
        let start = self.copied.get(host).copied().unwrap_or(0);
        let waiting = &self.patterns_for_any_host[start..];
        let Some(last) = waiting
            .iter()
            .rposition(|(_, link)| may_overlap(&spelling(link), pattern))
        else {
            return Ok(());
        };
        for (line, link) in &waiting[..=last] {
            let is_before = |rule: &&Rule| rule.host.as_ref() == Some(host) && rule.line < *line;
            if !self.covering(&spelling(link)).iter().any(is_before) {
                rows.add_copy(*line, link, host)?;
            }
        }
        self.copied.insert(host.clone(), start + last + 1);
        Ok(())
    }

    fn insert(&mut self, pattern: &[u8], mut rule: Rule) {
        let mut node = 0;
        for segment in pattern_segments(pattern) {
            self.nodes.entry(node).or_default();
            match segment {
                Segment::Literal(literal) => node = self.hasher.hash_one((node, literal)),
                Segment::Named(_) => node = self.hasher.hash_one((node, ANY)),
                Segment::Rest(stub) => rule.stub = Some(stub.into()),
            }
        }
        self.nodes.entry(node).or_default().push(rule);
    }

    /// The rules so far, of every host, that match all that `pattern` does.
    fn covering(&self, pattern: &[u8]) -> Vec<&Rule> {
        let (mut found, mut nodes) = (Vec::new(), vec![0u64]);
        for segment in pattern_segments(pattern).map(Some).chain([None]) {
            let (start, edges): (&[u8], &[&[u8]]) = match segment {
                Some(Segment::Literal([])) => (b"", &[b""]),
                Some(Segment::Literal(literal)) => (literal, &[literal, ANY]),
                Some(Segment::Named(_)) => (b"", &[ANY]),
                Some(Segment::Rest(stub)) => (stub, &[]),
                None => (b"", &[]),
            };
            for node in std::mem::take(&mut nodes) {
                let Some(rules) = self.nodes.get(&node) else {
                    continue;
                };
                found.extend(rules.iter().filter(|rule| match &rule.stub {
                    Some(stub) => start.starts_with(stub),
                    None => segment.is_none(),
                }));
                nodes.extend(edges.iter().map(|edge| self.hasher.hash_one((node, edge))));
            }
        }
        found
    }
}

fn spelling(link: &Link) -> Cow<'_, [u8]> {
    let pattern = link.key().view().path();
    match link.options().ignore_case {
        true => pattern.to_ascii_lowercase().into(),
        false => pattern.into(),
    }
}

fn may_overlap(one: &[u8], other: &[u8]) -> bool {
    (pattern_segments(one).zip(pattern_segments(other)))
        .all(|pair| !matches!(pair, (Segment::Literal(a), Segment::Literal(b)) if a != b))
}
