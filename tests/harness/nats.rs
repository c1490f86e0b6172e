//! A real `nats-server` with JetStream. It keeps its address and its streams across `restart`.

use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::process::Command;

use super::{Client, Folder, Process, Value, free_address};

pub(crate) struct Nats {
    process: Process,
    pub(crate) address: SocketAddr,
    monitor: Client,
    store: Folder,
}

impl Nats {
    pub(crate) fn start() -> Self {
        Self::start_with(&[])
    }

    pub(crate) fn start_with(args: &[&str]) -> Self {
        let (address, monitor, store) = (free_address(), free_address(), Folder::new());
        let mut command = Command::new("nats-server");
        command
            .args(["--jetstream", "--store_dir", &store.path("")])
            .args(["--addr", &address.ip().to_string()])
            .args(["--port", &address.port().to_string()])
            .args(["--http_port", &monitor.port().to_string()])
            .args(args);
        let process = Process::spawn(command);
        process.wait_for_log("Server is ready");
        Self {
            process,
            address,
            monitor: Client::new(monitor),
            store,
        }
    }

    pub(crate) fn restart(&mut self) {
        self.process.restart();
        self.wait_for_log("Server is ready");
    }

    pub(crate) fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    /// The `config` and `state` of the one stream, or null while there is none.
    pub(crate) fn stream(&self) -> Value {
        let report = self.monitor.get("/jsz?streams=true&config=true").json();
        report["account_details"][0]["stream_detail"][0].clone()
    }
}

impl Deref for Nats {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Nats {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}
