//! Reads certificates and keys from PEM files. One file may hold both.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;

/// A bundle of every public root is a twentieth of this.
const FILE_MIB_MAX: u64 = 4;

/// At least one.
pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    match found.map_err(|_| damaged(path))? {
        none if none.is_empty() => Err(Error::file(path, "it holds no certificate in PEM")),
        found => Ok(found),
    }
}

pub(crate) fn key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    PrivateKeyDer::from_pem_slice(&read(path)?).map_err(|cause| match cause {
        pem::Error::NoItemsFound => Error::file(path, "it holds no unencrypted private key in PEM"),
        _ => damaged(path),
    })
}

fn damaged(path: &Path) -> Error {
    Error::file(path, "its PEM is cut short or damaged")
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let (mut bytes, max) = (Vec::new(), FILE_MIB_MAX << 20);
    File::open(path)
        .and_then(|file| file.take(max + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::file(path, cause))?;
    if bytes.len() as u64 > max {
        let problem = format!("it is larger than {FILE_MIB_MAX} MiB");
        return Err(Error::file(path, problem));
    }
    Ok(bytes)
}
