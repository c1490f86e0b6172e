//! `carom import`: a link file into an origin. Running it again resumes it.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use carom_link::counted;
use carom_origin::{Batch, Batches, Imported};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::Method;
use serde::Serialize;

use crate::api::{self, Api, ApiArgs};
use crate::link_file::LinkFileArgs;

/// As many as an origin works on at once, and one that it reads meanwhile.
const BATCHES_UNDER_WAY: usize = 3;
/// The most conflicts that are listed for people. `--json` has them all.
const LISTED_MAX: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The link file; - is standard input
    file: PathBuf,
    /// What to do about a code that the origin has with another answer
    #[arg(long, value_enum, default_value_t, value_name = "ACTION")]
    on_conflict: OnConflict,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    link_file: LinkFileArgs,
    #[command(flatten)]
    api: ApiArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum OnConflict {
    /// Keep the origin's link, import the rest, and exit with 1
    #[default]
    Report,
    /// Keep the origin's link, and import the rest
    Skip,
    /// Give the origin's link the file's answer, unless it was taken down or is another account's
    Replace,
}

#[derive(Default, Serialize)]
struct Outcome {
    dry_run: bool,
    links: u64,
    created: u64,
    replaced: u64,
    unchanged: u64,
    conflicts: Vec<Conflict>,
}

#[derive(Serialize)]
struct Conflict {
    line: u64,
    link: String,
    reason: String,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let api = args.api.open()?;
    let mut batches = Batches::new().context("cannot make a temporary file; see TMPDIR")?;
    (args.link_file).read_rows(&args.file, |row| {
        (batches.push(row.line, &row.link, &row.about))
            .context("cannot write a temporary file; see TMPDIR")
    })?;
    let outcome = api::block_on(send(&args, &api, batches))?;
    match args.json {
        true => println!("{}", serde_json::to_string(&outcome)?),
        false => print(&args, &outcome),
    }
    let left = outcome.conflicts.len();
    ensure!(
        left == 0 || args.on_conflict == OnConflict::Skip,
        match args.on_conflict {
            OnConflict::Report => format!(
                "{left} of the file's links met a code that is taken. Give --on-conflict replace to use the file's answer, or skip to accept the origin's"
            ),
            _ => format!("{left} of the file's links met a code that cannot be replaced"),
        }
    );
    Ok(())
}

async fn send(args: &Args, api: &Api, batches: Batches) -> anyhow::Result<Outcome> {
    let (links, dry_run) = (batches.links(), args.dry_run);
    let replace = args.on_conflict == OnConflict::Replace;
    let request = || {
        (api.request(Method::POST, "/v1/import"))
            .query(&[("replace", replace), ("dry_run", dry_run)])
    };
    // A wrong address or key fails here at once, and is not waited out as an outage.
    api.json::<Imported>(request().body("[]")).await?;
    tracing::info!(
        "importing {}; a code that is taken {}",
        counted(links, "link"),
        match replace {
            true => "gets the file's answer",
            false => "keeps its link, and is listed",
        }
    );
    let bar = ProgressBar::new(links).with_style(ProgressStyle::with_template(
        "{wide_bar} {human_pos}/{human_len} links, {eta} left",
    )?);
    let mut answers = stream::iter(
        batches
            .finish()
            .context("cannot write a temporary file; see TMPDIR")?,
    )
    .map(async |batch| {
        let Batch { json, lines } = batch?;
        let imported: Imported = api.json_despite_outage(request().body(json)).await?;
        anyhow::Ok((lines, imported))
    })
    .buffered(BATCHES_UNDER_WAY);
    let mut outcome = Outcome {
        dry_run,
        links,
        ..Outcome::default()
    };
    let stopped =
        |done| format!("the import stopped after {done} of {links} links; run it again to resume");
    while let Some((lines, imported)) = answers
        .try_next()
        .await
        .with_context(|| stopped(bar.position()))?
    {
        bar.inc(lines.len() as u64);
        outcome.created += imported.created;
        outcome.replaced += imported.replaced;
        outcome.unchanged += imported.unchanged;
        outcome
            .conflicts
            .extend(imported.conflicts.into_iter().map(|conflict| Conflict {
                line: lines.get(conflict.index).copied().unwrap_or_default(),
                link: conflict.link,
                reason: conflict.reason,
            }));
    }
    bar.finish_and_clear();
    Ok(outcome)
}

fn print(args: &Args, outcome: &Outcome) {
    let Outcome {
        created,
        replaced,
        unchanged,
        conflicts,
        ..
    } = outcome;
    for Conflict { line, link, reason } in conflicts.iter().take(LISTED_MAX) {
        println!("{}:{line}: {link} {reason}", args.file.display());
    }
    if conflicts.len() > LISTED_MAX {
        println!(
            "and {} more; --json lists them all",
            conflicts.len() - LISTED_MAX
        );
    }
    let start = if outcome.dry_run {
        "Nothing was changed. An import would give: "
    } else {
        ""
    };
    println!(
        "{start}{created} created, {replaced} replaced, {unchanged} already there, {} not imported",
        conflicts.len()
    );
}
