//! The table in force, as the writer hands it to every other thread.
//!
//! A change is acknowledged only after [`Published::publish`], and a worker reads the generation for
//! each request. So no request that starts after an acknowledgement can see an older table.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use arc_swap::ArcSwap;
use carom_link::wire::Standing;
use carom_link::{Candidates, Family, LinkRef, Request};
use carom_table::Table;
use crossbeam::utils::CachePadded;

/// Counts the roots that this process has published.
pub(crate) type Generation = u64;

/// A table and what is known about it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Root {
    pub(crate) table: Table,
    pub(crate) standing: Standing,
    /// The only position that the proxy reports. It is behind `standing` after a failed save.
    pub(crate) acknowledged: Standing,
    /// Whether a link that the table lacks is known not to exist.
    pub(crate) complete: bool,
    /// Whether links were left out for want of memory. The table then admits no new family.
    pub(crate) full: bool,
    /// Zero until the proxy has been given a table.
    pub(crate) generation: Generation,
}

#[derive(Debug, Default)]
pub(crate) struct Published {
    generation: CachePadded<AtomicU64>,
    root: ArcSwap<Root>,
}

impl Root {
    pub(crate) fn of_file(table: Table) -> Self {
        Self {
            table,
            complete: true,
            ..Self::default()
        }
    }
}

impl Candidates for Root {
    #[inline]
    fn visit<'a>(&'a self, request: &Request<'_>, visit: impl FnMut(LinkRef<'a>)) {
        self.table.visit(request, visit);
    }

    fn visit_patterns<'a>(&'a self, request: &Request<'_>, visit: impl FnMut(LinkRef<'a>)) {
        self.table.visit_patterns(request, visit);
    }

    fn knows(&self, family: Family<'_>) -> bool {
        self.complete || self.table.holds(family)
    }
}

impl Published {
    pub(crate) fn root(&self) -> Arc<Root> {
        self.root.load_full()
    }

    /// Makes `held` the root in force. While nothing changes, this only reads one shared word.
    #[inline]
    pub(crate) fn refresh(&self, held: &mut Arc<Root>) {
        if self.generation.load(SeqCst) > held.generation {
            *held = self.root();
        }
    }

    /// Gives back the root that was in force.
    pub(crate) fn publish(&self, root: Arc<Root>) -> Arc<Root> {
        let generation = root.generation;
        let old = self.root.swap(root);
        self.generation.store(generation, SeqCst);
        old
    }
}
