//! A non-blocking HTTP/1.1 client: pools of connections that one thread drives from one reactor.

mod pool;
mod reactor;
mod response;
mod server;
mod socket;

pub(crate) use pool::{Caller, Failure, Pool, Shape};
pub(crate) use reactor::{Clock, Nanos, Reactor, nanos};
pub(crate) use response::Response;
pub use server::Server;

/// What a browser sends after `Host`, in size and in kind. The agent says "bot", so that a
/// shortener does not count the test as visitors.
const BROWSER_FIELDS: &str = concat!(
    "\r\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64; compatible; carom-loadtest-bot/",
    env!("CARGO_PKG_VERSION"),
    ") AppleWebKit/537.36 (KHTML, like Gecko)\r\n",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\r\n",
    "Accept-Language: en-US,en;q=0.9\r\n",
    "Accept-Encoding: gzip, deflate, br, zstd\r\n",
    "Upgrade-Insecure-Requests: 1\r\n",
    "Sec-Fetch-Dest: document\r\n",
    "Sec-Fetch-Mode: navigate\r\n",
    "Sec-Fetch-Site: cross-site\r\n",
);

pub(crate) fn write_click(
    server: &Server,
    authority: &[u8],
    target: &[u8],
    close: bool,
    out: &mut Vec<u8>,
) {
    let end: &[u8] = if close {
        b"Connection: close\r\n\r\n"
    } else {
        b"\r\n"
    };
    for part in [
        b"GET ",
        target,
        b" HTTP/1.1\r\nHost: ",
        authority,
        BROWSER_FIELDS.as_bytes(),
        server.fields.as_bytes(),
        end,
    ] {
        out.extend_from_slice(part);
    }
}
