//! One keep-alive connection, with no pool, proxy or redirects in the way.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use http_body_util::{BodyExt, Full};
use hyper::{
    HeaderMap, Request, Response,
    body::Bytes,
    client::conn::http1::{SendRequest, handshake},
    header::{HOST, HeaderValue},
};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, time::timeout};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    headers: HeaderMap,
}

impl Connection {
    /// Every request carries `headers`, such as a bearer token or a cookie.
    pub async fn open(address: SocketAddr, mut headers: HeaderMap) -> Result<Self> {
        let stream = TcpStream::connect(address).await.context("can't connect to the server")?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        headers.insert(HOST, HeaderValue::try_from(address.to_string())?);
        Ok(Self { sender, headers })
    }

    /// Returns once the whole response has arrived.
    pub async fn send(&mut self, method: &str, path: &str, body: Vec<u8>) -> Result<Response<Bytes>> {
        let mut request = Request::builder().method(method).uri(path).body(Full::from(body))?;
        request.headers_mut().clone_from(&self.headers);
        let exchange = async {
            self.sender.ready().await?;
            let (head, body) = self.sender.send_request(request).await?.into_parts();
            Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
        };
        timeout(PATIENCE, exchange).await.with_context(|| format!("no answer to {method} {path} in {PATIENCE:?}"))?
    }
}
