//! A WebSocket, one message a frame.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message as Frame, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::time::{Instant, interval_at, sleep, timeout};

use crate::rpc::connection::Connection;
use crate::rpc::message::{MAX_MESSAGE_BYTES, Message};
use crate::rpc::outbox::{Outbox, Outgoing, Queue};
use crate::rpc::{Principal, Server};

const PING_EVERY: Duration = Duration::from_secs(20);
/// A peer that answers no ping, or takes no data, for this long has vanished.
const PATIENCE: Duration = Duration::from_secs(60);
const CHECK_TOKEN_EVERY: Duration = Duration::from_secs(2);
/// The default of 128 KiB would be most of what an idle connection costs.
const BUFFER_BYTES: usize = 8 << 10;

impl Server {
    /// Serves one WebSocket as `principal`. The caller has already checked who is asking.
    pub(crate) fn upgrade(&self, request: WebSocketUpgrade, principal: Principal) -> Response {
        self.upgrade_until(request, principal, std::future::pending())
    }

    /// Like [`upgrade`](Self::upgrade), and closes the connection when `until` ends.
    pub(crate) fn upgrade_until(
        &self,
        request: WebSocketUpgrade,
        principal: Principal,
        until: impl Future<Output = ()> + Send + 'static,
    ) -> Response {
        let server = self.clone();
        // A frame cannot be skipped as a line can. Up to twice the limit it is read, so that it
        // can be refused and the connection go on.
        let request = request
            .protocols(["hookwell"])
            .max_message_size(2 * MAX_MESSAGE_BYTES)
            .max_frame_size(2 * MAX_MESSAGE_BYTES)
            .read_buffer_size(BUFFER_BYTES)
            .write_buffer_size(BUFFER_BYTES);
        request.on_upgrade(move |socket| async move {
            let (output, input) = socket.split();
            let (outbox, queue) = Outbox::new(None);
            let connection = Connection::new(&server, principal, outbox);
            let reading = async {
                tokio::select! {
                    () = read(&connection, input) => {}
                    () = token_ended(&connection.principal) => {}
                    () = until => {}
                }
                false
            };
            super::drive(&connection, reading, write(output, queue)).await;
        })
    }
}

async fn read(connection: &Arc<Connection>, mut input: SplitStream<WebSocket>) {
    while let Ok(Some(Ok(frame))) = timeout(PATIENCE, input.next()).await {
        let bytes = match frame {
            Frame::Text(_) | Frame::Binary(_) => frame.into_data(),
            Frame::Ping(_) | Frame::Pong(_) => continue,
            Frame::Close(_) => return,
        };
        let lanes = connection.admit(Message::parse(&bytes), bytes.len()).await;
        lanes.into_iter().for_each(|lane| connection.start(lane));
    }
}

async fn token_ended(principal: &Principal) {
    while principal.is_current() {
        sleep(CHECK_TOKEN_EVERY).await;
    }
}

async fn write(mut output: SplitSink<WebSocket, Frame>, mut queue: Queue) {
    let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
    loop {
        let (frames, _permit) = tokio::select! {
            outgoing = queue.recv() => match outgoing {
                Some(Outgoing::Messages(messages, permit)) => {
                    (messages.into_iter().map(Frame::text).collect(), permit)
                }
                Some(Outgoing::End) | None => break,
            },
            _ = pings.tick() => (vec![Frame::Ping(Default::default())], None),
        };
        let mut frames = futures_util::stream::iter(frames.into_iter().map(Ok));
        if !matches!(timeout(PATIENCE, output.send_all(&mut frames)).await, Ok(Ok(()))) {
            return;
        }
    }
    let goodbye = CloseFrame { code: close_code::AWAY, reason: "the server closed it".into() };
    let close = async {
        // This fails if the peer closed first; closing then sends the reply that it is owed.
        let _ = output.send(Frame::Close(Some(goodbye))).await;
        output.close().await
    };
    let _ = timeout(PATIENCE, close).await;
}
