//! Accepts connections. axum's own loop has no deadline for a client that never finishes its headers.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{Request, body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use ipnet::IpNet;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

use crate::proxies;

/// This is also how long an idle connection is kept, so it is longer than agents and proxies stay quiet.
const HEADER_TIME: Duration = Duration::from_mins(2);

/// Serves until `stopping` is cancelled and every request in flight has been answered.
pub async fn serve(mut listener: TcpListener, router: Router, trusted: Arc<[IpNet]>, stopping: &CancellationToken) {
    let connections = TaskTracker::new();
    while let Some((stream, peer)) = stopping.run_until_cancelled(Listener::accept(&mut listener)).await {
        let _ = stream.set_nodelay(true);
        let (trusted, stopping) = (Arc::clone(&trusted), stopping.child_token());
        let service = router.clone().map_request(move |mut request: Request<Incoming>| {
            let client = proxies::client(peer.ip(), request.headers(), &trusted);
            request.extensions_mut().insert(ConnectInfo(SocketAddr::new(client, peer.port())));
            request
        });
        connections.spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
            let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
            // A broken connection is the client's affair.
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}
