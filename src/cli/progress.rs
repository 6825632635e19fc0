//! A line on the terminal that shows how far a long run has got.

use indicatif::{ProgressBar, ProgressStyle};
use tadka_flow::{NodeReport, NodeState};

/// Draws nothing until it is first shown, or where standard error is not a terminal.
#[derive(Default)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn show(&mut self, nodes: &[NodeReport]) {
        let style = || ProgressStyle::with_template("{spinner} {elapsed:>3}  {wide_msg}").expect("a valid template");
        let line = self.0.get_or_insert_with(|| ProgressBar::new_spinner().with_style(style()));
        let running = nodes.iter().filter(|node| node.state == NodeState::Running);
        line.set_message(
            running.map(|node| format!("{} {}/{}", node.id, node.done, node.received)).collect::<Vec<_>>().join("  "),
        );
        line.tick();
    }

    pub fn clear(&mut self) {
        self.0.take().inspect(|line| line.finish_and_clear());
    }
}
