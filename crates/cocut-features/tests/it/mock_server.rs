//! A scripted HTTP server on loopback, and a three-byte file to download from it.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use cocut_features::{Error, Hub, Weights};

pub const ABC: Weights = Weights {
    repository: "owner/name",
    bytes: 3,
    sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
};
pub const COMPLETE: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 3\r\n\r\nabc";
/// Ends a response, after which the server keeps the connection open and sends nothing.
pub const STALL: &str = "<stall>";

/// A response without a body. Each of `headers` ends with CRLF.
pub fn format_response(status: u16, headers: &str) -> String {
    format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: 0\r\n\r\n")
}

pub fn fetch(hub: &Hub) -> Result<Vec<u8>, Error> {
    ABC.fetch(hub, |_, _| ())
}

pub struct MockServer {
    pub address: SocketAddr,
    requests: Receiver<String>,
}

impl MockServer {
    /// Sends each response on a connection of its own.
    pub fn start(responses: &[&str]) -> Self {
        Self::start_with_handshake(responses, |_| String::new())
    }

    /// `handshake` runs first on each connection. Its result is prepended to the recorded request.
    pub fn start_with_handshake(responses: &[&str], handshake: fn(&TcpStream) -> String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let responses: Vec<String> = responses.iter().map(|&response| response.into()).collect();
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for response in responses {
                let (mut stream, _) = listener.accept().unwrap();
                _ = sender.send(handshake(&stream) + &read_request(&stream));
                stream.write_all(response.trim_end_matches(STALL).as_bytes()).unwrap();
                if response.ends_with(STALL) {
                    _ = io::copy(&mut stream, &mut io::sink());
                }
            }
        });
        Self { address, requests }
    }

    pub fn make_hub(&self, cache: impl AsRef<Path>) -> Hub {
        let endpoint = Some(format!("http://{}/", self.address));
        Hub { endpoint, cache: cache.as_ref().into(), patience: Duration::from_secs(20) }
    }

    /// The request lines and headers received since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.take_while(|line| !line.is_empty()).map(|line| line + "\n").collect()
}
