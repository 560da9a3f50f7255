//! The private Redis.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::programs::Programs;
use crate::slot::{Server, Slot};
use crate::socket::{self, encode};

const SOCKET: &str = "redis.sock";

/// A running Redis that keeps nothing on disk. Dropping it stops the server and blocks until it has exited.
#[derive(Debug)]
pub struct Redis {
    server: Server,
    socket: PathBuf,
}

impl Redis {
    /// Starts an empty Redis with its socket in `data_dir`, and returns once it accepts connections.
    pub async fn start(programs: &Programs, data_dir: &Path) -> Result<Self> {
        let mut redis = Command::new(programs.bin("redis-server"));
        redis.args(["--port", "0", "--unixsocket", SOCKET, "--unixsocketperm", "700", "--save", ""]);
        let data_dir = data_dir.to_owned();
        tokio::task::spawn_blocking(move || {
            let slot = Slot::acquire(&data_dir, "redis")?;
            slot.ensure_private(&slot.dir())?;
            let socket = socket::short_dir(&slot.dir(), SOCKET)?.join(SOCKET);
            let server = slot.serve(redis, |_| UnixStream::connect(&socket).is_ok())?;
            Ok(Self { server, socket })
        })
        .await?
    }

    /// The URL for the `redis` crate. A restart doesn't change it.
    pub fn url(&self) -> String {
        format!("redis+unix://{}", encode(self.socket.as_os_str().as_bytes()).replace("%2F", "/"))
    }

    /// Shuts down. Fails if the server had crashed or did not stop cleanly.
    pub async fn stop(self) -> Result<()> {
        self.server.stop().await
    }
}
