//! A folder in `stored/`: one of each stored format, as one release wrote them. None is ever edited.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::*;

pub(crate) const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compatibility/stored");

/// Settings under which a fixture's database gives the same answers however old it is.
pub(crate) const TIMELESS: [(&str, &str); 6] = [
    ("CAROM_DEFAULT_TTL", "never"),
    ("CAROM_KEEP_AUDIT", "500y"),
    ("CAROM_KEEP_CHANGES", "500y"),
    ("CAROM_KEEP_CLICK_LOG", "500y"),
    ("CAROM_KEEP_EXPIRED", "500y"),
    ("CAROM_PAGES_URL", "http://pages.example"),
];

/// A copy of such a folder, which a test may change.
pub(crate) struct Fixture {
    pub(crate) folder: Folder,
}

impl Fixture {
    /// Oldest first.
    pub(crate) fn all() -> Vec<Self> {
        let folders = (1..).map(Self::place).take_while(|path| path.exists());
        let all: Vec<_> = folders.map(|path| Self::copy_of(&path)).collect();
        assert!(!all.is_empty(), "{STORED} has no fixtures");
        all
    }

    pub(crate) fn place(number: usize) -> PathBuf {
        Path::new(STORED).join(number.to_string())
    }

    fn copy_of(original: &Path) -> Self {
        let folder = Folder::new();
        copy(&original.join("."), folder.root());
        Self { folder }
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.folder.path(name)
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).expect(name)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// What the release that wrote the fixture answered from it.
    pub(crate) fn recorded(&self, name: &str) -> Value {
        let text = self.text(&format!("recorded/{name}.json"));
        text.parse().unwrap()
    }

    /// A new Postgres with the dump loaded, as an operator would load it.
    pub(crate) fn restore(&self) -> Postgres {
        let postgres = Postgres::start();
        let mut psql = Command::new(Postgres::bin().join("psql"));
        psql.args(["--no-psqlrc", "--single-transaction"])
            .args(["--set=ON_ERROR_STOP=1", "--dbname", &postgres.url()])
            .args(["--file", &self.path("database.sql")]);
        finish(psql).success();
        postgres
    }

    /// An origin on the restored database.
    pub(crate) fn origin(&self, postgres: &Postgres, args: &[&str]) -> Origin {
        Origin::start_with(postgres, args, |command| {
            command.envs(TIMELESS);
            command.env("CAROM_PASTES", self.path("up/pastes"));
        })
    }
}

pub(crate) fn copy(from: &Path, to: &Path) {
    let mut command = Command::new("cp");
    command.arg("-R").arg(from).arg(to);
    finish(command).success();
}

/// A later release may add fields, and change none.
#[track_caller]
pub(crate) fn assert_keeps(now: &Value, recorded: &Value, at: &str) {
    match (now, recorded) {
        (Value::Object(now), Value::Object(recorded)) => {
            for (name, value) in recorded {
                let Some(found) = now.get(name) else {
                    panic!("{at}.{name} is gone; it was {value}")
                };
                assert_keeps(found, value, &format!("{at}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(recorded)) if now.len() == recorded.len() => {
            for (place, (found, value)) in now.iter().zip(recorded).enumerate() {
                assert_keeps(found, value, &format!("{at}[{place}]"));
            }
        }
        _ => assert!(now == recorded, "{at} is {now}, but it was {recorded}"),
    }
}
