//! API keys. Only a key's SHA-256 is stored; a key is random enough to need no salt.

use std::sync::Arc;

use aws_lc_rs::digest::{Digest, SHA256, digest};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use rand::distr::{Alphanumeric, SampleString};

use crate::extract::bearer;
use crate::problem::Problem;
use crate::server::Origin;
use crate::{Database, Error};

pub(crate) const ACCOUNT_NAME_MAX: usize = 200;
/// 238 bits.
const KEY_CHARACTERS: usize = 40;

/// Makes a key for the account, and the account if it is new. The key cannot be read again.
pub async fn create_key(database: &Database, account: &str) -> Result<String, Error> {
    if !(1..=ACCOUNT_NAME_MAX).contains(&account.len()) || account.contains(char::is_control) {
        return Err(Error::AccountName);
    }
    let key = format!("carom_{}", random_base62(KEY_CHARACTERS));
    let sql = "
        WITH account AS (
            INSERT INTO accounts (name) VALUES ($1) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING id)
        INSERT INTO api_keys (account_id, sha256) SELECT id, $2 FROM account";
    database
        .main
        .rows(sql, &[&account, &sha256(&key).as_ref()])
        .await?;
    Ok(key)
}

/// The account whose key came with the request.
#[derive(Clone, Copy)]
pub(crate) struct Account(pub(crate) i64);

impl FromRequestParts<Arc<Origin>> for Account {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, origin: &Arc<Origin>) -> Result<Self, Problem> {
        let key = bearer(parts).ok_or_else(|| {
            Problem::unauthorized(
                "send an API key as Authorization: Bearer KEY; `carom key create` makes one, and `carom up` keeps one in its --data directory",
            )
        })?;
        let sql = "SELECT account_id FROM api_keys WHERE sha256 = $1";
        let row = origin
            .database
            .main
            .optional(sql, &[&sha256(key).as_ref()])
            .await?;
        row.map(|row| Self(row.get(0)))
            .ok_or_else(|| Problem::unauthorized("the API key is not known"))
    }
}

/// From the thread's CSPRNG, with no bias.
pub(crate) fn random_base62(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}

pub(crate) fn sha256(secret: &str) -> Digest {
    digest(&SHA256, secret.as_bytes())
}
