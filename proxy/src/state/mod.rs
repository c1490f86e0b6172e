//! The `--state` directory: everything that the proxy has acknowledged, safe against a crash at any moment.
//!
//! One file holds a table and then the changes since. A batch is appended; a new table is written
//! beside the old file and renamed over it. Both end with an fsync.

mod frame;
pub(crate) mod image;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::published::Root;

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
    /// Held open for its lock, and to make a rename durable.
    directory: File,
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
    /// Locks the directory, which it creates if need be. Nothing can be appended until a table has
    /// been recovered or saved.
    pub(crate) fn lock(path: &Path) -> Result<Self, Damage> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let (directory, began) = (File::open(path)?, Instant::now());
        while let Err(error) = directory.try_lock() {
            match error {
                TryLockError::WouldBlock if began.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(LOCK_RETRY_INTERVAL)
                }
                TryLockError::WouldBlock => return Err(Damage::Locked),
                TryLockError::Error(error) => return Err(error.into()),
            }
        }
        // Finds out now whether the directory can be written, and clears what a crash left.
        match File::create(path.join(NEW_TABLE)) {
            Err(error) if error.kind() == ErrorKind::StorageFull => {}
            created => created.and_then(|_| fs::remove_file(path.join(NEW_TABLE)))?,
        }
        Ok(Self {
            path: path.to_owned(),
            directory,
            log: None,
        })
    }

    /// The table that was last saved, if any, within `bytes_max`.
    pub(crate) fn recover(&mut self, bytes_max: u64) -> Result<Option<Root>, Damage> {
        let Some((root, table_end, end)) = read(&self.path, bytes_max)? else {
            return Ok(None);
        };
        let file = File::options().write(true).open(self.path.join(TABLE))?;
        file.set_len(end)?;
        // The last process may have died before its fsync, and this one is about to report that position.
        file.sync_data()?;
        self.directory.sync_all()?;
        self.log = Some(Log::new(file, table_end, end));
        Ok(Some(root))
    }

    /// Reads the directory as a start would, without locking or changing it.
    pub(crate) fn inspect(path: &Path, bytes_max: u64) -> Result<Option<Root>, Damage> {
        Ok(read(path, bytes_max)?.map(|(root, ..)| root))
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
        self.directory.sync_all()?;
        let end = file.stream_position()?;
        self.log = Some(Log::new(file, end, end));
        Ok(())
    }
}

impl Log {
    fn new(file: File, table_end: u64, end: u64) -> Self {
        Self {
            file,
            end,
            rewrite_at: table_end + LOG_BYTES_MIN.max(table_end / LOG_SHARE),
        }
    }
}

/// The saved table, where it ends in the file, and where the whole batches after it end.
fn read(directory: &Path, bytes_max: u64) -> Result<Option<(Root, u64, u64)>, Damage> {
    let mut file = match File::open(directory.join(TABLE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => BufReader::new(file?),
    };
    let mut root = image::read(&mut file, bytes_max)?;
    let (table_end, mut log) = (file.stream_position()?, Vec::new());
    file.read_to_end(&mut log)?;
    let whole = image::replay(&log, &mut root, bytes_max)?;
    Ok(Some((root, table_end, table_end + whole as u64)))
}
