//! The lists in `names/`, which only ever grow.

use std::collections::BTreeSet;
use std::{env, fs};

pub(super) type Names = BTreeSet<String>;

fn path(kind: &str) -> String {
    format!(
        "{}/tests/compatibility/names/{kind}.txt",
        env!("CARGO_MANIFEST_DIR")
    )
}

pub(super) fn listed(kind: &str) -> Names {
    let text = fs::read_to_string(path(kind)).unwrap();
    text.lines().map(str::to_owned).collect()
}

/// Asserts, for each kind, that the program shows exactly the listed names.
pub(super) fn compare<const N: usize>(kinds: [(&str, Names); N]) {
    let lines = |names: &mut dyn Iterator<Item = &String>| -> String {
        names.map(|name| format!("{name}\n")).collect()
    };
    let mut faults = String::new();
    for (kind, shown) in kinds {
        let (listed, path) = (listed(kind), path(kind));
        let gone = lines(&mut listed.difference(&shown));
        if !gone.is_empty() {
            faults += &format!(
                "These {kind} are gone. Users' programs rely on them, so bring them back:\n{gone}"
            );
        }
        let new = lines(&mut shown.difference(&listed));
        if env::var_os("CAROM_ADD_NAMES").is_some() {
            fs::write(&path, lines(&mut listed.union(&shown))).unwrap();
        } else if !new.is_empty() {
            faults += &format!(
                "These {kind} are new. To promise them for good, add them to {path} with \
                 `CAROM_ADD_NAMES=1 cargo test --workspace compatibility`:\n{new}"
            );
        }
    }
    assert!(faults.is_empty(), "\n{faults}");
}
