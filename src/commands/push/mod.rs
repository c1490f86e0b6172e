//! `carom push`: a file becomes the table of each proxy, or changes it.
//!
//! Nothing is sent until all of the file has been read, and every proxy has passed `--max-removed`.

mod failure;
mod payload;
mod progress;
mod report;
mod send;

use std::path::PathBuf;

use anyhow::ensure;
use carom_loader::{MaxRemoved, Proxy};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use self::failure::Failure;
use self::payload::Payload;
use self::progress::Progress;
use self::report::Outcome;
use super::loader::{FleetArgs, parse_source, runtime};
use crate::link_file::LinkFileArgs;

/// How many proxies' tables are read at once.
const COMPARISONS_MAX: usize = 8;
/// The most edits that a dry run lists for one proxy.
const EDITS_MAX: usize = 10_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The link file; - is standard input
    file: PathBuf,
    #[command(flatten)]
    fleet: FleetArgs,
    /// Add, replace or delete only the links in the file, and keep the rest
    #[arg(long)]
    changes: bool,
    /// Show what would be added, changed and removed on each proxy, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Send nothing if any proxy would lose more links than this: 50, or 5%
    #[arg(long, env = "CAROM_MAX_REMOVED", value_name = "N|N%")]
    max_removed: Option<MaxRemoved>,
    /// Who feeds these proxies; they refuse a push from anyone else [default: push]
    #[arg(long, value_name = "NAME", value_parser = parse_source)]
    source: Option<String>,
    /// The number of this push, such as a build's; proxies refuse one lower than they have
    #[arg(long, value_name = "N")]
    seq: Option<u64>,
    /// Ignore --max-removed, and replace a table even if it is newer, much larger or from another source
    #[arg(long)]
    force: bool,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    link_file: LinkFileArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let runtime = runtime()?;
    let proxies = runtime.block_on(args.fleet.proxies())?;
    let payload = Payload::read(&args)?;
    let mut outcomes: Vec<_> = proxies.iter().map(Outcome::new).collect();
    if args.compares() {
        runtime.block_on(compare(&args, &payload, &proxies, &mut outcomes));
    }
    let is_stopped = outcomes.iter().any(Outcome::removes_too_many);
    if !args.dry_run && !is_stopped {
        runtime.block_on(deliver(&args, &payload, &proxies, &mut outcomes));
    }
    report::print(&args, &payload, &outcomes)?;
    ensure!(
        !is_stopped,
        "nothing was sent, since the file would remove more links than --max-removed"
    );
    let failed = outcomes.iter().filter(|it| it.failure.is_some()).count();
    let verb = if args.dry_run { "would" } else { "did" };
    ensure!(
        failed == 0,
        "{failed} of {} proxies {verb} not acknowledge",
        outcomes.len()
    );
    Ok(())
}

impl Args {
    fn guard(&self) -> Option<MaxRemoved> {
        self.max_removed.filter(|_| !self.force)
    }

    fn compares(&self) -> bool {
        self.dry_run || self.guard().is_some()
    }
}

async fn compare(args: &Args, payload: &Payload, proxies: &[Proxy], outcomes: &mut [Outcome]) {
    let progress = &Progress::of_links("comparing");
    let compare_one = async |proxy: &Proxy, outcome: &mut Outcome| -> Result<(), Failure> {
        let standing = proxy.status().await?.standing;
        let mut comparison = payload.comparison(if args.dry_run { EDITS_MAX } else { 0 });
        let table = proxy.read_table(|link| {
            comparison.held(link.view());
            progress.advance(1);
        });
        table.await?;
        let (standing, difference) = outcome.compared.insert((standing, comparison.finish()));
        if let Some(most) = args.guard() {
            most.admit(difference).map_err(Failure::removes_too_many)?;
        }
        send::foresee(args, payload, standing, difference)
    };
    let all = stream::iter(proxies.iter().zip(outcomes));
    all.for_each_concurrent(COMPARISONS_MAX, async |(proxy, outcome)| {
        outcome.failure = compare_one(proxy, outcome).await.err();
    })
    .await;
}

async fn deliver(args: &Args, payload: &Payload, proxies: &[Proxy], outcomes: &mut [Outcome]) {
    let due = proxies
        .iter()
        .zip(outcomes)
        .filter(|(_, it)| it.failure.is_none());
    let due: Vec<_> = due.collect();
    let progress = &Progress::of_bytes("sending", payload.bytes() * due.len() as u64);
    join_all(due.into_iter().map(async |(proxy, outcome)| {
        let compared = outcome.compared.as_ref().map(|(standing, _)| standing);
        match send::send(args, payload, proxy, compared, progress).await {
            Ok(status) => outcome.status = Some(status),
            Err(failure) => outcome.failure = Some(failure),
        }
    }))
    .await;
}
