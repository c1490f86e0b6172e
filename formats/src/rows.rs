//! Where every format's rows become links: defaults are filled in, and each key is let through once.

use std::collections::hash_map::Entry;

use ahash::{AHashMap, RandomState};
use carom_link::{Fields, Host, Invalid, Link, Path, Status};

use crate::{Cause, Problem};

/// Rows are checked for repeats this many at a time, so that their waits for memory overlap.
const HELD_MAX: usize = 32;

/// What a file leaves to its server's configuration. A row's own value wins.
#[derive(Debug, Clone, Default)]
pub struct Defaults {
    pub status: Option<Status>,
    pub host: Option<Host>,
    pub prefix: Option<Prefix>,
    pub ignore_case: bool,
}

/// A path to put before others. It has no trailing slash.
#[derive(Debug, Clone)]
pub struct Prefix(String);

impl Prefix {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let path = Path::parse(&format!("/{}", text.trim_start_matches('/')))?;
        Ok(Self(path.as_str().trim_end_matches('/').to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub(crate) struct Rows<'a> {
    defaults: &'a Defaults,
    each: &'a mut dyn FnMut(Result<Link, Problem>),
    hasher: RandomState,
    /// By a fingerprint of the key, so that a link costs 16 bytes whatever its length. Two keys that
    /// collide (once in 300,000 reads of 10M links) are reported as a conflict; none is lost.
    seen: AHashMap<u64, Seen>,
    /// Rows not yet handed on, each with its line and the fingerprint of its key.
    held: Vec<(u64, u64, Result<Link, Cause>)>,
}

struct Seen {
    answer: u32,
    line: u32,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        defaults: &'a Defaults,
        each: &'a mut dyn FnMut(Result<Link, Problem>),
    ) -> Self {
        Self {
            defaults,
            each,
            hasher: RandomState::new(),
            seen: AHashMap::new(),
            held: Vec::new(),
        }
    }

    /// Validates a row, with the defaults for what it leaves out.
    pub(crate) fn link(&self, fields: Fields<'_>) -> Result<Link, Cause> {
        let mut fields: Fields<'_> = fields;
        let defaults = self.defaults;
        // A row that names its host has its whole address already.
        if fields.host.as_deref().is_none_or(str::is_empty) {
            fields.host = defaults.host.as_ref().map(|host| host.as_str().into());
            if let (Some(prefix), Some(path)) = (&defaults.prefix, &mut fields.path)
                && path.starts_with('/')
            {
                path.to_mut().insert_str(0, prefix.as_str());
            }
        }
        fields.status = fields.status.or(defaults.status.map(Status::code));
        fields.ignore_case |= defaults.ignore_case;
        Ok(fields.to_link()?)
    }

    /// Hands a row to the caller, now or by [`Self::flush`], unless it repeats an earlier one.
    pub(crate) fn emit(&mut self, line: u64, row: Result<Link, Cause>) {
        let key = row
            .as_ref()
            .map_or(0, |link| self.hasher.hash_one(link.key().view()));
        self.held.push((line, key, row));
        if self.held.len() == HELD_MAX {
            self.flush();
        }
    }

    pub(crate) fn flush(&mut self) {
        let mut held = std::mem::take(&mut self.held);
        // Only to bring the map's memory into the cache.
        std::hint::black_box(
            held.iter()
                .filter(|(_, key, _)| self.seen.contains_key(key))
                .count(),
        );
        for (line, key, row) in held.drain(..) {
            let row = row.and_then(|link| Ok(self.is_new(line, key, &link)?.then_some(link)));
            if let Some(row) = row.transpose() {
                (self.each)(row.map_err(|cause| cause.at(line)));
            }
        }
        self.held = held;
    }

    fn is_new(&mut self, line: u64, key: u64, link: &Link) -> Result<bool, Cause> {
        let answer = self.hasher.hash_one((link.target(), link.options())) as u32;
        match self.seen.entry(key) {
            Entry::Vacant(entry) => {
                let line = line.try_into().unwrap_or(u32::MAX);
                entry.insert(Seen { answer, line });
                Ok(true)
            }
            Entry::Occupied(first) if first.get().answer == answer => Ok(false),
            Entry::Occupied(first) => Err(Cause::Conflict {
                key: link.key().to_string().as_str().into(),
                first: first.get().line.into(),
            }),
        }
    }
}
