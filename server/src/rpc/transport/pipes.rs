//! Blocking pipes, such as standard input and output.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::lines::Lines;
use crate::rpc::connection::Connection;
use crate::rpc::outbox::{Outbox, Pipe};
use crate::rpc::{Principal, Server};

impl Server {
    /// Serves one caller, a message a line, until `input` ends or the server stops.
    ///
    /// A read cannot be interrupted, so after a stop a blocking task may still be waiting on
    /// `input`: end the runtime with `shutdown_background`.
    pub async fn serve_pipes(
        &self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
        principal: Principal,
    ) {
        let pipe = Pipe::new(output);
        let (outbox, queue) = Outbox::new(Some(pipe.clone()));
        let connection = Connection::new(self, principal, outbox);
        let writer = tokio::task::spawn_blocking(move || pipe.drain(queue));
        let (_ends, ended) = oneshot::channel();
        let input = BufReader::with_capacity(64 << 10, Box::new(input) as Box<dyn Read + Send>);
        Reader { connection: connection.clone(), input, lines: Lines::default(), _ends }.start();
        let reading = async { ended.await.is_err() };
        super::drive(&connection, reading, async { drop(writer.await) }).await;
    }
}

struct Reader {
    connection: Arc<Connection>,
    input: BufReader<Box<dyn Read + Send>>,
    lines: Lines,
    /// Dropped at the end of input.
    _ends: oneshot::Sender<()>,
}

impl Reader {
    fn start(self) {
        self.connection.runtime.clone().spawn_blocking(move || self.read());
    }

    /// The thread that reads a lone request also runs it, and leaves the reading to another. So the
    /// caller, who is waiting, never waits for a thread to wake.
    fn read(mut self) {
        let connection = self.connection.clone();
        loop {
            let (used, message) = match self.input.fill_buf() {
                Ok(input) => self.lines.feed(input),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return tracing::warn!(%error, "cannot read requests"),
            };
            self.input.consume(used);
            let mut lanes = message.map_or_else(Vec::new, |(message, bytes)| {
                connection.runtime.block_on(connection.admit(message, bytes))
            });
            let own = lanes.pop_if(|_| used > 0 && self.input.buffer().is_empty());
            lanes.into_iter().for_each(|lane| connection.start(lane));
            if let Some(lane) = own {
                self.start();
                return connection.work(&lane);
            }
            if used == 0 {
                return;
            }
        }
    }
}
