//! Whose word on a client's address is believed.

use std::net::IpAddr;

use anyhow::Context;
use axum::http::HeaderMap;
use ipnet::IpNet;

/// An address, or a range such as `10.0.0.0/8`.
pub fn network(text: &str) -> anyhow::Result<IpNet> {
    let text = text.trim();
    let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    parsed.ok().context("it must be addresses or ranges with commas between them, such as 127.0.0.1,10.0.0.0/8")
}

/// Each proxy adds its peer at the end of `X-Forwarded-For`. Whatever stands before the last stranger is its own claim.
pub fn client(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().rev().map(|line| line.to_str().unwrap_or_default());
    let mut forwarded = lines.flat_map(|line| line.rsplit(',')).map_while(|hop| hop.trim().parse::<IpAddr>().ok());
    let mut client = peer.to_canonical();
    while trusted.iter().any(|network| network.contains(&client))
        && let Some(earlier) = forwarded.next()
    {
        client = earlier.to_canonical();
    }
    client
}
