//! A bound on the memory that texts take while requests work on them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::accounts::Account;
use crate::problem::Problem;

pub(crate) const SMALL_BYTES_MAX: usize = 512 << 10;

/// What is small has a room of its own, so that it never queues behind what is large.
pub(crate) struct Rooms {
    small: Room,
    large: Room,
}

/// A room for each account that is using one.
pub(crate) struct Shares {
    rooms: Mutex<HashMap<Account, Room>>,
    places: usize,
}

#[derive(Clone)]
pub(super) struct Room {
    free: Arc<Semaphore>,
    bytes: usize,
}

/// Part of a room, until it is dropped.
pub(crate) struct Reserved(OwnedSemaphorePermit);

struct Held<T> {
    content: T,
    _reserved: Reserved,
}

impl Rooms {
    pub(super) fn new(small_bytes: usize, large_bytes: usize) -> Self {
        Self {
            small: Room::new(small_bytes),
            large: Room::new(large_bytes),
        }
    }

    pub(crate) async fn reserve(&self, bytes: usize) -> Result<Reserved, Problem> {
        match bytes <= SMALL_BYTES_MAX {
            true => self.small.reserve(bytes).await,
            false => self.large.reserve(bytes).await,
        }
    }

    pub(super) fn used(&self) -> usize {
        self.small.used() + self.large.used()
    }
}

impl Shares {
    pub(super) fn new(places: usize) -> Self {
        Self {
            rooms: Mutex::default(),
            places,
        }
    }

    pub(crate) async fn take_place(&self, account: Account) -> Result<Reserved, Problem> {
        let room = {
            let mut rooms = self.rooms.lock().expect("no holder panics");
            rooms.retain(|_, room| Arc::strong_count(&room.free) > 1);
            let room = rooms.entry(account);
            room.or_insert_with(|| Room::new(self.places)).clone()
        };
        room.reserve(1).await.map_err(|_| {
            let why = format!("this account is already sending {} pastes", self.places);
            Problem::too_fast(why, Duration::ZERO)
        })
    }
}

impl Room {
    pub(super) const WAIT_MAX: Duration = Duration::from_secs(20);

    fn new(bytes: usize) -> Self {
        Self {
            free: Arc::new(Semaphore::new(bytes)),
            bytes,
        }
    }

    /// First come, first served.
    async fn reserve(&self, bytes: usize) -> Result<Reserved, Problem> {
        let wanted = self.free.clone().acquire_many_owned(bytes as u32);
        match timeout(Self::WAIT_MAX, wanted).await {
            Ok(permit) => Ok(Reserved(permit.expect("it is never closed"))),
            Err(_) => Err(Problem::unavailable(
                "too many pastes are under way at once; try again",
            )),
        }
    }

    fn used(&self) -> usize {
        self.bytes - self.free.available_permits()
    }
}

impl Reserved {
    /// Keeps as much as `content` takes for as long as any clone of it lives, and gives the rest back.
    pub(crate) fn hold(mut self, content: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        let spare = self.0.num_permits().saturating_sub(content.as_ref().len());
        drop(self.0.split(spare));
        Bytes::from_owner(Held {
            content,
            _reserved: self,
        })
    }
}

impl<T: AsRef<[u8]>> AsRef<[u8]> for Held<T> {
    fn as_ref(&self) -> &[u8] {
        self.content.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn room_is_taken_until_the_last_clone_is_dropped() {
        let room = Room::new(10);
        let bytes = room.reserve(9).await.unwrap().hold("four");
        let clone = bytes.slice(..1);
        drop(bytes);
        assert_eq!(room.used(), 4);
        assert!(room.reserve(7).now_or_never().is_none());
        drop(clone);
        assert!(room.reserve(10).now_or_never().is_some());
    }
}
