//! A Unix socket that only its owner can use.

use std::path::Path;
use std::time::Duration;

use hookwell::journal::platform::serving::{LocalListener, LocalStream};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::ListenError;
use super::lines::Lines;
use crate::rpc::connection::Connection;
use crate::rpc::outbox::{Outbox, Outgoing, as_lines};
use crate::rpc::{Principal, Server};

/// A listening Unix socket. Dropping it removes its file.
#[derive(Debug)]
pub struct Socket(LocalListener);

impl Socket {
    /// Listens at `path`, on a tokio runtime. It replaces a socket that a dead server left there,
    /// and nothing else. On Windows it fails.
    pub fn bind(path: &Path) -> Result<Self, ListenError> {
        let failed = |source| ListenError::Bind { address: path.display().to_string(), source };
        LocalListener::bind(path).map(Self).map_err(failed)
    }
}

impl Server {
    /// Serves each caller of `socket` as `principal`, a message a line, until the server stops.
    pub async fn serve_socket(&self, socket: Socket, principal: Principal) {
        loop {
            let accepted = tokio::select! {
                accepted = socket.0.accept() => accepted,
                () = self.stopping() => return,
            };
            match accepted {
                Ok(Some(stream)) => {
                    tokio::spawn(serve(self.clone(), stream, principal.clone()));
                }
                Ok(None) => tracing::warn!("refused a connection from another account"),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

async fn serve(server: Server, stream: LocalStream, principal: Principal) {
    let (input, mut output) = tokio::io::split(stream);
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
