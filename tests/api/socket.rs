//! HTTP on a bare socket, for what a client library won't do: stop halfway, or hang up.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{Agent, Value};

pub struct Socket(TcpStream);

impl Socket {
    /// Sends the head of a POST. `framing` is the headers that say how the body comes.
    pub async fn post(caller: &Agent, path: &str, framing: &str) -> Self {
        let host = caller.url.trim_start_matches("http://");
        let mut socket = Self(TcpStream::connect(host).await.unwrap());
        let credential = format!("Authorization: Bearer {}", caller.secret);
        socket.write(format!("POST {path} HTTP/1.1\r\nHost: {host}\r\n{credential}\r\n{framing}\r\n\r\n")).await;
        socket
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    /// The status line and the JSON of the first reply.
    pub async fn reply(mut self) -> (String, Value) {
        let mut received = Vec::new();
        loop {
            assert_ne!(self.0.read_buf(&mut received).await.unwrap(), 0, "the server closed without a whole reply");
            if let Some((head, body)) = String::from_utf8_lossy(&received).split_once("\r\n\r\n")
                && let Ok(body) = serde_json::from_str(body)
            {
                return (head.lines().next().unwrap().to_owned(), body);
            }
        }
    }

    /// Closes this end, and waits until the server has noticed and closed its own. Returns what it sent before that.
    pub async fn hang_up(mut self) -> String {
        self.0.shutdown().await.unwrap();
        let mut received = String::new();
        self.0.read_to_string(&mut received).await.unwrap();
        received
    }
}
