//! Which IP addresses may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::error::Result;
use crate::tools::built_in::{bad_setting, refused};

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),        // This network
    v4([10, 0, 0, 0], 8),       // Private
    v4([100, 64, 0, 0], 10),    // Carrier-grade NAT
    v4([127, 0, 0, 0], 8),      // Loopback
    v4([168, 63, 129, 16], 32), // Azure's host services
    v4([169, 254, 0, 0], 16),   // Link-local
    v4([172, 16, 0, 0], 12),    // Private
    v4([192, 0, 0, 0], 24),     // Protocol assignments
    v4([192, 0, 2, 0], 24),     // Documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // Private
    v4([198, 18, 0, 0], 15),    // Benchmarking
    v4([198, 51, 100, 0], 24),  // Documentation
    v4([203, 0, 113, 0], 24),   // Documentation
    v4([224, 0, 0, 0], 3),      // Multicast, reserved and broadcast
];

/// All IPv6 addresses outside this are special.
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // Protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // Documentation
    v6(0x2002, 0, 16),     // 6to4
    v6(0x3fff, 0, 20),     // Documentation
];
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        // A network with only IPv6 reaches every IPv4 host so.
        IpAddr::V6(address) if NAT64.contains(&address) => is_public(Ipv4Addr::from(address.to_bits() as u32).into()),
        IpAddr::V6(address) => GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|range| range.contains(&address)),
    }
}

/// The public addresses, and the others that are listed.
#[derive(Clone, Default)]
pub(super) struct Addresses(Vec<IpNet>);

impl Addresses {
    pub fn add(&mut self, range: &str) -> Result<()> {
        let parsed = range.parse().or_else(|_| range.parse::<IpAddr>().map(IpNet::from));
        let wrong = |_| bad_setting(format!("`{range}` is not an IP address or a range such as `10.1.0.0/16`"));
        self.0.push(parsed.map_err(wrong)?);
        Ok(())
    }

    pub fn check(&self, address: IpAddr) -> Result<()> {
        let address = address.to_canonical();
        if is_public(address) || self.0.iter().any(|range| range.contains(&address)) {
            return Ok(());
        }
        Err(refused(format!("{address} is not a public address: add it to the fetch tool's `addresses`")))
    }

    pub async fn look_up(&self, host: &str) -> Result<Vec<SocketAddr>> {
        let found: Vec<_> = tokio::net::lookup_host((host, 0)).await?.collect();
        found.iter().try_for_each(|socket| self.check(socket.ip())).map(|()| found)
    }
}

/// The client dials the very addresses that were checked, so a name cannot change its meaning in between.
impl Resolve for Addresses {
    fn resolve(&self, name: Name) -> Resolving {
        let addresses = self.clone();
        Box::pin(async move { Ok(Box::new(addresses.look_up(name.as_str()).await?.into_iter()) as Addrs) })
    }
}
