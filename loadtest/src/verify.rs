//! Asks a server for each link of a file once, and lists the answers that differ from the file.

use std::time::Duration;

use serde::Serialize;

use crate::check::Checker;
use crate::client::{Caller, Clock, Failure, Nanos, Pool, Reactor, Response, Shape, nanos};
use crate::keys::Key;
use crate::run::allow_open_files;
use crate::{Difference, Error, Links, Server};

/// After this many requests in a row without an answer, the server counts as gone.
const SILENCES_MAX: u32 = 200;

#[derive(Debug, Serialize)]
pub struct Verification {
    pub links: u32,
    /// Fewer than asked for if the server stopped answering.
    pub checked: u32,
    /// In the order of the file.
    pub differences: Vec<Difference>,
}

struct Asked {
    link: u32,
    sent: Nanos,
}

struct Verifier<'a> {
    checker: Checker<'a>,
    clock: Clock,
    differences: Vec<(u32, Difference)>,
    checked: u32,
    silences: u32,
}

/// Checks every `stride`th link. `progress` gets the count so far.
pub fn verify(
    server: &Server,
    links: &Links,
    stride: usize,
    connections: usize,
    timeout: Duration,
    mut progress: impl FnMut(u32),
) -> Result<Verification, Error> {
    if links.count() == 0 {
        return Err(Error::NoLinks);
    }
    allow_open_files(connections, 1)?;
    let (mut reactor, clock) = (Reactor::new()?, Clock::start());
    let shape = Shape {
        connections,
        depth: 1,
        single_use: false,
        timeout: nanos(timeout),
        first_token: 0,
    };
    let mut pool = Pool::new(server, shape, &reactor, clock)?;
    let mut verifier = Verifier {
        checker: Checker::new(links, server),
        clock,
        differences: Vec::new(),
        checked: 0,
        silences: 0,
    };
    let mut waiting = (0..links.count()).step_by(stride);
    loop {
        while pool.has_room()
            && verifier.silences < SILENCES_MAX
            && let Some(link) = waiting.next()
        {
            let sent = clock.now();
            pool.submit(Asked { link, sent }, sent, &mut verifier);
        }
        if pool.in_flight() == 0 {
            break;
        }
        pool.turn(&mut reactor, &mut verifier)?;
        progress(verifier.checked);
    }
    verifier.differences.sort_by_key(|(link, _)| *link);
    Ok(Verification {
        links: links.count(),
        checked: verifier.checked,
        differences: verifier.differences.into_iter().map(|(_, it)| it).collect(),
    })
}

impl Caller<Asked> for Verifier<'_> {
    fn write_request(&mut self, asked: &Asked, out: &mut Vec<u8>) {
        self.checker
            .write_request(Key::Link(asked.link), false, out);
    }

    fn finish(&mut self, asked: Asked, outcome: Result<&Response<'_>, &Failure>, now: Nanos) {
        let key = Key::Link(asked.link);
        let (sent, now) = (self.clock.timestamp(asked.sent), self.clock.timestamp(now));
        self.checked += 1;
        self.silences = if outcome.is_ok() {
            0
        } else {
            self.silences + 1
        };
        if !outcome.is_ok_and(|response| self.checker.is_right(key, response, sent, now)) {
            self.differences
                .push((asked.link, self.checker.difference(key, outcome, now)));
        }
    }
}
