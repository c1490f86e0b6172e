//! Finds the visitor behind a balancer. Only the listed networks are believed.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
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

/// A network in CIDR notation, or one address.
#[derive(Debug, Clone, Copy)]
pub struct Network(IpNet);

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Preamble {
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
        covers(&self.proxy_protocol, address)
    }

    pub(crate) fn is_trusted(&self, address: IpAddr) -> bool {
        covers(&self.trusted, address)
    }

    /// The nearest hop that is not trusted. What stands to its left, a visitor may have written.
    pub(crate) fn client(&self, peer: IpAddr, head: &[u8]) -> IpAddr {
        let mut hops = field_values(head, "x-forwarded-for")
            .flat_map(|list| list.split(|&byte| byte == b','))
            .map(<[u8]>::trim_ascii)
            .filter(|hop| !hop.is_empty())
            .rev();
        let mut client = peer;
        while self.is_trusted(client)
            && let Some(hop) = hops.next().and_then(address_of)
        {
            client = hop;
        }
        client
    }
}

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let network = (text.parse::<IpNet>())
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
            .map_err(|_| "expected an address or a network, such as 10.0.0.0/8 or fd00::/8")?;
        // Peers' IPv4-mapped addresses are compared as IPv4.
        Ok(Self(match (network, network.addr().to_canonical()) {
            (IpNet::V6(_), IpAddr::V4(v4)) if network.prefix_len() >= 96 => {
                Ipv4Net::new_assert(v4, network.prefix_len() - 96).into()
            }
            _ => network,
        }))
    }
}

/// Reads the PROXY header, of either version, at the start of `input`.
pub(crate) fn read_preamble(input: &[u8]) -> Preamble {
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

#[inline]
fn covers(networks: &[Network], address: IpAddr) -> bool {
    networks.iter().any(|network| network.0.contains(&address))
}

/// Some balancers add the port.
fn address_of(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?;
    let address = (hop.parse::<IpAddr>()).or_else(|_| hop.parse().map(|at: SocketAddr| at.ip()));
    Some(address.ok()?.to_canonical())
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
