//! Finds the Postgres programs on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, bail};

/// Where packages put the programs: a directory, and how the name of each version in it starts.
/// scripts/setup.sh looks in the same places.
const USUAL_PLACES: [(&str, &str); 6] = [
    ("/usr/lib/postgresql", ""),  // Debian, Ubuntu
    ("/usr", "pgsql-"),           // the PostgreSQL project's RPMs
    ("/usr/lib", "postgresql"),   // openSUSE
    ("/usr/lib64", "postgresql"), // Gentoo
    ("/usr/local", "pgsql"),      // built from source
    ("/opt", "pgsql-"),           // Arch's older versions
];

pub(crate) struct Installation {
    pub(crate) bin: PathBuf,
    pub(crate) major: u32,
}

impl Installation {
    /// The one in `named`, or else the newest. Stored data opens only in the `major` that wrote it.
    pub(crate) fn find(named: Option<&Path>, major: Option<u32>) -> anyhow::Result<Self> {
        let found: Vec<Self> = match named {
            Some(bin) => vec![Self::at(bin).with_context(|| {
                format!("{} has no working `initdb` and `postgres`", bin.display())
            })?],
            None => places().filter_map(|bin| Self::at(&bin)).collect(),
        };
        let newest = found.iter().map(|each| each.major).max().context(
            "Postgres is not installed. Install its server (`apt install postgresql`), name the \
             directory that holds `initdb` with --postgres-bin, or use --database-url",
        )?;
        let wanted = major.unwrap_or(newest);
        match found.into_iter().find(|each| each.major == wanted) {
            Some(installation) => Ok(installation),
            None => bail!(
                "the database was written by Postgres {wanted}, but this is Postgres {newest}. \
                 Install {wanted} (see --postgres-bin), or convert the database with pg_upgrade"
            ),
        }
    }

    fn at(bin: &Path) -> Option<Self> {
        let bin = bin.canonicalize().ok()?;
        bin.join("initdb").metadata().ok()?;
        let output = Command::new(bin.join("postgres")).arg("-V").output().ok()?;
        // "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"
        let major = String::from_utf8_lossy(&output.stdout)
            .split(|c: char| !c.is_ascii_digit())
            .find_map(|digits| digits.parse().ok())?;
        Some(Self { bin, major })
    }
}

fn places() -> impl Iterator<Item = PathBuf> {
    let usual = USUAL_PLACES.into_iter().flat_map(|(parent, start)| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(start))
            .map(|entry| entry.path().join("bin"))
    });
    let path = env::var_os("PATH").unwrap_or_default();
    usual.chain(env::split_paths(&path).collect::<Vec<_>>())
}
