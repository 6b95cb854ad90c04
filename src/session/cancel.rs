//! Ends waits from another thread, by hanging up on their hosts. The programs go on.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<Inner>>);

#[derive(Default)]
struct Inner {
    cancelled: bool,
    connection: Option<Arc<UnixStream>>,
}

impl Cancel {
    pub fn cancel(&self) {
        let mut inner = self.0.lock();
        inner.cancelled = true;
        if let Some(connection) = inner.connection.take() {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// Makes `connection` the one to hang up, unless it is too late.
    pub(super) fn guard(&self, connection: Option<Arc<UnixStream>>) -> Result<()> {
        let mut inner = self.0.lock();
        ensure!(!inner.cancelled, "the call was cancelled");
        inner.connection = connection;
        Ok(())
    }
}
