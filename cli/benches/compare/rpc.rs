//! JSON-RPC: what a pipe adds to a dispatch, a stream's fan-out, and many sessions at once.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt, future, stream};
use hookwell::{Event, Host};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use crate::measure::{Times, figure, once, row};
use crate::support::{Home, call};

pub const BENCHES: &[crate::Bench] = &[
    ("rpc-dispatch", dispatch),
    ("rpc-stream", || on_linux(fan_out())),
    ("rpc-sessions", || on_linux(many_sessions())),
];

/// These read the server's memory and processor time from `/proc`.
fn on_linux(bench: impl Future<Output = ()>) {
    if cfg!(target_os = "linux") {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(bench);
    }
}

fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

fn guarded_call() -> Value {
    call("1", "bash", json!({"command": "cargo test --workspace"}))
}

struct Piped(Child, BufReader<ChildStdout>);

impl Piped {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn ask(&mut self, line: &str) -> String {
        self.0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
        let mut reply = String::new();
        self.1.read_line(&mut reply).unwrap();
        reply
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn dispatch() {
    let home = Home::new();
    let session = Host::open(home.path()).unwrap().session("direct").unwrap();
    let mut server = Piped::start(home.command(&["serve", "--stdio"]));
    let mut cat = Piped::start(Command::new("cat"));
    server.ask(&(request("session/open", json!({"sessionId": "s"})) + "\n"));
    let event = guarded_call().to_string();
    let line =
        request("session/dispatch", json!({"sessionId": "s", "event": guarded_call()})) + "\n";

    let mut times = [const { Vec::new() }; 3];
    // In turns, so that a busy machine slows all alike; in runs, so that each has a warm cache.
    for _ in 0..60 {
        let mut run = |side: usize, work: &mut dyn FnMut()| {
            times[side].extend((0..50).map(|_| once(&mut *work)))
        };
        run(0, &mut || assert!(server.ask(&line).contains(r#""decision":"allow""#)));
        run(1, &mut || assert_eq!(cat.ask(&line), line));
        run(2, &mut || drop(session.dispatch(Event::parse(event.as_bytes()).unwrap()).unwrap()));
    }

    let [ours, echo, direct] = times.map(|times| Times::new(times).p50());
    let beside =
        format!("`cat` on the same pipe ({echo:.1?}) + the dispatch in process ({direct:.1?})");
    row("A guarded dispatch over stdio", ours, &beside, echo + direct, "≤ 3×");
}

struct Listener {
    server: Piped,
    url: String,
    token: String,
}

struct Socket(WebSocketStream<TcpStream>);

impl Listener {
    fn start(home: &Home) -> Self {
        let token = home.ok(&["token", "new", "bench"]).trim_end().to_owned();
        let mut command = home.command(&["serve", "--listen", "0"]);
        command.env("HOOKWELL_LOG", "warn");
        let mut server = Piped::start(command);
        let url = server.ask("").trim_end().trim_start_matches("listening on ").to_owned();
        Self { server, url, token }
    }

    async fn connect(&self) -> Socket {
        let mut request = self.url.as_str().into_client_request().unwrap();
        request
            .headers_mut()
            .append("authorization", format!("Bearer {}", self.token).parse().unwrap());
        let stream = TcpStream::connect(request.uri().authority().unwrap().as_str()).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let config = WebSocketConfig::default().read_buffer_size(8 << 10);
        Socket(client_async_with_config(request, stream, Some(config)).await.unwrap().0)
    }

    fn about(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.server.0.id())).unwrap()
    }

    fn number_after(&self, file: &str, label: &str) -> f64 {
        let text = self.about(file);
        text.split_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    fn mib(&self, label: &str) -> f64 {
        self.number_after("status", label) / 1024.0
    }

    fn cpu(&self) -> Duration {
        let stat = self.about("stat");
        let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        Duration::from_millis(user_and_system.map(|ticks| 10 * ticks.parse::<u64>().unwrap()).sum())
    }
}

impl Socket {
    async fn next(&mut self) -> Value {
        loop {
            if let Message::Text(text) = self.0.next().await.unwrap().unwrap() {
                return serde_json::from_str(&text).unwrap();
            }
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.0.send(Message::text(request(method, params))).await.unwrap();
        let mut reply = self.next().await;
        assert!(reply.get("result").is_some(), "{reply}");
        reply["result"].take()
    }

    async fn start_attempt(&mut self, session: &str) -> (Value, Message) {
        let start = json!({"sessionId": session, "turn": 1, "step": 1});
        let attempt = self.call("stream/start", start).await["attemptId"].take();
        let chunk = json!({"type": "text-delta", "index": 0, "text": " word"});
        let params = json!({"sessionId": session, "attemptId": attempt, "chunk": chunk});
        let chunk = json!({"jsonrpc": "2.0", "method": "stream/chunk", "params": params});
        let end = json!({"sessionId": session, "attemptId": attempt, "event": {"type": "assistant.message"}});
        (end, Message::text(chunk.to_string()))
    }
}

async fn fan_out() {
    const SUBSCRIBERS: usize = 100;
    const CHUNKS: usize = 5000;
    let home = Home::new();
    let listener = Listener::start(&home);
    let mut producer = listener.connect().await;
    producer.call("session/open", json!({"sessionId": "s"})).await;
    let mut readers = Vec::new();
    for _ in 0..SUBSCRIBERS {
        let mut socket = listener.connect().await;
        socket.call("initialize", json!({"liveAssistantStream": true})).await;
        socket.call("session/subscribe", json!({"sessionId": "s"})).await;
        readers.push(tokio::spawn(delays(socket)));
    }

    let (end, chunk) = producer.start_attempt("s").await;
    let (start, cpu) = (Instant::now(), listener.cpu());
    let mut clock = tokio::time::interval(Duration::from_millis(1));
    for _ in 0..CHUNKS {
        clock.tick().await;
        producer.0.send(chunk.clone()).await.unwrap();
    }
    producer.call("stream/end", end).await;
    let rate = CHUNKS as f64 / start.elapsed().as_secs_f64();
    let delays = future::try_join_all(readers).await.unwrap().concat();

    let work = format!("{SUBSCRIBERS} subscribers to {rate:.0} chunks a second");
    let sent = SUBSCRIBERS * CHUNKS;
    figure(&format!("{work}: frames lost"), format!("{} of {sent}", sent - delays.len()), "0");
    figure(
        &format!("{work}: the server's peak"),
        format!("{:.0} MiB", listener.mib("VmHWM:")),
        "< 200 MiB",
    );
    let (delays, cpu) = (Times::new(delays), (listener.cpu() - cpu) / sent as u32);
    figure(
        &format!("{work}: delay, p50 and p99"),
        format!("{:?}, {:?}", delays.p50(), delays.p99()),
        "",
    );
    figure(&format!("{work}: CPU for a frame"), format!("{cpu:.1?}"), "");
}

/// How late each chunk was, up to the end, a gap or the notice of a lag.
async fn delays(mut socket: Socket) -> Vec<Duration> {
    let mut delays = Vec::new();
    socket.next().await;
    loop {
        let frame = socket.next().await["params"]["frame"].take();
        if frame["type"] != "chunk" || frame["index"] != delays.len() {
            return delays;
        }
        let late = jiff::Timestamp::now().as_millisecond() - frame["time"].as_i64().unwrap();
        delays.push(Duration::from_millis(late.try_into().unwrap_or(0)));
    }
}

/// Each session as a runtime has it: a WebSocket of its own, and a subscription to interrupts.
async fn many_sessions() {
    const AT_ONCE: usize = 32;
    let home = Home::new();
    let mut listener = Listener::start(&home);
    let count =
        ((listener.number_after("limits", "Max open files") as usize - 400) / 2).min(10_000);
    let work = format!("{count} sessions, a connection each");
    let dispatch = |id: usize| json!({"sessionId": id.to_string(), "event": guarded_call()});
    let open = async |id: usize| {
        let mut socket = listener.connect().await;
        socket.call("session/open", json!({"sessionId": id.to_string()})).await;
        socket
            .call("session/subscribe", json!({"sessionId": id.to_string(), "types": ["session.*"]}))
            .await;
        socket.call("session/dispatch", dispatch(id)).await;
        (id, socket)
    };
    let mut sockets = vec![open(0).await];
    let before = listener.mib("VmRSS:");
    sockets.extend(stream::iter(1..count).map(open).buffered(AT_ONCE).collect::<Vec<_>>().await);
    let (after, files) = (listener.mib("VmRSS:"), listener.server.0.id());
    let files = std::fs::read_dir(format!("/proc/{files}/fd")).unwrap().count();
    let each = (after - before) * 1024.0 / count as f64;
    figure(
        &format!("{work}: memory"),
        format!("{after:.0} MiB, {each:.0} KiB each; {files} files"),
        "",
    );

    let cpu = listener.cpu();
    let idle = once(|| std::thread::sleep(Duration::from_secs(2)));
    let share = (listener.cpu() - cpu).div_duration_f64(idle);
    figure(&format!("{work}: idle"), format!("{share:.2} cores"), "");

    let log_bytes = || std::fs::metadata(home.log_path("0")).unwrap().len();
    let (bytes, cpu, start) = (log_bytes(), listener.cpu(), Instant::now());
    let dispatches = stream::iter(&mut sockets)
        .map(|(id, socket)| socket.call("session/dispatch", dispatch(*id)));
    dispatches.buffer_unordered(AT_ONCE).count().await;
    let (rate, cpu) =
        (count as f64 / start.elapsed().as_secs_f64(), (listener.cpu() - cpu) / count as u32);
    let cost =
        format!("{rate:.0} a second; {cpu:.0?} of CPU and {} bytes each", log_bytes() - bytes);
    figure(&format!("{work}: guarded dispatches"), cost, "");

    let streaming = &mut sockets[..count.min(500)];
    let mut chunks = Vec::new();
    for (id, socket) in streaming.iter_mut() {
        chunks.push(socket.start_attempt(&id.to_string()).await.1);
    }
    let cpu = listener.cpu();
    for _ in 0..40 {
        for ((_, socket), chunk) in streaming.iter_mut().zip(&chunks) {
            socket.0.send(chunk.clone()).await.unwrap();
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let cpu = (listener.cpu() - cpu) / (40 * chunks.len()) as u32;
    figure(&format!("{work}: taking in a chunk"), format!("{cpu:.0?} of CPU"), "");

    let stopping = once(|| {
        Command::new("kill").arg(listener.server.0.id().to_string()).status().unwrap();
        assert!(listener.server.0.wait().unwrap().success());
    });
    let sessions =
        Host::open(home.path()).unwrap().tenant(Default::default()).sessions().list().unwrap();
    let sealed =
        sessions.iter().filter(|it| it.status == hookwell::session::Status::Sealed).count();
    figure(&format!("{work}: SIGTERM"), format!("{sealed} sealed in {stopping:.1?}"), "all");
}
