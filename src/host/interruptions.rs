//! The signals that ask a process to stop.

/// Ctrl-C and, where there is one, the signal to terminate.
pub struct Interruptions(#[cfg(unix)] [tokio::signal::unix::Signal; 2]);

impl Interruptions {
    #[cfg(unix)]
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    #[cfg(unix)]
    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    }

    #[cfg(not(unix))]
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self())
    }

    #[cfg(not(unix))]
    pub async fn next(&mut self) {
        _ = tokio::signal::ctrl_c().await;
    }
}
