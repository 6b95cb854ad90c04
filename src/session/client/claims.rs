//! The sessions that a server is using. A claim is an open connection, so it ends with a killed server too.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::Session;
use crate::recording::SessionId;
use crate::session::protocol::Request;

/// Longer than a host takes to end its processes.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Claims {
    streams: Mutex<HashMap<SessionId, UnixStream>>,
    starts: RwLock<()>,
}

impl Claims {
    /// To be held from a session's launch to its claim, so that a release in between does not miss it.
    pub fn starting(&self) -> RwLockReadGuard<'_, ()> {
        self.starts.read()
    }

    pub fn add(&self, session: &Session) {
        let mut claims = self.streams.lock();
        if !claims.contains_key(&session.meta().id)
            && let Some(stream) = session.connect()
            && Request::Claim.send(&stream).and(stream.set_nonblocking(true)).is_ok()
        {
            claims.retain(|_, stream| has_host(stream));
            claims.insert(session.meta().id.clone(), stream);
        }
    }

    /// Gives up every claim, and waits for the sessions that this ends.
    pub fn release(&self) {
        let _no_starts = self.starts.try_write_for(RELEASE_TIMEOUT);
        let mut claims = self.streams.lock();
        claims.retain(|_, stream| stream.set_nonblocking(false).and(Request::Release.send(stream)).is_ok());
        for (_, mut stream) in claims.drain() {
            let _ = stream.set_read_timeout(Some(RELEASE_TIMEOUT)).and(stream.read_to_end(&mut Vec::new()));
        }
    }
}

/// A host says nothing on a claim, so anything but "would block" means that it has left.
fn has_host(claim: &mut UnixStream) -> bool {
    claim.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}
