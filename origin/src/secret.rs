//! Random names, and hashes of secrets.

use aws_lc_rs::digest::{Digest, SHA256, digest};
use aws_lc_rs::hmac;
use rand::distr::{Alphanumeric, SampleString};

/// The secret that all origins of a database share.
pub(crate) struct Secret(pub(crate) Vec<u8>);

impl Secret {
    /// A key that tells nothing about the key of another purpose.
    pub(crate) fn key_for(&self, purpose: &str) -> hmac::Key {
        let derived = hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, &self.0),
            purpose.as_bytes(),
        );
        hmac::Key::new(hmac::HMAC_SHA256, derived.as_ref())
    }
}

/// From the thread's CSPRNG, with no bias.
pub(crate) fn random_base62(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}

pub(crate) fn sha256(secret: impl AsRef<[u8]>) -> Digest {
    digest(&SHA256, secret.as_ref())
}
