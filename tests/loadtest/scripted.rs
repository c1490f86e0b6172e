//! A server that writes the very bytes that a test gives it, over TCP or TLS.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::harness::listener;

#[derive(Debug, Clone)]
pub(crate) struct Seen {
    pub(crate) path: String,
    pub(crate) head: String,
    /// How many requests came before it: in all, and on its connection.
    pub(crate) number: usize,
    pub(crate) on_connection: usize,
    /// Whether the next request had arrived before this one was answered.
    pub(crate) is_pipelined: bool,
}

pub(crate) enum Reply {
    Keep(String),
    Close(String),
}

pub(crate) struct Scripted {
    pub(crate) url: String,
    /// In PEM; empty without TLS.
    pub(crate) certificate: String,
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    script: Box<dyn Fn(&Seen) -> Reply + Send + Sync>,
    seen: Mutex<Vec<Seen>>,
    stopped: AtomicBool,
}

pub(crate) fn redirect(status: u16, location: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n")
}

/// The answer that 100 numbered links call for.
pub(crate) fn right(seen: &Seen) -> String {
    match seen.path[1..].parse::<u8>() {
        Ok(..100) => redirect(302, &format!("https://example.com{}", seen.path)),
        _ => "HTTP/1.1 404 X\r\nContent-Length: 2\r\n\r\nno".to_owned(),
    }
}

impl Scripted {
    pub(crate) fn right() -> Self {
        Self::start(|seen| Reply::Keep(right(seen)))
    }

    pub(crate) fn start(script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::serve(false, Box::new(script))
    }

    pub(crate) fn start_tls(script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::serve(true, Box::new(script))
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.state.seen.lock().unwrap().clone()
    }

    pub(crate) fn paths(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.path).collect()
    }

    fn serve(is_tls: bool, script: Box<dyn Fn(&Seen) -> Reply + Send + Sync>) -> Self {
        let listener = listener();
        let address = listener.local_addr().unwrap();
        let (certificate, tls) = is_tls.then(|| self_signed(address)).unzip();
        let state = Arc::new(State {
            script,
            seen: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.stopped.load(Relaxed))
            {
                let (state, tls) = (shared.clone(), tls.clone());
                stream.set_nodelay(true).ok();
                thread::spawn(move || match tls {
                    Some(tls) => state.converse(StreamOwned::new(
                        ServerConnection::new(tls).unwrap(),
                        stream,
                    )),
                    None => state.converse(stream),
                });
            }
        });
        Self {
            url: format!("http{}://{address}", if is_tls { "s" } else { "" }),
            certificate: certificate.unwrap_or_default(),
            address,
            state,
        }
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        self.state.stopped.store(true, Relaxed);
        TcpStream::connect(self.address).ok();
    }
}

impl State {
    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        for on_connection in 0.. {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if stream.read_line(&mut head)? == 0 {
                    return Ok(());
                }
            }
            let mut all = self.seen.lock().unwrap();
            let seen = Seen {
                path: head.split(' ').nth(1).unwrap().to_owned(),
                number: all.len(),
                on_connection,
                is_pipelined: !stream.buffer().is_empty(),
                head,
            };
            all.push(seen.clone());
            drop(all);
            match (self.script)(&seen) {
                Reply::Keep(bytes) => stream.get_mut().write_all(bytes.as_bytes())?,
                Reply::Close(bytes) => return stream.get_mut().write_all(bytes.as_bytes()),
            }
        }
        Ok(())
    }
}

fn self_signed(address: SocketAddr) -> (String, Arc<ServerConfig>) {
    let made = rcgen::generate_simple_self_signed([address.ip().to_string()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(vec![made.cert.der().clone()], key);
    (made.cert.pem(), Arc::new(config.unwrap()))
}
