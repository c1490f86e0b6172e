//! The script that `make run` starts with, on a PATH that holds only what each test puts there.

use std::env;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::harness::*;

fn setup(tools: &[&str], wanted: &str) -> Output {
    let (bin, path) = (Folder::new(), env::var_os("PATH").unwrap());
    for tool in ["cut", "dirname", "head", "sed", "sort"]
        .iter()
        .chain(tools)
    {
        let mut places = env::split_paths(&path).map(|place| place.join(tool));
        symlink(
            places.find(|file| file.exists()).expect(tool),
            bin.path(tool),
        )
        .unwrap();
    }
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/setup.sh"));
    command.arg(wanted).env("PATH", bin.root()).env_remove("CC");
    finish(command)
}

#[test]
fn a_missing_tool_gets_advice() {
    setup(&[], "rust").failure("https://rustup.rs");
    setup(&["cargo"], "rust").failure("a C compiler is missing");
    setup(&[], "curl").failure("Install it with your package manager");
    setup(&["cargo", "cc"], "rust").success();
}
