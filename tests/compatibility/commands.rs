//! Commands, flags with their values, and variables, as `--help` shows them.

use super::list::{self, Names};
use crate::harness::run;

#[derive(Default)]
struct Shown {
    commands: Names,
    flags: Names,
    variables: Names,
}

#[test]
fn no_command_flag_or_variable_is_gone() {
    let mut shown = Shown::default();
    shown.read("carom");
    // Help leaves out a flag's other spellings. They are listed by hand, and count if they are taken.
    for flag in list::listed("flags") {
        if !shown.flags.contains(&flag) && is_taken(&flag) {
            shown.flags.insert(flag);
        }
    }
    list::compare([
        ("commands", shown.commands),
        ("flags", shown.flags),
        ("variables", shown.variables),
    ]);
}

/// `read` is a value that each of those flags takes.
fn is_taken(flag: &str) -> bool {
    let flag = if flag.contains('=') {
        flag.to_owned()
    } else {
        format!("{flag}=read")
    };
    let words: Vec<_> = flag
        .split(' ')
        .skip(1)
        .chain(["--log-level=off", "--help"])
        .collect();
    run(&words).code == 0
}

impl Shown {
    fn read(&mut self, command: &str) {
        let words: Vec<_> = command.split(' ').skip(1).chain(["-h"]).collect();
        for (heading, entry) in entries(&run(&words).success().stdout) {
            let name = entry.split(' ').next().unwrap();
            if heading == "Commands:" && name != "help" {
                for name in noted(&entry, "alias")
                    .chain(noted(&entry, "aliases"))
                    .chain([name])
                {
                    self.commands.insert(format!("{command} {name}"));
                }
                self.read(&format!("{command} {name}"));
                continue;
            }
            let spellings = entry.split(' ').take_while(|word| word.starts_with('-'));
            let spellings: Vec<_> = spellings
                .map(|word| word.split([',', '[']).next().unwrap())
                .collect();
            self.flags
                .extend(spellings.iter().map(|flag| format!("{command} {flag}")));
            let name = spellings.last().unwrap_or(&name);
            for value in noted(&entry, "possible values") {
                self.flags.insert(format!("{command} {name}={value}"));
            }
            for setting in noted(&entry, "env") {
                let variable = setting.split('=').next().unwrap();
                self.variables.insert(format!("{command} {variable}"));
            }
        }
    }
}

/// Each indented entry of a help text on one line, with the heading above it.
fn entries(help: &str) -> Vec<(&str, String)> {
    let (mut heading, mut entries) = ("", Vec::<(&str, String)>::new());
    for line in help.lines().filter(|line| !line.is_empty()) {
        let text = line.trim_start();
        match (line.len() - text.len(), entries.last_mut()) {
            (0, _) => heading = line,
            (1..=6, _) => entries.push((heading, text.to_owned())),
            (_, Some((_, entry))) => *entry += &format!(" {text}"),
            (_, None) => {}
        }
    }
    entries
}

/// The items of a note such as `[possible values: text, json]`.
fn noted<'a>(entry: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let note = entry.split_once(&format!("[{name}: "));
    let items = note.and_then(|(_, rest)| rest.split(']').next());
    items.into_iter().flat_map(|items| items.split(", "))
}
