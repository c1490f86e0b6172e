//! A DNS server that knows the names that a test gives it.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, Weak};
use std::thread;

use super::{PATIENCE, free_address};

const HEADER: usize = 12;
const A: u8 = 1;
const AAAA: u8 = 28;

pub(crate) struct Dns {
    pub(crate) address: SocketAddr,
    _socket: Arc<UdpSocket>,
}

impl Dns {
    /// A name that starts with `silent` gets no answer, and any other unknown one does not exist.
    pub(crate) fn start(records: &[(&str, &str)]) -> Self {
        let socket = Arc::new(UdpSocket::bind(free_address()).unwrap());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let records: Vec<_> = (records.iter())
            .map(|&(name, address)| (name.to_owned(), address.parse().unwrap()))
            .collect();
        let shared = Arc::downgrade(&socket);
        thread::spawn(move || serve(&shared, &records));
        Self {
            address: socket.local_addr().unwrap(),
            _socket: socket,
        }
    }
}

fn serve(socket: &Weak<UdpSocket>, records: &[(String, IpAddr)]) {
    let mut query = [0; 512];
    while let Some(socket) = socket.upgrade() {
        if let Ok((_, asker)) = socket.recv_from(&mut query)
            && let Some(answer) = answer(&query, records)
        {
            _ = socket.send_to(&answer, asker);
        }
    }
}

fn answer(query: &[u8], records: &[(String, IpAddr)]) -> Option<Vec<u8>> {
    let (mut at, mut labels) = (HEADER, Vec::new());
    while let length @ 1.. = usize::from(query[at]) {
        labels.push(String::from_utf8_lossy(&query[at + 1..][..length]).to_lowercase());
        at += 1 + length;
    }
    let (name, kind) = (labels.join("."), query[at + 2]);
    let known: Vec<_> = records.iter().filter(|record| record.0 == name).collect();
    let found: Vec<Vec<u8>> = (known.iter())
        .filter_map(|(_, address)| match (address, kind) {
            (IpAddr::V4(address), A) => Some(address.octets().into()),
            (IpAddr::V6(address), AAAA) => Some(address.octets().into()),
            _ => None,
        })
        .collect();
    let code = if known.is_empty() { 3 } else { 0 };
    let mut answer = vec![
        query[0],
        query[1],
        0x81,
        0x80 | code,
        0,
        1,
        0,
        found.len() as u8,
        0,
        0,
        0,
        0,
    ];
    answer.extend(&query[HEADER..at + 5]);
    for address in found {
        answer.extend([
            0xc0,
            HEADER as u8,
            0,
            kind,
            0,
            1,
            0,
            0,
            0,
            60,
            0,
            address.len() as u8,
        ]);
        answer.extend(address);
    }
    (!name.starts_with("silent")).then_some(answer)
}
