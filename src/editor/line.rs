//! One command at a time to the host, polled each frame.

use std::sync::Arc;
use std::task::{Wake, Waker};

use tadka_api::{Client, Command, Event, Ticket};

pub struct Line {
    client: Client,
    repaint: Waker,
    ticket: Option<Ticket>,
}

struct Repaint(egui::Context);

impl Wake for Repaint {
    fn wake(self: Arc<Self>) {
        self.0.request_repaint();
    }
}

impl Line {
    pub fn new(ctx: &egui::Context, client: Client) -> Self {
        Self { client, repaint: Arc::new(Repaint(ctx.clone())).into(), ticket: None }
    }

    /// An idle line to the same host.
    pub fn another(&self) -> Self {
        Self { client: self.client.clone(), repaint: self.repaint.clone(), ticket: None }
    }

    /// The answer to any earlier command is dropped.
    pub fn ask(&mut self, command: Command) {
        self.ticket = Some(self.client.submit(command));
        // The ticket wakes nobody until a frame has polled it.
        self.repaint.wake_by_ref();
    }

    pub fn answer(&mut self) -> Option<Event> {
        let event = self.ticket.as_mut()?.try_next(&self.repaint)?;
        if !matches!(event, Event::Progress(_) | Event::Changed) {
            self.ticket = None;
        }
        self.repaint.wake_by_ref();
        Some(event)
    }

    pub fn is_busy(&self) -> bool {
        self.ticket.is_some()
    }

    pub fn stop(&self) {
        self.ticket.iter().for_each(Ticket::stop);
    }
}
