//! What the user can do about a run that has stopped short.

use egui::Ui;
use egui_phosphor::regular as icon;
use tadka_api::{Command, Uncertain};
use tadka_flow::{Report, Status, count};

use crate::look::time;
use crate::look::widgets::Button;

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Resume,
    Resend,
    Skip,
    Approve,
    Deny,
    Cancel,
}

impl Decision {
    pub fn command(self, run: &str) -> Command {
        let run = run.to_owned();
        match self {
            Self::Resume => Command::Resume { run, uncertain: None },
            Self::Resend => Command::Resume { run, uncertain: Some(Uncertain::Resend) },
            Self::Skip => Command::Resume { run, uncertain: Some(Uncertain::Skip) },
            Self::Approve => Command::Approve { run },
            Self::Deny => Command::Deny { run },
            Self::Cancel => Command::Cancel { run },
        }
    }

    pub fn ends_the_run(self) -> bool {
        matches!(self, Self::Deny | Self::Cancel)
    }

    pub fn icon_and_label(self) -> (&'static str, &'static str) {
        match self {
            Self::Resume => (icon::PLAY, "Resume"),
            Self::Resend => (icon::PAPER_PLANE_TILT, "Resend"),
            Self::Skip => (icon::SKIP_FORWARD, "Skip"),
            Self::Approve => (icon::CHECK, "Approve"),
            Self::Deny => (icon::X, "Deny"),
            Self::Cancel => (icon::PROHIBIT, "Cancel run"),
        }
    }

    fn button(self) -> Button<'static> {
        let hint = match self {
            Self::Resume => "Go on with the flow as it was then. No finished write is repeated",
            Self::Resend => "It did not arrive: send it again",
            Self::Skip => "It arrived: go on without sending it again",
            Self::Approve => "Send exactly what is shown, and go on",
            Self::Deny => "Send none of it, and end the run",
            Self::Cancel => "Give this run up for good",
        };
        let (icon, label) = self.icon_and_label();
        let button = Button::new(icon, label).hint(hint);
        if self == Self::Approve { button.primary() } else { button }
    }
}

/// How a run stands, and the ways on from there.
pub struct Choice {
    pub sentence: String,
    decisions: &'static [Decision],
}

impl Choice {
    pub fn of(report: &Report) -> Option<Self> {
        use Decision::{Approve, Cancel, Deny, Resend, Resume, Skip};
        let (sentence, decisions): (String, &[Decision]) = match (report.status, &report.wakes) {
            _ if report.is_dry || report.id.is_empty() => return None,
            (Status::Uncertain, _) => (
                "A write may or may not have arrived. Check the other end, then choose.".into(),
                &[Resend, Skip, Cancel],
            ),
            (Status::Waiting, _) if !report.held.is_empty() => {
                (format!("Waiting for you to approve {}.", count(report.held.len(), "request")), &[Approve, Deny])
            }
            (Status::Waiting, Some(wakes)) => (format!("Waiting until {}.", time::moment(wakes)), &[Cancel]),
            (Status::Waiting | Status::Queued | Status::Running, _) => ("This run has not ended.".into(), &[Cancel]),
            (Status::Failed, _) => ("It can go on from the item that failed.".into(), &[Resume, Cancel]),
            (Status::Interrupted, _) => ("It can go on from where it stopped.".into(), &[Resume, Cancel]),
            (Status::Ok | Status::Cancelled | Status::Blocked, _) => return None,
        };
        Some(Self { sentence, decisions })
    }

    /// Fills a row from the right.
    pub fn show_buttons(&self, ui: &mut Ui) -> Option<Decision> {
        self.decisions
            .iter()
            .fold(None, |taken, decision| ui.add(decision.button()).clicked().then_some(*decision).or(taken))
    }
}
