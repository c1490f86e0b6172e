//! Finds the visitor behind a balancer. Only the listed networks are believed.

use std::net::IpAddr;

use carom_net::{Network, client_behind};
use ppp::{PartialResult, v1, v2};

use crate::http::field_values;

/// The longest version 1 header, by the specification.
const V1_MAX: usize = 107;

#[derive(Debug, Clone, Default)]
pub struct Balancers {
    /// Their connections must start with a PROXY header.
    pub proxy_protocol: Vec<Network>,
    /// Their `X-Forwarded-For` is believed.
    pub trusted: Vec<Network>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Preamble {
    Partial,
    Invalid,
    /// Without a `source` the balancer speaks for itself, as in a health check.
    Whole {
        length: usize,
        source: Option<IpAddr>,
    },
}

impl Balancers {
    #[inline]
    pub(crate) fn sends_preamble(&self, address: IpAddr) -> bool {
        Network::any_has(&self.proxy_protocol, address)
    }

    pub(crate) fn is_trusted(&self, address: IpAddr) -> bool {
        Network::any_has(&self.trusted, address)
    }

    pub(crate) fn client(&self, peer: IpAddr, head: &[u8]) -> IpAddr {
        client_behind(&self.trusted, peer, field_values(head, "x-forwarded-for"))
    }
}

/// Reads the PROXY header, of either version, at the start of `input`.
pub fn read_preamble(input: &[u8]) -> Preamble {
    let whole = |length, source: Option<IpAddr>| Preamble::Whole {
        length,
        source: source.map(|source| source.to_canonical()),
    };
    match v2::Header::try_from(input) {
        Ok(header) => {
            let source = match (header.command, header.addresses) {
                (v2::Command::Proxy, v2::Addresses::IPv4(v4)) => Some(v4.source_address.into()),
                (v2::Command::Proxy, v2::Addresses::IPv6(v6)) => Some(v6.source_address.into()),
                _ => None,
            };
            return whole(header.len(), source);
        }
        Err(error) if error.is_incomplete() => return Preamble::Partial,
        Err(_) => {}
    }
    let start = &input[..input.len().min(V1_MAX)];
    let Some(end) = memchr::memchr(b'\n', start) else {
        return match start.len() < V1_MAX && start.starts_with(&b"PROXY "[..start.len().min(6)]) {
            true => Preamble::Partial,
            false => Preamble::Invalid,
        };
    };
    match v1::Header::try_from(&start[..=end]).map(|header| header.addresses) {
        Ok(v1::Addresses::Tcp4(v4)) => whole(end + 1, Some(v4.source_address.into())),
        Ok(v1::Addresses::Tcp6(v6)) => whole(end + 1, Some(v6.source_address.into())),
        Ok(v1::Addresses::Unknown) => whole(end + 1, None),
        Err(_) => Preamble::Invalid,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_cut_at_any_byte_is_partial() {
        let v2 = [
            v2::PROTOCOL_PREFIX,
            &[0x21, 0x11, 0, 12, 192, 0, 2, 1, 10, 0, 0, 1, 0, 9, 0, 80],
        ];
        for header in [
            &b"PROXY TCP4 192.0.2.1 10.0.0.1 9 80\r\n"[..],
            b"PROXY TCP6 ::ffff:192.0.2.1 ::1 9 80\r\n",
            &v2.concat(),
        ] {
            for cut in 0..header.len() {
                assert_eq!(read_preamble(&header[..cut]), Preamble::Partial, "{cut}");
            }
            assert_eq!(
                read_preamble(&[header, b"\x16\xff\r\n"].concat()),
                Preamble::Whole {
                    length: header.len(),
                    source: "192.0.2.1".parse().ok()
                }
            );
        }
    }
}
