//! What a proxy starts from: its predecessor's sockets and table, or `--state`, or a link file, or nothing.

use std::path::Path;

use carom_link::counted;
use carom_table::Table;

use crate::handover::Predecessor;
use crate::memory::Budget;
use crate::published::Root;
use crate::sockets::Sockets;
use crate::state::{Damage, State};
use crate::writer::Keeper;
use crate::{Config, Error};

pub struct Beginning {
    pub(crate) sockets: Sockets,
    pub(crate) root: Option<Root>,
    pub(crate) custody: Custody,
    room: u64,
}

/// What the writer must have before it acknowledges anything.
pub(crate) enum Custody {
    Held(Option<State>),
    /// The predecessor still answers, and still holds `--state`.
    After(Predecessor, Option<State>),
}

impl Beginning {
    pub fn gather(config: &Config) -> Result<Self, Error> {
        let room = Budget::of(config).table;
        let mut state = config.state.as_deref().map(State::at);
        if let Some((predecessor, sockets, root)) =
            Predecessor::meet(room).map_err(Error::Handover)?
        {
            return Ok(Self {
                sockets,
                root,
                custody: Custody::After(predecessor, state),
                room,
            });
        }
        let sockets = Sockets::activated(config).map_err(Error::Activation)?;
        let root = match (&mut state, &config.state) {
            (Some(state), Some(path)) => state.recover(room).map_err(unusable(path))?,
            _ => None,
        };
        if let Some(root) = &root {
            tracing::info!(
                "recovered {} at {} from --state",
                counted(root.table.len(), "link"),
                root.standing
            );
        }
        Ok(Self {
            sockets,
            root,
            custody: Custody::Held(state),
            room,
        })
    }

    /// As [`Self::gather`], but it only reads, so it can run beside the proxy that it checks.
    pub fn rehearse(config: &Config) -> Result<Self, Error> {
        let room = Budget::of(config).table;
        let saved = config
            .state
            .as_deref()
            .map(|path| State::inspect(path, room).map_err(unusable(path)));
        Ok(Self {
            sockets: Sockets::default(),
            root: saved.transpose()?.flatten(),
            custody: Custody::Held(None),
            room,
        })
    }

    /// The links that the proxy would start with.
    pub fn links(&self) -> Option<usize> {
        self.root.as_ref().map(|root| root.table.len())
    }

    /// The most bytes that a link file's table may take.
    pub fn room(&self) -> u64 {
        self.room
    }

    pub fn set_links(&mut self, table: Table) {
        self.root = Some(Root::of_file(table));
    }
}

impl Custody {
    /// Runs on the writer before its first job, so writes wait for it.
    pub(crate) fn take(self, keeper: &mut Keeper) {
        let state = match self {
            Self::Held(state) => state,
            Self::After(predecessor, mut state) => {
                predecessor.outlive();
                state
                    .iter_mut()
                    .for_each(|state| state.resume(&keeper.acknowledged()));
                tracing::info!("the old process has stopped, and writes are taken again");
                state
            }
        };
        state.into_iter().for_each(|state| keeper.keep_in(state));
    }
}

fn unusable(path: &Path) -> impl FnOnce(Damage) -> Error {
    |source| Error::State {
        path: path.to_owned(),
        source,
    }
}
