//! The `--state` directory: everything that the proxy has acknowledged, safe against a crash at any moment.
//!
//! One file holds a table and then the changes since. A batch is appended; a new table is written
//! beside the old file and renamed over it. Both end with an fsync.

mod frame;
pub(crate) mod image;

use std::fmt::Display;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, BufReader, ErrorKind, Seek};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use carom_link::wire::Standing;

use crate::published::Root;
use image::Extent;

const TABLE: &str = "table";
const NEW_TABLE: &str = "table.new";
/// The changes may reach this share of the table's size, or [`LOG_BYTES_MIN`], before the file is
/// written anew. That bounds both the file and the time of a restart.
const LOG_SHARE: u64 = 8;
const LOG_BYTES_MIN: u64 = 1 << 20;
/// A killed proxy holds its lock until the kernel has freed its memory.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct State {
    path: PathBuf,
    /// Held open for its lock, and to make a rename durable. Nothing is written without it.
    directory: Option<File>,
    /// `None` while the file may differ from the table in force, so that nothing can be appended to it.
    log: Option<Log>,
}

struct Log {
    file: File,
    end: u64,
    rewrite_at: u64,
}

/// Why saved state cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("its format is version {0}, and this carom reads up to {max}; upgrade carom", max = image::VERSION)]
    Newer(u32),
    #[error("{0}. To start empty and wait for a snapshot, remove the file `{TABLE}` from it")]
    Corrupt(&'static str),
    #[error("another proxy is using it")]
    Locked,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl State {
    pub(crate) fn at(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            directory: None,
            log: None,
        }
    }

    /// Locks the directory, and gives the table that was last saved, if any, within `bytes_max`.
    pub(crate) fn recover(&mut self, bytes_max: u64) -> Result<Option<Root>, Damage> {
        self.lock()?;
        let Some((root, extent)) = read(&self.path, bytes_max)? else {
            self.clear_the_way()?;
            return Ok(None);
        };
        // A disk that has turned read-only must not keep the table from being served.
        self.reopen(extent).unwrap_or_else(warn_unwritable);
        Ok(Some(root))
    }

    /// Locks the directory after a predecessor, and goes on with its file if that stands at `standing`.
    pub(crate) fn resume(&mut self, standing: &Standing) {
        let mut resume = || {
            self.lock()?;
            if let Some(mut file) = open(&self.path)?
                && let Ok((saved, extent)) = image::skim(&mut file)
                && saved == *standing
            {
                self.reopen(extent)?;
            }
            Ok::<_, Damage>(())
        };
        resume().unwrap_or_else(warn_unwritable);
    }

    /// Reads the directory as a start would, without locking or changing it.
    pub(crate) fn inspect(path: &Path, bytes_max: u64) -> Result<Option<Root>, Damage> {
        Ok(read(path, bytes_max)?.map(|(root, _)| root))
    }

    pub(crate) fn can_append(&self) -> bool {
        self.log.is_some()
    }

    pub(crate) fn append(&mut self, batch: &[u8]) -> io::Result<()> {
        let mut log = self.log.take().expect("the caller has asked can_append");
        let mut bytes = Vec::with_capacity(frame::HEAD_BYTES + batch.len());
        frame::write(image::CHANGES, batch, &mut bytes)?;
        let written = log.file.write_all_at(&bytes, log.end);
        // After a failed fsync nothing is known about the file, so then the log stays closed.
        match written {
            Ok(()) => log.end += bytes.len() as u64,
            Err(_) => log.file.set_len(log.end)?,
        }
        log.file.sync_data()?;
        self.log = Some(log);
        written
    }

    /// Replaces the file with one that holds `root`.
    pub(crate) fn save(&mut self, root: &Root) -> io::Result<()> {
        self.log = None;
        self.lock().map_err(io::Error::other)?;
        let file = self.write_beside(root)?;
        self.put_in_place(file)
    }

    /// Folds the changes into the table once they have grown long. `root` must be what the file holds.
    pub(crate) fn tidy(&mut self, root: &Root) -> io::Result<()> {
        let Some(log) = self.log.as_mut().filter(|log| log.end >= log.rewrite_at) else {
            return Ok(());
        };
        // If there is no room for a second copy, the old file goes on taking changes.
        log.rewrite_at = log.end + LOG_BYTES_MIN;
        let file = self.write_beside(root)?;
        self.put_in_place(file)
    }

    /// Creates the directory if need be.
    fn lock(&mut self) -> Result<(), Damage> {
        if self.directory.is_some() {
            return Ok(());
        }
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(&self.path)?;
        let (directory, began) = (File::open(&self.path)?, Instant::now());
        while let Err(error) = directory.try_lock() {
            match error {
                TryLockError::WouldBlock if began.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(LOCK_RETRY_INTERVAL)
                }
                TryLockError::WouldBlock => return Err(Damage::Locked),
                TryLockError::Error(error) => return Err(error.into()),
            }
        }
        self.directory = Some(directory);
        Ok(())
    }

    /// Finds out now whether the directory can be written, and clears what a crash left.
    fn clear_the_way(&self) -> io::Result<()> {
        match File::create(self.path.join(NEW_TABLE)) {
            Err(error) if error.kind() == ErrorKind::StorageFull => Ok(()),
            created => created.and_then(|_| fs::remove_file(self.path.join(NEW_TABLE))),
        }
    }

    fn reopen(&mut self, extent: Extent) -> io::Result<()> {
        self.clear_the_way()?;
        let file = File::options().write(true).open(self.path.join(TABLE))?;
        file.set_len(extent.end)?;
        // The last process may have died before its fsync, and this one is about to report that position.
        file.sync_data()?;
        self.sync_directory()?;
        self.log = Some(Log::new(file, extent));
        Ok(())
    }

    fn sync_directory(&self) -> io::Result<()> {
        let directory = self.directory.as_ref();
        directory.expect("it is locked before a write").sync_all()
    }

    fn write_beside(&self, root: &Root) -> io::Result<File> {
        let path = self.path.join(NEW_TABLE);
        let mut file = File::create(&path)?;
        let written = image::write(root, &mut file).and_then(|()| file.sync_data());
        written
            .map(|()| file)
            .inspect_err(|_| drop(fs::remove_file(&path)))
    }

    fn put_in_place(&mut self, mut file: File) -> io::Result<()> {
        self.log = None;
        fs::rename(self.path.join(NEW_TABLE), self.path.join(TABLE))?;
        self.sync_directory()?;
        let end = file.stream_position()?;
        self.log = Some(Log::new(
            file,
            Extent {
                table_end: end,
                end,
            },
        ));
        Ok(())
    }
}

impl Log {
    fn new(file: File, Extent { table_end, end }: Extent) -> Self {
        Self {
            file,
            end,
            rewrite_at: table_end + LOG_BYTES_MIN.max(table_end / LOG_SHARE),
        }
    }
}

fn read(directory: &Path, bytes_max: u64) -> Result<Option<(Root, Extent)>, Damage> {
    let file = open(directory)?;
    file.map(|mut file| image::restore(&mut file, bytes_max))
        .transpose()
}

fn open(directory: &Path) -> io::Result<Option<BufReader<File>>> {
    match File::open(directory.join(TABLE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => Ok(Some(BufReader::new(file?))),
    }
}

fn warn_unwritable(error: impl Display) {
    tracing::error!(
        "cannot write to --state, so nothing is acknowledged until that is mended: {error}"
    );
}
