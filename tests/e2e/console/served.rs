//! A running console, and a browser's requests to it, written out so that any header can be wrong.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, HandshakeError, Message, WebSocket};

use crate::support::Home;

pub struct Served {
    pub child: Child,
    pub address: String,
    pub links: Value,
}

pub struct Reply {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
}

/// What a signed-in browser holds.
pub struct Pass {
    pub cookie: String,
    pub key: String,
}

impl Served {
    pub fn start(home: &Home, args: &[&str]) -> Self {
        // With `--url` the links do not name the port, so it is chosen here.
        loop {
            let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            let address = free.to_string();
            let args = [&["--json", "console", "--listen", &address], args].concat();
            let mut command = home.command(&args);
            let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let mut line = String::new();
            BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
            if let Ok(links) = serde_json::from_str(&line) {
                return Self { child, address, links };
            }
            let error = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
            assert!(error.contains("in use"), "{error}");
        }
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn token(&self, link: &str) -> &str {
        self.links[link].as_str().unwrap().split_once("token=").unwrap().1
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        self.request("GET", path, headers, "")
    }

    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let host = [("Host", self.address.as_str())];
        let host = host.iter().filter(|_| headers.iter().all(|(name, _)| *name != "Host"));
        let lines: String =
            host.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{lines}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").unwrap();
        let head = String::from_utf8(bytes[..end].to_vec()).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, body: bytes[end + 4..].to_vec() }
    }

    /// Opens the link with this token. `None` if it is refused.
    pub fn sign_in(&self, token: &str) -> Option<Pass> {
        let reply = self.get(&format!("/?token={token}"), &[]);
        let key = reply.header("location")?.split_once("#key=")?.1.to_owned();
        Some(Pass { cookie: reply.header("set-cookie")?.split(';').next()?.to_owned(), key })
    }

    pub fn is_signed_in(&self, Pass { cookie, key }: &Pass) -> bool {
        self.get("/console/login", &[("Cookie", cookie), ("Hookwell-Key", key)]).status == 204
    }

    /// The socket, or the status that refused it.
    pub fn socket(&self, key: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
        let url = format!("ws://{}/console/socket?key={key}", self.address);
        let mut request = url.into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        match tungstenite::client(request, TcpStream::connect(&self.address).unwrap()) {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(refusal.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }

    /// The page's socket, after opening the named link.
    pub fn page(&self, link: &str) -> Socket {
        let Pass { cookie, key } = self.sign_in(self.token(link)).unwrap();
        self.socket(&key, &[("cookie", &cookie), ("origin", &self.origin())]).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    /// The whole reply.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.0.send(Message::text(request.to_string())).unwrap();
        loop {
            if let Message::Text(text) = self.0.read().unwrap() {
                return serde_json::from_str(&text).unwrap();
            }
        }
    }

    #[track_caller]
    pub fn ok(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.ask(method, params);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }
}
