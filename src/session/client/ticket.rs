//! One call of a client: its place among the others, and the means to end it from another thread.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::{Condvar, Mutex};

use crate::recording::SessionId;

/// How long a call with no input lets earlier input get to its host first. That takes milliseconds.
const YIELD_FOR: Duration = Duration::from_secs(1);

/// Keeps a client's input in order until it has reached the hosts, which keep it so from there.
#[derive(Default)]
pub struct Queue(Arc<Places>);

#[derive(Default)]
struct Places {
    taken: Mutex<Taken>,
    changed: Condvar,
}

#[derive(Default)]
struct Taken {
    issued: u64,
    /// The calls whose input is not with a host yet, and its session once that is known.
    inputs: Vec<(u64, Option<SessionId>)>,
}

struct Place {
    places: Arc<Places>,
    number: u64,
    has_input: bool,
}

/// The default one belongs to no queue.
#[derive(Clone, Default)]
pub struct Ticket {
    place: Option<Arc<Place>>,
    cancellation: Arc<Mutex<Cancellation>>,
}

#[derive(Default)]
struct Cancellation {
    cancelled: bool,
    connection: Option<Arc<UnixStream>>,
}

impl Queue {
    /// To be called in the order in which the calls arrive.
    pub fn ticket(&self, has_input: bool) -> Ticket {
        let mut taken = self.0.taken.lock();
        taken.issued += 1;
        let number = taken.issued;
        taken.inputs.extend(has_input.then_some((number, None)));
        Ticket {
            place: Some(Place { places: self.0.clone(), number, has_input }.into()),
            ..Ticket::default()
        }
    }
}

impl Place {
    /// Waits while an earlier call's session is one that `blocks`.
    fn wait(&self, blocks: impl Fn(Option<&SessionId>) -> bool) {
        let Places { taken, changed } = &*self.places;
        let is_blocked = |taken: &mut Taken| {
            taken.inputs.iter().any(|(number, session)| *number < self.number && blocks(session.as_ref()))
        };
        if self.has_input {
            changed.wait_while(&mut taken.lock(), is_blocked);
        } else {
            changed.wait_while_for(&mut taken.lock(), is_blocked, YIELD_FOR);
        }
    }

    fn leave(&self) {
        self.places.taken.lock().inputs.retain(|(number, _)| *number != self.number);
        self.places.changed.notify_all();
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Ticket {
    /// Waits until the sessions that earlier calls start can be found.
    pub fn await_turn(&self) {
        if let Some(place) = &self.place {
            place.wait(|session| session.is_none() || !place.has_input);
        }
    }

    /// Says where the call's input goes, and waits for the earlier input that goes there.
    pub fn aim(&self, id: &SessionId) {
        let Some(place) = self.place.as_ref().filter(|place| place.has_input) else { return };
        let mut taken = place.places.taken.lock();
        let Some((_, session)) = taken.inputs.iter_mut().find(|(number, _)| *number == place.number) else {
            return;
        };
        *session = Some(id.clone());
        drop(taken);

        place.places.changed.notify_all();
        place.wait(|session| session.is_none_or(|session| session == id));
    }

    /// The request is with its host.
    pub(super) fn delivered(&self) {
        if let Some(place) = &self.place {
            place.leave();
        }
    }

    /// Ends a wait by hanging up on its host. The program goes on.
    pub fn cancel(&self) {
        let mut cancellation = self.cancellation.lock();
        cancellation.cancelled = true;
        if let Some(connection) = cancellation.connection.take() {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.lock().cancelled
    }

    /// Makes `connection` the one to hang up, unless it is too late.
    pub(super) fn guard(&self, connection: Option<Arc<UnixStream>>) -> Result<()> {
        let mut cancellation = self.cancellation.lock();
        ensure!(!cancellation.cancelled, "the call was cancelled");
        cancellation.connection = connection;
        Ok(())
    }
}
