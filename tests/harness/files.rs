//! Files and streams for tests to feed to carom.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A temporary directory. Its paths are text, ready to be arguments.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::with_prefix("carom-test-").unwrap())
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.root().join(name).to_str().unwrap().to_owned()
    }

    /// Returns the file's path.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::write(&path, content).unwrap();
        path
    }
}

/// The path of a file in `CAROM_TEST_DATA`. A test that calls this is `#[ignore]`d.
pub(crate) fn outside_data(name: &str) -> String {
    let folder = env::var("CAROM_TEST_DATA").expect("CAROM_TEST_DATA names the outside data");
    let path = Path::new(&folder).join(name).canonicalize().expect(name);
    path.to_str().unwrap().to_owned()
}

/// A whole snapshot or change batch.
pub(crate) fn stream(header: Value, links: &[Value]) -> String {
    let end = json!({"end": links.len()});
    let lines = [&header].into_iter().chain(links).chain([&end]);
    lines.map(|line| format!("{line}\n")).collect()
}
