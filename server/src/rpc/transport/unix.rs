//! A Unix socket that only its owner can use.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use super::ListenError;
use super::lines::Lines;
use crate::rpc::connection::Connection;
use crate::rpc::outbox::{Outbox, Outgoing, as_lines};
use crate::rpc::{Principal, Server};

/// A listening Unix socket. Dropping it removes its file.
#[derive(Debug)]
pub struct Socket {
    listener: UnixListener,
    path: PathBuf,
    owner: u32,
}

impl Socket {
    /// Listens at `path`, on a tokio runtime. It replaces a socket that a dead server left there,
    /// and nothing else.
    pub fn bind(path: &Path) -> Result<Self, ListenError> {
        let bind = || {
            if is_stale(path) {
                fs::remove_file(path)?;
            }
            let listener = UnixListener::bind(path)?;
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
            Ok(Self { listener, path: path.to_owned(), owner: fs::metadata(path)?.uid() })
        };
        bind().map_err(|source| ListenError::Bind { address: path.display().to_string(), source })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // If it stays, the next server replaces it.
        let _ = fs::remove_file(&self.path);
    }
}

fn is_stale(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket())
        && std::os::unix::net::UnixStream::connect(path)
            .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

impl Server {
    /// Serves each caller of `socket` as `principal`, a message a line, until the server stops.
    pub async fn serve_socket(&self, socket: Socket, principal: Principal) {
        loop {
            let accepted = tokio::select! {
                accepted = socket.listener.accept() => accepted,
                () = self.stopping() => return,
            };
            match accepted {
                // The file's mode is set a moment after it appears, so the caller is checked too.
                Ok((stream, _)) if stream.peer_cred().is_ok_and(|it| it.uid() == socket.owner) => {
                    tokio::spawn(serve(self.clone(), stream, principal.clone()));
                }
                Ok(_) => tracing::warn!("refused a connection from another account"),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

async fn serve(server: Server, stream: UnixStream, principal: Principal) {
    let (input, mut output) = stream.into_split();
    let (outbox, mut queue) = Outbox::new(None);
    let connection = Connection::new(&server, principal, outbox);
    let reading = async {
        let (mut input, mut lines) = (BufReader::new(input), Lines::default());
        while let Ok(available) = input.fill_buf().await {
            let (used, message) = lines.feed(available);
            input.consume(used);
            if let Some((message, bytes)) = message {
                let lanes = connection.admit(message, bytes).await;
                lanes.into_iter().for_each(|lane| connection.start(lane));
            }
            if used == 0 {
                return true;
            }
        }
        false
    };
    let writing = async move {
        while let Some(Outgoing::Messages(messages, _permit)) = queue.recv().await {
            if output.write_all(as_lines(messages).as_bytes()).await.is_err() {
                return;
            }
        }
    };
    super::drive(&connection, reading, writing).await;
}
