//! The page's server, spoken to in plain HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use super::{Sandbox, Value};

pub struct Ui {
    server: Child,
    pub link: String,
    pub port: u16,
    pub token: String,
}

impl Ui {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut server =
            sandbox.command(&["ui", "--port", "0", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap();
        let link = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (port, token) = link.strip_prefix("http://127.0.0.1:").unwrap().split_once("/?token=").unwrap();
        Self { server, port: port.parse().unwrap(), token: token.into(), link }
    }

    /// Gives the status, and the response: all of it, or of an upgrade the first line.
    pub fn ask(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let usual = [format!("Host: 127.0.0.1:{}", self.port), "Connection: close".into()];
        let usual = usual
            .iter()
            .map(String::as_str)
            .filter(|usual| !headers.iter().any(|given| given[..5] == usual[..5]));
        let headers: String =
            usual.chain(headers.iter().copied()).flat_map(|header| [header, "\r\n"]).collect();
        write!(stream, "{request} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        let mut reader = BufReader::new(stream);
        let mut response = String::new();
        reader.read_line(&mut response).unwrap();
        if !headers.contains("Upgrade") {
            let _ = reader.read_to_string(&mut response);
        }
        (response[9..12].parse().unwrap(), response)
    }

    /// Gives the JSON of a route, which may be that of an error.
    pub fn get(&self, route: &str) -> Value {
        self.json(&format!("GET /api/{route}"), "")
    }

    pub fn post(&self, route: &str, body: Value) -> Value {
        self.json(&format!("POST /api/{route}"), &body.to_string())
    }

    fn json(&self, request: &str, body: &str) -> Value {
        let (_, response) = self.ask(&self.admitted(request), &["Content-Type: application/json"], body);
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).expect(&response)
    }

    /// `request` with the token in its address.
    pub fn admitted(&self, request: &str) -> String {
        format!("{request}{}token={}", if request.contains('?') { '&' } else { '?' }, self.token)
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
