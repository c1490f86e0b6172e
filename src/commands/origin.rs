//! `carom origin`: the shortener.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use carom_origin::{Batches, Database, Settings, ShortUrl};
use clap::builder::NonEmptyStringValueParser;
use tokio::net::TcpListener;

use crate::link_file::LinkFileArgs;
use crate::{signals, tls};

/// How long Postgres may take to come up when both are started together.
const DATABASE_PATIENCE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Postgres, as postgres://user:password@host/name
    #[arg(
        long,
        env = "CAROM_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    database_url: String,
    /// Where to serve the API and the feed
    #[arg(
        long,
        env = "CAROM_API",
        default_value = crate::access::DEFAULT_API,
        value_name = "ADDRESS"
    )]
    api: SocketAddr,
    /// The token that loaders and proxies send. Without it the feed is closed
    #[arg(long, env = "CAROM_TOKEN", hide_env_values = true, value_parser = NonEmptyStringValueParser::new())]
    token: Option<String>,
    /// Where visitors reach the proxies; every short_url starts with it
    #[arg(
        long,
        env = "CAROM_SHORT_URL",
        default_value = "http://127.0.0.1:8080",
        value_name = "URL"
    )]
    short_url: ShortUrl,
    /// How long a proxy may be away and still catch up without a snapshot
    #[arg(
        long,
        env = "CAROM_KEEP_CHANGES",
        default_value = "24h",
        value_name = "DURATION"
    )]
    keep_changes: humantime::Duration,
    /// Before listening, insert those links of this file that the database has never had
    #[arg(long, env = "CAROM_LINKS", value_name = "FILE")]
    links: Option<PathBuf>,
    #[command(flatten)]
    link_file: LinkFileArgs,
    #[command(flatten)]
    certs: tls::CertArgs,
    #[command(flatten)]
    ca: tls::CaArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let (certificates, trust) = (args.certs.load()?, args.ca.load()?);
    let seed = (args.links.as_deref())
        .map(|path| {
            let mut batches = Batches::new()?;
            (args.link_file).read_rows(path, |row| {
                Ok(batches.push(row.line, &row.link, &row.about)?)
            })?;
            anyhow::Ok(batches)
        })
        .transpose()?;
    tokio::runtime::Runtime::new()?.block_on(async {
        tls::reload_on_hangup(certificates.clone())?;
        let database = Database::open(&args.database_url, &trust, DATABASE_PATIENCE).await?;
        if let Some(seed) = seed {
            let count = seed.links();
            tracing::info!("checking the file's {count} links against the database");
            let inserted = carom_origin::seed(&database, seed).await?;
            tracing::info!("inserted {inserted} missing links");
        }
        let stop = signals::stop_requested()?;
        let listener = (TcpListener::bind(args.api).await)
            .with_context(|| format!("cannot listen on {}; choose another --api", args.api))?;
        let settings = Settings {
            token: args.token,
            short_url: args.short_url,
            keep_changes: args.keep_changes.into(),
            certificates,
        };
        Ok(carom_origin::serve(listener, database, settings, stop).await?)
    })
}
