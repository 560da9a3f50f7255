use std::{net::SocketAddr, time::Duration};

use anyhow::Context;
use graphban_api::Build;
use graphban_kernel::Kernel;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tower_http::catch_panic::CatchPanicLayer;

use crate::{
    config::Config,
    connections,
    instance::{Instance, Purpose},
};

const BUILD: Build = Build { version: env!("CARGO_PKG_VERSION"), commit: env!("GRAPHBAN_COMMIT") };
/// How long calls in flight get to finish after a stop signal.
const DRAIN: Duration = Duration::from_secs(20);

pub async fn serve(config: &Config) -> anyhow::Result<()> {
    // First, so that a taken port is reported before anything is downloaded.
    let listener = (TcpListener::bind(config.listen).await)
        .with_context(|| format!("can't listen on {}; set GRAPHBAN_LISTEN to another address", config.listen))?;
    let address = listener.local_addr()?;
    let instance = Instance::open(config, config.settings(address)?, Purpose::Serve).await?;
    let served = serve_until_stopped(config, &instance.kernel, listener, address).await;
    served.and(instance.close().await)
}

async fn serve_until_stopped(
    config: &Config,
    kernel: &Kernel,
    listener: TcpListener,
    address: SocketAddr,
) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let first_link = graphban_accounts::first_account_link(kernel).await.map_err(|error| error.report("start"))?;
    println!("Graphban {} is listening on http://{address}", BUILD.version);
    match first_link {
        Some(link) => println!("Open this link to make the first account. It works once.\n\n    {link}\n"),
        None => println!("Open {}", kernel.settings().public_url),
    }

    let background = tokio::spawn({
        let kernel = kernel.clone();
        async move { kernel.run_background().await }
    });
    let router = graphban_api::router(kernel.clone(), BUILD).merge(graphban_web::router(kernel.clone()));
    let router = router.layer(CatchPanicLayer::new());
    let server = connections::serve(listener, router, config.trusted_proxies.as_slice().into(), kernel.stopping());
    let stop = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        kernel.stopping().cancel();
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        () = server => {}
        () = stop => tracing::warn!("stopping with calls still in flight"),
    }
    Ok(background.await?)
}
