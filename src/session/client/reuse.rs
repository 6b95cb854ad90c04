//! The connection of a client's last call, kept for its next.
//!
//! A host hears its connections in the order in which they were made, and that keeps input in order. So only the
//! newest is ever used again.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::recording::SessionId;

#[derive(Default)]
pub struct Reuse(Mutex<Newest>);

#[derive(Default)]
struct Newest {
    /// Counts the start and the end of each connecting.
    number: u64,
    idle: Option<Connection>,
}

pub struct Connection {
    pub stream: Arc<UnixStream>,
    session: SessionId,
    number: u64,
}

impl Reuse {
    /// The one that is kept, if it leads to this session, or else a new one.
    pub fn take(
        &self,
        session: &SessionId,
        connect: impl FnOnce() -> Option<UnixStream>,
    ) -> Option<Connection> {
        if let Some(kept) = self.0.lock().idle.take().filter(|kept| kept.session == *session) {
            return Some(kept);
        }
        // Connecting may block, so it takes no lock. Of two connections that are made at once, neither is the newest.
        let number = self.outdate() + 1;
        let stream = connect().map(Arc::new);
        self.outdate();
        Some(Connection { stream: stream?, session: session.clone(), number })
    }

    /// Makes sure that none of the connections so far is used again, and gives the new count.
    fn outdate(&self) -> u64 {
        let mut newest = self.0.lock();
        *newest = Newest { number: newest.number + 1, idle: None };
        newest.number
    }

    /// For one whose host has answered in full, and listens on it again.
    pub fn keep(&self, connection: Connection) {
        let mut newest = self.0.lock();
        if connection.number == newest.number {
            newest.idle = Some(connection);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_connection_is_used_again() {
        let (reuse, id) = (Reuse::default(), SessionId::parse("20260101-000000-00000000").unwrap());
        let connect = || Some(UnixStream::pair().unwrap().0);
        let kept = || reuse.take(&id, || None);

        let [older, newer] = [(); 2].map(|()| reuse.take(&id, connect).unwrap());
        let newer_stream = newer.stream.clone();
        reuse.keep(newer);
        reuse.keep(older);
        assert!(Arc::ptr_eq(&kept().unwrap().stream, &newer_stream));

        let mut inner = None;
        let outer = reuse.take(&id, || {
            inner = reuse.take(&id, connect);
            connect()
        });
        [inner, outer].into_iter().flatten().for_each(|connection| reuse.keep(connection));
        assert!(kept().is_none());
    }
}
