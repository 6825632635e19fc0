//! A front end's end of the line to a host.

use std::task::{Context, Poll, Waker};

use tokio::sync::{mpsc, watch};

use crate::{Command, Event};

#[derive(Clone)]
pub struct Client(mpsc::UnboundedSender<Submission>);

/// A command as the host receives it.
pub struct Submission {
    pub command: Command,
    /// Holds one event, so progress that nobody has read is dropped and not queued.
    pub events: mpsc::Sender<Event>,
    /// Turns true when the front end asks for the command to stop.
    pub stop: watch::Receiver<bool>,
}

/// The events of one command.
pub struct Ticket {
    events: mpsc::Receiver<Event>,
    stop: watch::Sender<bool>,
}

impl Client {
    /// A client, and the submissions for a host to answer.
    pub fn pair() -> (Self, mpsc::UnboundedReceiver<Submission>) {
        let (sender, submissions) = mpsc::unbounded_channel();
        (Self(sender), submissions)
    }

    /// Never blocks.
    pub fn submit(&self, command: Command) -> Ticket {
        let (events, receiver) = mpsc::channel(1);
        let (stop_sender, stop) = watch::channel(false);
        // If the host is gone, the ticket says so.
        _ = self.0.send(Submission { command, events, stop });
        Ticket { events: receiver, stop: stop_sender }
    }
}

impl Ticket {
    /// The next event. Any but `Progress` and `Changed` is the last.
    pub async fn next(&mut self) -> Event {
        std::future::poll_fn(|context| self.poll(context)).await
    }

    /// The next event if there is one; otherwise `waker` is woken when there is.
    pub fn try_next(&mut self, waker: &Waker) -> Option<Event> {
        match self.poll(&mut Context::from_waker(waker)) {
            Poll::Ready(event) => Some(event),
            Poll::Pending => None,
        }
    }

    /// Asks a run to stop once its writes in flight have finished. It still ends with `Finished`.
    pub fn stop(&self) {
        self.stop.send_replace(true);
    }

    fn poll(&mut self, context: &mut Context) -> Poll<Event> {
        self.events
            .poll_recv(context)
            .map(|event| event.unwrap_or_else(|| Event::Refused("the host stopped without answering".into())))
    }
}
