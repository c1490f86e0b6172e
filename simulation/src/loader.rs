//! A real loader, started again whenever it is killed.

use std::time::Duration;

use carom_loader::{Address, Client, Config, Endpoint, Upstream};
use carom_net::Trust;
use tokio::sync::Notify;

use crate::fleet::Fleet;
use crate::network::Node;

pub(crate) struct Loader {
    number: usize,
    killed: Notify,
}

impl Loader {
    pub(crate) fn new(number: usize) -> Self {
        let killed = Notify::new();
        Self { number, killed }
    }

    pub(crate) fn kill(&self) {
        self.killed.notify_waiters();
    }

    pub(crate) async fn keep_running(&self, fleet: &Fleet) {
        let node = Node::Loader(self.number);
        let client = Client::new(None, &Trust::default()).expect("a client can be made");
        let client = client.carried_by(fleet.network.courier(node));
        let endpoint = |node: Node| Endpoint::parse(&node.url()).expect("it is a URL");
        let proxies = (0..fleet.proxies.len()).map(|it| Address::One(endpoint(Node::Proxy(it))));
        let proxies: Vec<_> = proxies.collect();
        loop {
            fleet.world.dawdle(fleet.world.pick(&[0, 100, 1000])).await;
            let config = Config {
                name: node.url(),
                machine: node.url(),
                upstream: Upstream::Origin(endpoint(Node::Origin)),
                fleet: carom_loader::Fleet::new(&client, &proxies),
                poll: Duration::from_secs(5),
                metrics: None,
            };
            tokio::select! {
                biased;
                () = self.killed.notified() => {}
                ended = carom_loader::run(config, &client) => {
                    return fleet.world.uphold(Err(format!("{node:?} has ended: {ended:?}")));
                }
            }
        }
    }
}
