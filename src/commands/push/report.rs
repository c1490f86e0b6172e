//! What became of each proxy, for people and for programs.

use std::io::{self, Write};

use carom_link::wire::{Position, Standing};
use carom_link::{Link, counted};
use carom_loader::{Difference, Edit, Proxy, Status};
use serde::Serialize;
use serde_json::Value;

use super::Args;
use super::failure::{Cause, Failure};
use super::payload::Payload;

use crate::stdout::stdout;

/// The most edits that are printed for people.
const LINES_MAX: usize = 200;

pub(super) struct Outcome {
    proxy: String,
    /// Where the proxy stood, and how the file differs from its table.
    pub(super) compared: Option<(Standing, Difference)>,
    /// Its acknowledgement.
    pub(super) status: Option<Status>,
    pub(super) failure: Option<Failure>,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    position: Option<&'a Position>,
    links: u64,
    dry_run: bool,
    proxies: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    proxy: &'a str,
    acknowledged: bool,
    #[serde(flatten)]
    status: Option<&'a Status>,
    #[serde(flatten)]
    difference: Option<&'a Difference>,
    #[serde(flatten)]
    problem: Option<Problem<'a>>,
}

#[derive(Serialize)]
struct Problem<'a> {
    /// Null if the proxy did not answer.
    reason: Option<Cause>,
    error: &'a str,
    remedy: &'static str,
}

impl Outcome {
    pub(super) fn new(proxy: &Proxy) -> Self {
        Self {
            proxy: proxy.endpoint().to_string(),
            compared: None,
            status: None,
            failure: None,
        }
    }

    pub(super) fn removes_too_many(&self) -> bool {
        (self.failure.as_ref()).is_some_and(|failure| failure.cause == Some(Cause::MaxRemoved))
    }

    fn row(&self, args: &Args) -> Row<'_> {
        Row {
            proxy: &self.proxy,
            acknowledged: self.status.is_some(),
            status: self.status.as_ref(),
            difference: self.compared.as_ref().map(|(_, difference)| difference),
            problem: self.failure.as_ref().map(|failure| Problem {
                reason: failure.cause,
                error: &failure.error,
                remedy: failure.remedy(args.changes),
            }),
        }
    }
}

pub(super) fn print(args: &Args, payload: &Payload, outcomes: &[Outcome]) -> io::Result<()> {
    let report = Report {
        position: payload.header().map(|header| &header.position),
        links: payload.count,
        dry_run: args.dry_run,
        proxies: outcomes.iter().map(|outcome| outcome.row(args)).collect(),
    };
    let out = &mut stdout();
    if args.json {
        return writeln!(out, "{}", serde_json::to_string(&report)?);
    }
    for (index, row) in report.proxies.iter().enumerate() {
        let proxy = row.proxy;
        match (row.status, row.difference) {
            (
                Some(Status {
                    standing, links, ..
                }),
                difference,
            ) => {
                let difference = difference.map(|it| format!("; {it}")).unwrap_or_default();
                let links = counted(links, "link");
                writeln!(out, "{proxy}: ok, {links} at {standing}{difference}")?;
            }
            (None, Some(difference)) if args.dry_run => {
                let (held, links) = (difference.held, counted(difference.links(), "link"));
                writeln!(
                    out,
                    "{proxy}: would go from {held} to {links}: {difference}"
                )?;
                match report.proxies[..index]
                    .iter()
                    .find(|it| it.difference == row.difference)
                {
                    Some(same) if difference.count() > 0 => {
                        writeln!(out, "  as for {}", same.proxy)?
                    }
                    _ => print_edits(difference, out)?,
                }
            }
            (None, _) if row.problem.is_none() => writeln!(out, "{proxy}: not sent")?,
            (None, _) => {}
        }
        if let Some(Problem { error, remedy, .. }) = row.problem {
            writeln!(out, "{proxy}: {}. {remedy}", error.trim_end_matches('.'))?;
        }
    }
    Ok(())
}

fn print_edits(difference: &Difference, out: &mut impl Write) -> io::Result<()> {
    // Of many, the ones that take something away matter most.
    let mut edits: Vec<_> = difference.edits.iter().collect();
    edits.sort_by_key(|edit| match edit {
        Edit::Remove { .. } => 0,
        Edit::Change { .. } => 1,
        Edit::Add { .. } => 2,
    });
    edits.truncate(LINES_MAX);
    for edit in &edits {
        let (key, now) = (edit.link().key(), answer(edit.link()));
        match edit {
            Edit::Add { .. } => writeln!(out, "  + {key} {now}"),
            Edit::Change { was, .. } => writeln!(out, "  ~ {key} {now} (was {})", answer(was)),
            Edit::Remove { .. } => writeln!(out, "  - {key} {now}"),
        }?;
    }
    match difference.count() - edits.len() as u64 {
        0 => Ok(()),
        rest => writeln!(
            out,
            "  and {rest} more; --json lists up to {}",
            super::EDITS_MAX
        ),
    }
}

/// The target, and each option that is not at its default. A link is printable ASCII.
fn answer(link: &Link) -> String {
    let fields = serde_json::to_value(link).expect("a link is plain data");
    let options = (fields.as_object().into_iter().flatten())
        .filter(|(_, value)| !matches!(value, Value::String(_)))
        .map(|(name, value)| format!("{name}={value}"));
    let target = link.target().map(|target| target.as_str().to_owned());
    target
        .into_iter()
        .chain(options)
        .collect::<Vec<_>>()
        .join(" ")
}
