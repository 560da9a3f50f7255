//! The stream that tells a page to fetch itself again.

use nix::sys::signal::Signal;
use reqwest::{Method, Response};

use super::reader::Site;
use crate::support::{Database, Server, World, json};

const EVENT: &str = "retry: 2000\ndata: changed\n\n";

/// The stream that the board names, past the event that it opens with.
async fn listen(site: &Site) -> Response {
    let address = &site.project_page("").await.attributes("body", "data-events")[0];
    let mut stream = site.reader.request(Method::GET, address).send().await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap(), EVENT);
    stream
}

#[tokio::test]
async fn the_stream_carries_no_data_and_ends_with_the_session() {
    let site = Site::new().await;
    let mut stream = listen(&site).await;
    site.world.item(json!({ "title": "A secret" })).await;
    assert_eq!(stream.chunk().await.unwrap().unwrap(), EVENT);

    site.reader.submit(site.project_page("").await.form("Sign out")).await;
    site.world.item(json!({})).await;
    // Events from before the sign-out may still be on their way, but not many.
    for _ in 0..3 {
        if stream.chunk().await.unwrap().is_none() {
            return;
        }
    }
    panic!("the stream outlived the session");
}

#[tokio::test]
async fn a_server_that_stops_ends_its_streams_cleanly() {
    let mut server = Server::start(&Database::create().await, &[]).await;
    let site = Site::of(World::on(&server).await).await;
    let stream = listen(&site).await;

    assert!(server.stop(Signal::SIGTERM).await);
    stream.bytes().await.expect("the stream was cut off, not ended");
}
