//! Serves an axum router, plain or over TLS, within deadlines and a cap on connections.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use crate::{Certificates, Peer};

/// For the handshake and the head of the first request together.
const OPENING_DEADLINE: Duration = Duration::from_secs(10);
/// From one answer to the end of the next head. Balancers keep an idle connection for 60 s.
pub(crate) const IDLE_DEADLINE: Duration = Duration::from_secs(75);
/// For a client to take any of what is written to it.
const STALL_DEADLINE: Duration = Duration::from_secs(60);
/// At a stop, a new connection gets this long to show the request that it was opened for.
const STOP_GRACE: Duration = Duration::from_millis(500);
const HEAD_BYTES_MAX: usize = 256 << 10;
/// Out of file descriptors, `accept` fails at once and would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    connections_max: usize,
}

impl Server {
    /// A connection past `connections_max` is closed at once. It must be called inside a runtime.
    pub fn new(
        listener: std::net::TcpListener,
        certificates: Option<&Certificates>,
        connections_max: usize,
    ) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener: TcpListener::from_std(listener)?,
            tls: certificates.map(|it| it.server_config().into()),
            connections_max,
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop`, and returns once the requests under way are answered. Dropping the future
    /// ends them. The listener is closed and never shut down, so another process's copy goes on.
    pub async fn serve(self, router: Router, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop);
        let stopping = watch::Sender::new(false);
        let mut connections = JoinSet::new();
        loop {
            let accepted = tokio::select! {
                biased;
                () = &mut stop => break,
                Some(_) = connections.join_next() => continue,
                accepted = self.listener.accept() => accepted,
            };
            match accepted {
                Ok((socket, peer)) if connections.len() < self.connections_max => {
                    let (tls, stopping) = (self.tls.clone(), stopping.subscribe());
                    connections.spawn(attend(
                        socket,
                        Peer(peer.ip().to_canonical()),
                        tls,
                        router.clone(),
                        stopping,
                    ));
                }
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
        drop(self.listener);
        stopping.send_replace(true);
        while connections.join_next().await.is_some() {}
    }
}

async fn attend(
    socket: TcpStream,
    peer: Peer,
    tls: Option<TlsAcceptor>,
    router: Router,
    stopping: watch::Receiver<bool>,
) {
    // A socket that refuses the option is already closed.
    _ = socket.set_nodelay(true);
    _ = SockRef::from(&socket).set_tcp_user_timeout(Some(STALL_DEADLINE));
    let opening_ends = async {
        _ = tokio::time::timeout(OPENING_DEADLINE, async {
            stopped(&stopping).await;
            sleep(STOP_GRACE).await;
        })
        .await;
    };
    let mut opening_ends = pin!(opening_ends);
    match tls {
        None => converse(socket, peer, router, opening_ends, &stopping).await,
        Some(tls) => {
            let secured = tokio::select! {
                secured = tls.accept(socket) => secured,
                () = &mut opening_ends => return,
            };
            if let Ok(stream) = secured {
                converse(stream, peer, router, opening_ends, &stopping).await;
            }
        }
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: Peer,
    router: Router,
    opening_ends: impl Future<Output = ()>,
    stopping: &watch::Receiver<bool>,
) {
    let (routes, asked) = (TowerToHyperService::new(router), Notify::new());
    let service = service_fn(|mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer);
        asked.notify_one();
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_DEADLINE)
        .max_buf_size(HEAD_BYTES_MAX)
        .max_header_size(HEAD_BYTES_MAX)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = asked.notified() => {}
        () = opening_ends => return,
    }
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = stopped(stopping) => {}
    }
    connection.as_mut().graceful_shutdown();
    _ = connection.await;
}

async fn stopped(stopping: &watch::Receiver<bool>) {
    _ = stopping.clone().wait_for(|stopping| *stopping).await;
}
