//! A real proxy, started again whenever it dies, and what it has acknowledged.

use std::cell::{Cell, RefCell};
use std::net::Ipv4Addr;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::time::Duration;

use axum::body::to_bytes;
use axum::http::{Request, Response, header};
use bytes::Bytes;
use carom_link::wire::{Position, Standing};
use carom_net::Trust;
use carom_proxy::{
    Config, Damage, Front, OriginConfig, OriginKind, SimulatedProxy, SimulatedState,
    SimulatedWriter,
};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::disk::Disk;
use crate::fleet::Fleet;
use crate::model::Floor;
use crate::network::{Message, Network, Node, in_pieces};
use crate::visitors;
use crate::world::World;

pub(crate) const WORKERS: usize = 2;
pub(crate) const CACHE_LIFETIME_MAX: Duration = Duration::from_secs(60);
pub(crate) const TOKEN: &str = "token";

pub(crate) struct Proxy {
    pub(crate) number: usize,
    pub(crate) config: Config,
    /// Its `--state`.
    pub(crate) disk: Option<Disk>,
    pub(crate) floor: Cell<Option<Floor>>,
    /// Every position that it has ever reported.
    pub(crate) reported: RefCell<Vec<Position>>,
    /// Whether its next death is that of its machine.
    pub(crate) loses_power: Cell<bool>,
    pub(crate) writer_stalls_until: Cell<Instant>,
    /// Whether the disk failed the last start, which then could not make sure of what it read.
    /// docs/promises.md leaves out a power cut on top of that.
    is_unsure: Cell<bool>,
    process: RefCell<Option<Rc<Process>>>,
}

pub(crate) struct Process {
    pub(crate) logic: SimulatedProxy,
    death: CancellationToken,
}

impl Proxy {
    pub(crate) fn new(number: usize, world: &World, network: &Network) -> Self {
        let origin = world.percent(75).then(|| OriginConfig {
            url: Node::Origin.url().parse().expect("it is a URL"),
            kind: OriginKind::Feed,
            trust: Trust::default(),
            courier: network.courier(Node::Proxy(number)),
            timeout: Duration::from_secs(1),
            concurrency: world.pick(&[1, 64, 64]).try_into().expect("it is not zero"),
            lookups_per_second: world.pick(&[100, 5000]).try_into().expect("it is not zero"),
            warm_up: Duration::from_secs(1),
            cache_lifetime: CACHE_LIFETIME_MAX / world.pick(&[1, 30, 600]),
            cache_bytes: world.pick(&[2000, 16_000]),
        });
        let nowhere = (Ipv4Addr::LOCALHOST, 0).into();
        let config = Config {
            listen: nowhere,
            listen_tls: None,
            front: Front {
                trims_punctuation: world.percent(50),
                ..Front::default()
            },
            admin: nowhere,
            certificates: None,
            admin_tls: false,
            workers: NonZeroUsize::new(WORKERS).expect("it is not zero"),
            pin: None,
            hot_links: world.pick(&[0, 2, 64, 64]),
            token: Some(TOKEN.into()),
            // That leaves a table room for about 3 to 8 links.
            memory_max: Some(world.roll(5000..=12_000))
                .filter(|_| origin.is_some() && world.percent(50)),
            origin,
            clicks: None,
            state: None,
            snapshot_bytes_max: u64::MAX,
            release_memory: || {},
        };
        Self {
            number,
            config,
            disk: world
                .percent(85)
                .then(|| Disk::new(world.roll(0..=u64::MAX))),
            floor: Cell::default(),
            reported: RefCell::default(),
            loses_power: Cell::default(),
            writer_stalls_until: Cell::new(Instant::now()),
            is_unsure: Cell::default(),
            process: RefCell::default(),
        }
    }

    pub(crate) fn process(&self) -> Option<Rc<Process>> {
        self.process.borrow().clone()
    }

    pub(crate) fn kill(&self) {
        if let Some(process) = self.process.take() {
            process.death.cancel();
        }
    }

