//! The host: the engine, the gate and the built-in nodes behind the API, in this process or over a local socket.

mod answers;
mod files;
mod interruptions;
mod login;
mod runs;
mod serving;
mod socket;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tadka_api::Client;
use tadka_engine::{Engine, Server};
use tadka_gate::KeyPlace;

pub use interruptions::Interruptions;
pub use login::{install_service, uninstall_service};
pub use serving::{DEFAULT_PORT, serve};
pub use tadka_engine::Refusal;

/// Scripts and deeply nested items recurse.
const THREAD_STACK: usize = 16 << 20;
/// Each run that waits for its turn at a long script holds one.
const BLOCKING_THREADS: usize = 8_192;

/// Where a host keeps things.
#[derive(Clone)]
pub struct Home {
    folder: PathBuf,
    key_place: KeyPlace,
}

impl Home {
    /// `TADKA_HOME`, or else the platform's data folder with the master key in its keychain.
    pub fn of_user() -> std::io::Result<Self> {
        if let Some(folder) = std::env::var_os("TADKA_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self { folder: std::path::absolute(folder)?, key_place: KeyPlace::File });
        }
        let folders = directories::ProjectDirs::from("", "", "Tadka")
            .ok_or_else(|| std::io::Error::other("this user has no home folder; set TADKA_HOME"))?;
        Ok(Self { folder: folders.data_local_dir().to_owned(), key_place: KeyPlace::Keychain })
    }

    fn engine(&self) -> Arc<Engine> {
        Engine::new(tadka_nodes::built_in(), self.folder.clone(), self.key_place).into()
    }
}

/// What answers commands. Those about enabled flows go on to the one host that is serving, if this is not it.
struct Host {
    home: Home,
    engine: Arc<Engine>,
    server: Option<Arc<Server>>,
    /// It starts a serving host, detached, when there is work for one and none is there.
    keeps_flows_running: bool,
}

/// A host that is running in this process.
pub struct Running(std::thread::JoinHandle<()>);

impl Running {
    /// Once every client is dropped: waits for runs to stop and for the database to close.
    pub fn finish(self) {
        _ = self.0.join();
    }
}

/// Starts a host in this process, with all that it keeps in `home`. It runs until its last client is gone.
pub fn start(home: &Path) -> std::io::Result<Client> {
    start_in(Home { folder: home.to_owned(), key_place: KeyPlace::File }, false).map(|(client, _)| client)
}

/// With `keeps_flows_running`, enabled flows get a serving host that outlives this process.
pub fn start_in(home: Home, keeps_flows_running: bool) -> std::io::Result<(Client, Running)> {
    let runtime = runtime()?;
    let (client, mut submissions) = Client::pair();
    let answer_all = async move {
        let host = Arc::new(Host { engine: home.engine(), home, server: None, keeps_flows_running });
        let mut answering = tokio::task::JoinSet::new();
        let at_start = host.clone();
        answering.spawn(async move { _ = at_start.serve_if_needed().await });
        while let Some(submission) = submissions.recv().await {
            answering.spawn(host.clone().answer(submission));
            while answering.try_join_next().is_some() {}
        }
        while answering.join_next().await.is_some() {}
    };
    let thread = std::thread::Builder::new().name("host".into()).spawn(move || {
        runtime.block_on(answer_all);
        runtime.shutdown_background();
    })?;
    Ok((client, Running(thread)))
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(THREAD_STACK)
        .max_blocking_threads(BLOCKING_THREADS)
        .build()
}
