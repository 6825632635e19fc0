mod host;
mod project;
mod server;
mod simulation;

pub use host::{Answered, Serving};
pub use project::{Project, Ran, chain, triggered};
pub use server::{Answer, Server};
pub use simulation::Simulation;

/// Waits for something that another process is about to do.
pub fn eventually(what: &str, is_so: impl Fn() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
    while !is_so() {
        assert!(std::time::Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// An RSS feed whose entries are these titles, listed newest first as feeds are.
pub fn rss(oldest_first: &[&str]) -> String {
    let entry = |(day, title): (usize, &&str)| {
        format!(
            "<item><title>{title}</title><guid>{title}</guid><pubDate>{} Jan 2026 09:00:00 GMT</pubDate></item>",
            day + 1
        )
    };
    format!(
        "<rss version='2.0'><channel><title>News</title>{}</channel></rss>",
        oldest_first.iter().enumerate().rev().map(entry).collect::<String>()
    )
}

#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in:\n{text}", $part);)+
    }};
}