    pub(crate) async fn keep_running(&self, fleet: &Fleet) {
        let world = &fleet.world;
        loop {
            let refusal = self.live(world).await.err();
            match (&self.disk, refusal) {
                // Without `--state`, the promise ends with the process.
                (None, _) => self.floor.set(None),
                (Some(_), Some(Damage::Io(_))) if self.floor.get().is_none() => {}
                (_, Some(damage)) => {
                    world.uphold(Err(format!("proxy {} cannot start: {damage}", self.number)))
                }
                (_, None) => {}
            }
            let loses_power = self.loses_power.take() && !self.is_unsure.get();
            world.note(format_args!(
                "proxy {} is dead; power cut: {loses_power}",
                self.number
            ));
            if let Some(mut platter) = self.disk.as_ref().map(Disk::platter) {
                platter.is_abandoned = false;
                if loses_power {
                    platter.cut_power();
                }
            }
            world.dawdle(world.pick(&[1, 20, 500])).await;
        }
    }

    /// Answers a request to the admin API. Whatever position the answer names is acknowledged.
    pub(crate) async fn serve(
        &self,
        fleet: &Rc<Fleet>,
        message: &Message,
    ) -> Option<Response<Bytes>> {
        let (world, process) = (&fleet.world, self.process()?);
        let request = Request::builder()
            .method(&message.method)
            .uri(message.url.as_str())
            .header(header::AUTHORIZATION, format!("Bearer {TOKEN}"))
            .body(in_pieces(world, message.body.clone()));
        let answering = process
            .logic
            .admin
            .clone()
            .oneshot(request.expect("it is a request"));
        let Ok(response) = process.unless_killed(answering).await?;
        let (head, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.expect("it is in memory");
        if !head.status.is_success() {
            let problem: serde_json::Value = serde_json::from_slice(&body).expect("it is JSON");
            world.count(&format!(
                "refusal: {}",
                problem["reason"].as_str().unwrap_or_default()
            ));
        }
        if let Ok(Standing(position)) = serde_json::from_slice(&body) {
            let verdict = self.acknowledge(fleet, position);
            world.uphold(verdict.map_err(|breach| format!("proxy {} {breach}", self.number)));
        }
        Some(Response::from_parts(head, body))
    }

    fn acknowledge(&self, fleet: &Rc<Fleet>, position: Option<Position>) -> Result<(), String> {
        let old = self.floor.get();
        let Some(position) = position else {
            return old.map_or(Ok(()), |_| Err("has lost its position".into()));
        };
        let floor = Floor::after(old, &position, &fleet.origin.history.borrow())?;
        self.floor.set(Some(floor));
        if old.is_none_or(|old| old.head != floor.head) {
            let (number, version) = (self.number, floor.head.version);
            fleet.world.note(format_args!(
                "proxy {number} acknowledges version {version}, {position}"
            ));
            fleet.world.count("acknowledgement");
            self.reported.borrow_mut().push(position);
            visitors::swarm(fleet, number);
        }
        Ok(())
    }

    async fn live(&self, world: &Rc<World>) -> Result<(), Damage> {
        let state = self.disk.clone().map(|disk| SimulatedState {
            directory: Box::new(disk),
            log_bytes_min: world.pick(&[1, 1000, 1 << 20]),
        });
        let has_fuse = || self.disk.iter().any(|disk| disk.platter().fuse.is_some());
        let (clock, had_fuse) = (world.clone(), has_fuse());
        let (logic, writer, misses) =
            SimulatedProxy::start(&self.config, state, Rc::new(move || clock.wall_clock()))?;
        if self.has_died_writing() {
            return Ok(());
        }
        self.is_unsure.set(had_fuse && !has_fuse());
        world.count(
            self.floor
                .get()
                .map_or("start: empty", |_| "start: from --state"),
        );
        let death = CancellationToken::new();
        let process = Rc::new(Process { logic, death });
        self.process.replace(Some(process.clone()));
        let threads = futures_util::future::join(self.write(world, writer), misses.run());
        process.unless_killed(threads).await;
        Ok(())
    }

    /// The writer thread. It dies within a job if the disk says so, before anyone sees what the job did.
    async fn write(&self, world: &World, mut writer: SimulatedWriter) {
        loop {
            let stall = async || sleep_until(self.writer_stalls_until.get()).await;
            writer.work(stall).await;
            if !self.has_died_writing() {
                world.dawdle(1).await;
                writer.tidy();
            }
            if self.has_died_writing() {
                return self.kill();
            }
        }
    }

    fn has_died_writing(&self) -> bool {
        (self.disk.as_ref()).is_some_and(|disk| disk.platter().is_abandoned)
    }
}

impl Process {
    pub(crate) async fn unless_killed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.death.cancelled() => None,
            result = work => Some(result),
        }
    }
}
