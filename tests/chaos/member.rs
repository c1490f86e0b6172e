//! One server of the fleet, across kills and upgrades.

use std::fs;
use std::ops::DerefMut;
use std::sync::Mutex;

use crate::harness::{Client, Process, Signal, Successor, eventually, eventually_some};
use crate::history::{Time, Usage};

pub(crate) struct Member {
    name: String,
    /// Where it answers `/ready`.
    probe: Option<Client>,
    life: Mutex<Life>,
}

struct Life {
    first: Box<dyn DerefMut<Target = Process> + Send>,
    /// Those that took over from `first`, in order.
    successors: Vec<Successor>,
}

impl Member {
    pub(crate) fn new(
        name: String,
        server: impl DerefMut<Target = Process> + Send + 'static,
        probe: Option<Client>,
    ) -> Self {
        let life = Mutex::new(Life {
            first: Box::new(server),
            successors: Vec::new(),
        });
        Self { name, probe, life }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.life.lock().unwrap().pid()
    }

    pub(crate) fn assert_running(&self) {
        let is_running = self.life.lock().unwrap().is_running();
        assert!(is_running, "{} ended by itself", self.name);
    }

    pub(crate) fn signal(&self, signal: Signal) {
        self.life.lock().unwrap().signal(signal);
    }

    pub(crate) fn kill(&self) {
        self.assert_running();
        self.signal(Signal::SIGKILL);
        eventually("it dies", || !self.life.lock().unwrap().is_running());
    }

    /// Starts it as often as it takes, like a supervisor: an origin gives up on a Postgres that is away.
    pub(crate) fn revive(&self) {
        eventually(&format!("{} is ready", self.name), || {
            let mut life = self.life.lock().unwrap();
            if !life.is_running() {
                life.successors.clear();
                life.first.restart();
            }
            drop(life);
            self.probe.as_ref().is_none_or(|it| it.is_ok("/ready"))
        });
    }

    /// Returns once the old process has ended. A proxy refuses while its last write is unsaved.
    pub(crate) fn upgrade(&self) {
        let mut life = self.life.lock().unwrap();
        let refusals = |life: &Life| life.first.log().matches("the upgrade failed").count();
        let successor = eventually_some("an upgrade succeeds", || {
            let before = refusals(&life);
            life.signal(Signal::SIGUSR2);
            eventually_some("the upgrade ends", || {
                let successor = Successor::find(&life.first, life.successors.len() + 1);
                (successor.is_some() || refusals(&life) > before).then_some(successor)
            })
        });
        eventually("the old process ends", || !life.is_running());
        life.successors.push(successor);
    }

    /// Memory that no file backs, since the program's own pages come in as they are first used.
    pub(crate) fn usage(&self, at: Time) -> Option<Usage> {
        let life = self.life.try_lock().ok().filter(|life| life.is_running())?;
        let pid = life.pid();
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() as u64;
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let kib = status.split_once("RssAnon:")?.1.split_whitespace().next()?;
        Some(Usage {
            at,
            name: self.name.clone(),
            pid,
            kib: kib.parse().unwrap(),
            descriptors,
        })
    }
}

impl Life {
    fn pid(&self) -> u32 {
        (self.successors.last()).map_or(self.first.pid(), Successor::pid)
    }

    fn is_running(&self) -> bool {
        (self.successors.last()).map_or_else(|| self.first.is_running(), Successor::is_running)
    }

    fn signal(&mut self, signal: Signal) {
        match self.successors.last() {
            Some(successor) => successor.signal(signal),
            None => self.first.signal(signal),
        }
    }
}
