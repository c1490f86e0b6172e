//! Starts a proxy's threads and tasks, and joins them up.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use carom_net::Server;
use carom_table::Table;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::admin::Admin;
use crate::counters::Counters;
use crate::published::Published;
use crate::worker::{self, Driver, Listener, Mailbox, Plan, SharedPhase};
use crate::writer::{Keeper, Refusal, Writer};
use crate::{Config, miss};

/// How often each worker is woken to sweep its deadlines and let go of an old table.
const TICK: Duration = Duration::from_millis(250);
const ADMIN_CONNECTIONS_MAX: usize = 1024;

/// A running proxy. Its workers serve until the process ends.
pub struct Proxy {
    address: SocketAddr,
    writer: Writer,
    tasks: Mutex<JoinSet<()>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen for {purpose} on {address}")]
    Listen {
        purpose: &'static str,
        address: SocketAddr,
        source: io::Error,
    },
    #[error("cannot start a thread")]
    Thread(#[source] io::Error),
    #[error("cannot set up the origin's client")]
    Client(#[from] reqwest::Error),
    #[error("a task of the control thread has died")]
    ControlTask,
}

impl Proxy {
    /// Serves `links`, if given, from the first request on. The caller's tokio runtime becomes the
    /// control thread.
    pub fn start(config: Config, links: Option<Table>) -> Result<Self, Error> {
        let (listeners, address) = listen("redirects", config.listen, config.workers.get())?;
        let (mut admin_listeners, admin_address) = listen("the admin API", config.admin, 1)?;
        let admin_certificates = config.certificates.as_deref().filter(|_| config.admin_tls);
        let admin_server = Server::new(
            admin_listeners.remove(0),
            admin_certificates,
            ADMIN_CONNECTIONS_MAX,
        )
        .map_err(Error::Thread)?;

        let published = Arc::<Published>::default();
        let misses = config
            .origin
            .as_ref()
            .map(|origin| miss::Service::new(origin, config.token.clone(), published.clone()))
            .transpose()?;
        let asker = misses.as_ref().map(|service| service.asker.clone());
        let mut keeper = Keeper::new(
            published.clone(),
            asker.as_ref().map(|asker| asker.cache.clone()),
            config.release_memory,
        );
        if let Some(table) = links {
            keeper.load_file(table).expect("no source owns a new proxy");
            keeper.reclaim();
        }
        let writer = Writer::spawn(keeper).map_err(Error::Thread)?;

        let counters: Vec<Arc<Counters>> = listeners.iter().map(|_| Arc::default()).collect();
        let phase = Arc::<SharedPhase>::default();
        let workers = listeners.into_iter().enumerate().map(|(index, listener)| {
            worker::spawn(Plan {
                index,
                pin: config.pin,
                hot_links: config.hot_links,
                listeners: vec![Listener {
                    socket: listener,
                    tls: false,
                }],
                phase: phase.clone(),
                published: published.clone(),
                asker: asker.clone(),
                counters: counters[index].clone(),
            })
        });
        let (mailboxes, drivers): (Vec<_>, Vec<_>) =
            workers.collect::<io::Result<_>>().map_err(Error::Thread)?;
        let driver = if drivers.contains(&Driver::Epoll) {
            Driver::Epoll
        } else {
            Driver::IoUring
        };
        match driver {
            Driver::IoUring => tracing::info!("{} workers on io_uring", drivers.len()),
            Driver::Epoll => tracing::warn!(
                "{} workers on epoll: io_uring is not available here",
                drivers.len()
            ),
        }

        let admin = Admin {
            token: config.token,
            published,
            writer: writer.clone(),
            asker,
            counters,
            driver: driver.name(),
            snapshot_bytes_max: config.snapshot_bytes_max,
            snapshot_turn: Mutex::default(),
        };
        let mut tasks = JoinSet::new();
        tasks.spawn(admin_server.serve(admin.into_router(), std::future::pending()));
        if let Some(service) = misses {
            tasks.spawn(service.run(mailboxes.clone()));
        }
        tasks.spawn(tick(mailboxes));
        tracing::info!("redirects listening on {address}");
        tracing::info!("admin listening on {admin_address}");
        Ok(Self {
            address,
            writer,
            tasks: Mutex::new(tasks),
        })
    }

    /// Where visitors connect.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Puts a link file's table in force, unless a source has taken the proxy over.
    pub async fn load_file(&self, table: Table) -> Result<(), Refusal> {
        self.writer.run(|keeper| keeper.load_file(table)).await
    }

    /// Completes only if the proxy can no longer do its job, and the process should exit.
    pub async fn failure(&self) -> Error {
        self.tasks.lock().await.join_next().await;
        Error::ControlTask
    }
}

fn listen(
    purpose: &'static str,
    address: SocketAddr,
    count: usize,
) -> Result<(Vec<std::net::TcpListener>, SocketAddr), Error> {
    let bound = worker::bind(address, count)
        .and_then(|listeners| Ok((listeners[0].local_addr()?, listeners)));
    bound
        .map(|(address, listeners)| (listeners, address))
        .map_err(|source| Error::Listen {
            purpose,
            address,
            source,
        })
}

async fn tick(mailboxes: Vec<Arc<Mailbox>>) {
    loop {
        tokio::time::sleep(TICK).await;
        mailboxes.iter().for_each(|mailbox| mailbox.ring());
    }
}
