//! `carom loader`, and the flags of every command that talks to a fleet.

use std::collections::HashSet;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, ensure};
use carom_loader::{Client, Config, Endpoint};
use carom_net::Server;
use clap::builder::NonEmptyStringValueParser;

use crate::endpoint::EndpointParser;
use crate::signals;
use crate::tls::CaArgs;

const POLL_MIN: Duration = Duration::from_millis(10);
const METRICS_CONNECTIONS_MAX: usize = 256;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The origin's API, such as http://127.0.0.1:8081
    #[arg(long, env = "CAROM_ORIGIN", hide_env_values = true, value_name = "URL", value_parser = EndpointParser)]
    origin: Endpoint,
    #[command(flatten)]
    fleet: FleetArgs,
    /// What the origin knows this loader by; keep it across restarts [default: the host name]
    #[arg(long, env = "CAROM_NAME", value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// How often to ask for the snapshot of an origin that offers no changes
    #[arg(long, env = "CAROM_POLL", default_value = "2s", value_name = "DURATION", value_parser = parse_poll)]
    poll: Duration,
    /// Where to serve Prometheus metrics [default: nowhere]
    #[arg(long, env = "CAROM_METRICS", value_name = "ADDR")]
    metrics: Option<SocketAddr>,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct FleetArgs {
    /// A proxy's admin API, such as http://127.0.0.1:8090; repeat it, or use commas
    #[arg(
        long,
        env = "CAROM_PROXY",
        hide_env_values = true,
        required = true,
        value_name = "URL",
        value_delimiter = ',',
        value_parser = EndpointParser
    )]
    proxy: Vec<Endpoint>,
    /// The fleet's token; the variable keeps it out of the process list
    #[arg(long, env = "CAROM_TOKEN", hide_env_values = true, value_parser = NonEmptyStringValueParser::new())]
    token: String,
    #[command(flatten)]
    ca: CaArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let machine = nix::unistd::gethostname()?.to_string_lossy().into_owned();
    let client = args.fleet.client()?;
    runtime()?.block_on(async {
        let stop = signals::stop_requested()?;
        let config = Config {
            name: args.name.unwrap_or_else(|| machine.clone()),
            machine,
            origin: args.origin,
            proxies: args.fleet.proxies(),
            poll: args.poll,
            metrics: args.metrics.map(listen_for_scrapes).transpose()?,
        };
        let Config {
            name,
            origin,
            proxies,
            ..
        } = &config;
        tracing::info!(
            proxies = proxies.len(),
            "loader {name:?} following {origin}"
        );
        tokio::select! {
            () = carom_loader::run(config, &client) => {}
            () = stop => {}
        }
        Ok(())
    })
}

/// One thread: the work is all waiting, and a takedown then crosses no thread on its way through.
pub(super) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

impl FleetArgs {
    /// Each proxy once, in the order given.
    pub(super) fn proxies(&self) -> Vec<Endpoint> {
        let mut seen = HashSet::new();
        let distinct = self.proxy.iter().filter(|proxy| seen.insert(*proxy));
        distinct.cloned().collect()
    }

    pub(super) fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(Some(&self.token), &self.ca.load()?)?)
    }
}

fn listen_for_scrapes(address: SocketAddr) -> anyhow::Result<Server> {
    let listener = TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address}; choose another --metrics"))?;
    let server = Server::new(listener, None, METRICS_CONNECTIONS_MAX)?;
    tracing::info!("metrics listening on {}", server.address()?);
    Ok(server)
}

fn parse_poll(text: &str) -> anyhow::Result<Duration> {
    let poll = humantime::parse_duration(text)?;
    ensure!(poll >= POLL_MIN, "the least is {POLL_MIN:?}");
    Ok(poll)
}
