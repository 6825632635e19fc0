//! HTTP clients, and the guard that keeps a host chosen by data away from private addresses.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// Made when first needed: loading the system's certificates takes longer than most runs.
#[derive(Default)]
pub(crate) struct Clients([[OnceLock<Result<Client, String>>; 2]; 2]);

impl Clients {
    pub(super) fn get(&self, is_guarded: bool, is_secure: bool) -> Result<&Client, String> {
        let client = self.0[usize::from(is_guarded)][usize::from(is_secure)].get_or_init(|| {
            let mut builder = Client::builder()
                .user_agent(concat!("Tadka/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(15))
                // Under the five seconds after which many servers close an idle connection: a write sent into
                // a closing one would be uncertain.
                .pool_idle_timeout(Duration::from_secs(4));
            if !is_secure {
                builder = builder.tls_certs_only([]);
            }
            if is_guarded {
                // A proxy would resolve the name itself, out of the guard's sight.
                builder = builder.no_proxy().dns_resolver(PublicOnly);
            }
            builder.build().map_err(|error| format!("could not be set up: {}", root_cause(&error)))
        });
        client.as_ref().map_err(Clone::clone)
    }
}

pub(super) const PRIVATE_HOST: &str = "is refused: its host comes from data and is a loopback, private or link-local address; set `allow_private = true` if that is meant";

/// The connection is made to the very addresses that were checked.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if addresses.iter().any(|address| is_private(address.ip())) {
                return Err(PRIVATE_HOST.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

pub(super) fn is_private(address: IpAddr) -> bool {
    let address = match address.to_canonical() {
        IpAddr::V4(address) => address,
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                Ipv4Addr::from(u32::from(high) << 16 | u32::from(low))
            }
            [first, ..] => return !(0x2000..0x4000).contains(&first),
        },
    };
    // Besides the named ranges: "this network", carrier-grade NAT, protocol use, benchmarking, multicast and reserved.
    let is_special =
        matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
    is_special || address.is_loopback() || address.is_private() || address.is_link_local()
}

pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
