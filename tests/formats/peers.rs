//! Real nginx and HAProxy, each serving one map.

use std::env;
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use crate::harness::*;

/// Where a configuration expects its map.
const MAP_PATHS: [&str; 2] = ["/etc/nginx/links.map", "/etc/haproxy/links.map"];

pub(super) struct Peer {
    address: SocketAddr,
    _process: Process,
    _folder: Folder,
}

impl Peer {
    pub(super) fn nginx(map: &str, http: &str, server: &str) -> Self {
        let config = include_str!("nginx.conf")
            .replace("@HTTP@", http)
            .replace("@SERVER@", server);
        Self::start("nginx", &["-e", "stderr", "-c"], &config, map)
    }

    pub(super) fn haproxy(map: &str, rules: &str) -> Self {
        let config = include_str!("haproxy.cfg").replace("@RULES@", rules);
        Self::start("haproxy", &["-db", "-f"], &config, map)
    }

    pub(super) fn connect(&self) -> Connection {
        Connection::open(self.address)
    }

    fn start(name: &str, flags: &[&str], config: &str, map: &str) -> Self {
        let (folder, address) = (Folder::new(), free_address());
        let map = folder.write("links.map", map);
        let config = (MAP_PATHS.iter())
            .fold(config.to_owned(), |config, path| config.replace(path, &map))
            .replace("@FOLDER@", &folder.path(""))
            .replace("@ADDRESS@", &address.to_string());
        let program = env::var_os(format!("{}_BIN", name.to_uppercase()));
        let mut command = Command::new(program.unwrap_or(name.into()));
        command.env("PATH", env::var("PATH").unwrap() + ":/usr/sbin");
        command.args(flags).arg(folder.write("config", config));
        let process = Process::spawn(command);
        eventually("the server listens", || {
            assert!(process.is_running(), "{name} refused its files");
            TcpStream::connect(address).is_ok()
        });
        Self {
            address,
            _process: process,
            _folder: folder,
        }
    }
}
