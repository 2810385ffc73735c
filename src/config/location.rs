//! Where the gate listens, and where people reach it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use super::Settings;

impl Settings {
    pub fn address(&self) -> Option<SocketAddr> {
        // Prefer IPv4: `localhost` may resolve to both families, and most clients of a sidecar
        // connect to 127.0.0.1.
        self.listen
            .to_socket_addrs()
            .ok()?
            .min_by_key(SocketAddr::is_ipv6)
    }

    /// Where a client on this machine finds the server.
    pub fn local_address(&self) -> Option<SocketAddr> {
        let mut address = self.address()?;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        Some(address)
    }

    pub fn inbox_url(&self) -> String {
        self.base_url() + "/ui"
    }

    /// Where people reach the gate, without a final slash.
    pub fn base_url(&self) -> String {
        let local = || Some(format!("http://{}", self.local_address()?));
        let base = self.public_url().map(String::from).or_else(local);
        base.unwrap_or_default().trim_end_matches('/').to_owned()
    }

    pub fn public_url(&self) -> Option<url::Url> {
        let url = url::Url::parse(self.public_url.as_ref()?).ok()?;
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    /// The path under which a proxy serves the gate, without a closing slash.
    pub fn public_path(&self) -> String {
        let path = |url: url::Url| url.path().trim_end_matches('/').to_owned();
        self.public_url().map(path).unwrap_or_default()
    }
}
