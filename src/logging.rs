//! Logs go to standard error, so that standard output holds only results.

use std::io::{IsTerminal, stderr};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Logging")]
pub(crate) struct Args {
    /// The least important messages to log: off, error, warn, info or debug
    #[arg(
        long,
        env = "CAROM_LOG_LEVEL",
        global = true,
        default_value = "info",
        value_name = "LEVEL"
    )]
    log_level: LevelFilter,
}

impl Args {
    pub(crate) fn install(&self) {
        // Libraries log queries and URLs at their lower levels, and those may hold secrets.
        let filter = Targets::new()
            .with_target("carom", self.log_level)
            .with_default(self.log_level.min(LevelFilter::WARN));
        let format = tracing_subscriber::fmt::layer()
            .with_writer(stderr)
            .with_ansi(stderr().is_terminal())
            .with_target(false);
        tracing_subscriber::registry()
            .with(format)
            .with(filter)
            .init();
    }
}
