//! A text on its way into the store.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use aws_lc_rs::digest::Digest;
use axum::body::Bytes;

use super::identity::own_store;
use super::object_name;
use crate::guard::new_page_token;
use crate::secret::sha256;
use crate::server::Origin;
use crate::{Error, Objects};

/// How long a text waits for its link. A write that timed out has long since landed or failed by then.
const GRACE: Duration = Duration::from_secs(600);
const _: () = assert!(GRACE.as_secs() >= 10 * Objects::DEADLINE.as_secs());

pub(crate) struct Upload {
    pub(crate) token: String,
    pub(crate) digest: Digest,
    text: Bytes,
    is_stored: AtomicBool,
}

impl Upload {
    pub(crate) fn new(text: Bytes) -> Self {
        Self {
            token: new_page_token(),
            digest: sha256(&text),
            text,
            is_stored: AtomicBool::new(false),
        }
    }

    /// From its return on, a link can have the text.
    pub(crate) async fn store(&self, origin: &Origin) -> Result<(), Error> {
        let objects = own_store(origin).await?;
        self.remove_after(origin, GRACE).await?;
        (objects.put(&object_name(&self.token), self.text.clone())).await?;
        self.is_stored.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Has the text removed now unless a link has it, which after a timeout only the database knows.
    pub(crate) async fn finish(self, origin: &Origin) {
        if self.is_stored.load(Ordering::Relaxed) {
            // If this fails, the grace runs out.
            _ = self.remove_after(origin, Duration::ZERO).await;
        }
    }

    async fn remove_after(&self, origin: &Origin, delay: Duration) -> Result<(), Error> {
        let sql = "
            INSERT INTO pastes (page_token, bytes, sha256, remove_after) VALUES ($1, $2, $3, now() + make_interval(secs => $4))
            ON CONFLICT (page_token) DO UPDATE SET remove_after = excluded.remove_after WHERE pastes.remove_after IS NOT NULL";
        let (bytes, digest) = (self.text.len() as i32, self.digest.as_ref());
        let main = &origin.database.main;
        main.rows(sql, &[&self.token, &bytes, &digest, &delay.as_secs_f64()])
            .await?;
        Ok(())
    }
}
