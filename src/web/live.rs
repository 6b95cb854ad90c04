//! One session over a WebSocket: redacted screens out, and the person's keys in.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Query, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::App;
use super::api::Failure;
use crate::export::Film;
use crate::limits;
use crate::recording::Exit;
use crate::render::Theme;
use crate::session::{Input, Keyboard, SecretEntry, Session, Ticket, Typing, Wait};
use crate::tools::Place;

/// The least time between two screens, however fast a program prints.
const FRAME: Duration = Duration::from_millis(33);

#[derive(Deserialize)]
pub struct Which {
    session: String,
    /// A screen is sent only once the one before is drawn, so that a slow page skips frames.
    #[serde(default)]
    paced: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Order {
    Drawn,
    /// Its number comes back with the news of that hold.
    Take(u32),
    Release,
    Press(Typing),
    /// Keys with no hold, which count as any client's.
    #[serde(untagged)]
    Send(Typing),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Update {
    Screen(Box<Shown>),
    Held {
        held: u32,
        secret: Option<SecretEntry>,
    },
    /// The page must know this beforehand, to say what a lost connection has dropped.
    Pressed {
        secret: Option<SecretEntry>,
    },
    Released {
        released: u32,
        why: Option<String>,
    },
    Refused {
        error: String,
    },
    /// The session can no longer be followed, so the socket is closed.
    Lost,
}

#[derive(Serialize)]
struct Shown {
    film: Film,
    running: bool,
    exit: Option<i32>,
    hidden_input: bool,
    command: Option<String>,
    cursor_row: u16,
    /// A cursor that is hidden has no column.
    cursor_col: Option<u16>,
    wants_mouse: bool,
    is_full_screen: bool,
}

pub async fn connect(
    State(app): State<Arc<App>>,
    Query(which): Query<Which>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Failure> {
    let (session, theme) = app.at(&Place::default(), |tools| {
        Ok((tools.sessions.find(&which.session)?, Theme::named(None, &tools.caller.config)?))
    })?;
    Ok(upgrade
        .max_message_size(limits::INPUT_BYTES)
        .on_upgrade(move |socket| relay(socket, session, theme, which.paced)))
}

async fn relay(mut socket: WebSocket, session: Session, theme: Theme, is_paced: bool) {
    let (updates, mut outgoing) = mpsc::channel(1);
    let (orders, incoming) = mpsc::channel(4096);
    let (drawn, paces) = mpsc::channel(1);
    let ticket = Ticket::default();
    std::thread::spawn({
        let (session, updates, ticket) = (session.clone(), updates.clone(), ticket.clone());
        move || {
            if watch(&session, &theme, &updates, is_paced.then_some(paces), &ticket).is_err() {
                let _ = updates.blocking_send(Update::Lost);
            }
        }
    });
    // One thread, so that keys arrive in the order in which they were pressed.
    std::thread::spawn(move || obey(&session, incoming, &updates));

    loop {
        let is_open = tokio::select! {
            Some(update) = outgoing.recv() => {
                let json = serde_json::to_string(&update).unwrap_or_default();
                !matches!(update, Update::Lost) && socket.send(Message::text(json)).await.is_ok()
            }
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => match serde_json::from_str(&text) {
                    Ok(Order::Drawn) => {
                        let _ = drawn.try_send(());
                        true
                    }
                    order => order.is_ok_and(|order| orders.try_send(order).is_ok()),
                },
                Some(Ok(Message::Close(_)) | Err(_)) | None => false,
                Some(Ok(_)) => true,
            },
        };
        if !is_open {
            return ticket.cancel();
        }
    }
}

fn watch(
    session: &Session,
    theme: &Theme,
    updates: &mpsc::Sender<Update>,
    mut drawn: Option<mpsc::Receiver<()>>,
    ticket: &Ticket,
) -> Result<()> {
    session.follow(ticket, || {
        let outcome = session.view(false)?;
        let (screen, status) = (outcome.screen, outcome.status);
        let shown = Shown {
            film: Film::still(&screen, theme),
            running: status.exit.is_none(),
            exit: status.exit.as_ref().and_then(Exit::status),
            hidden_input: status.hidden_input,
            command: status.running.map(|command| session.redact(&command.text)),
            cursor_row: screen.cursor.row,
            cursor_col: screen.cursor.visible.then_some(screen.cursor.col),
            wants_mouse: status.wants_mouse,
            is_full_screen: screen.alternate,
        };
        let is_sent = updates.blocking_send(Update::Screen(shown.into())).is_ok();

        std::thread::sleep(FRAME);
        let goes_on = is_sent && drawn.as_mut().is_none_or(|drawn| drawn.blocking_recv().is_some());
        Ok(goes_on.then_some(u64::MAX))
    })
}

/// The keyboard is released when the orders end.
fn obey(session: &Session, mut orders: mpsc::Receiver<Order>, updates: &mpsc::Sender<Update>) {
    let mut keyboard: Option<Arc<Keyboard>> = None;
    let mut told = None;
    while let Some(order) = orders.blocking_recv() {
        if matches!(order, Order::Take(_) | Order::Release) {
            keyboard.take().inspect(|held| held.release());
        }
        let done = match order {
            Order::Drawn | Order::Release => Ok(()),
            Order::Take(number) => {
                keyboard = take(session, number, updates);
                told = keyboard.as_ref().and_then(|held| held.secret);
                Ok(())
            }
            Order::Press(typing) => {
                keyboard.as_ref().map_or(Ok(told), |held| held.press(typing)).map(|secret| {
                    if std::mem::replace(&mut told, secret) != secret {
                        let _ = updates.blocking_send(Update::Pressed { secret });
                    }
                })
            }
            Order::Send(typing) => {
                session.send(Input::Typed(typing), Wait::default(), &Ticket::default()).map(drop)
            }
        };
        if let Err(error) = done {
            let _ = updates.blocking_send(Update::Refused { error: format!("{error:#}") });
        }
    }
    keyboard.inspect(|held| held.release());
}

/// Tells the page when the hold has begun, and when it is over.
fn take(session: &Session, number: u32, updates: &mpsc::Sender<Update>) -> Option<Arc<Keyboard>> {
    let keyboard = match session.take_keyboard() {
        Ok(keyboard) => Arc::new(keyboard),
        Err(error) => {
            let _ =
                updates.blocking_send(Update::Released { released: number, why: Some(format!("{error:#}")) });
            return None;
        }
    };
    let _ = updates.blocking_send(Update::Held { held: number, secret: keyboard.secret });

    let (held, updates) = (keyboard.clone(), updates.clone());
    std::thread::spawn(move || {
        updates.blocking_send(Update::Released { released: number, why: held.await_end() }).is_ok()
    });
    Some(keyboard)
}
