//! The host: the engine, the gate and the built-in nodes behind the API.

mod files;
mod runs;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tadka_api::{Client, Command, Event, SecretInfo, Submission};
use tadka_engine::{Engine, Sources};
use tadka_gate::KeyPlace;

/// Scripts and deeply nested items recurse.
const THREAD_STACK: usize = 16 << 20;

/// Starts a host in this process, with all that it keeps in `home`. It runs until its last client is gone.
pub fn start(home: &Path) -> std::io::Result<Client> {
    start_with(home.to_owned(), KeyPlace::File).map(|(client, _)| client)
}

/// A host that is running in this process.
pub struct Running(std::thread::JoinHandle<()>);

impl Running {
    /// Once every client is dropped: waits for runs to stop and for the database to close.
    pub fn finish(self) {
        _ = self.0.join();
    }
}

/// Starts the user's own host: in `TADKA_HOME`, or else in the platform's data folder with the key in its keychain.
pub fn start_for_user() -> std::io::Result<(Client, Running)> {
    if let Some(home) = std::env::var_os("TADKA_HOME").filter(|home| !home.is_empty()) {
        return start_with(std::path::absolute(home)?, KeyPlace::File);
    }
    let folders = directories::ProjectDirs::from("", "", "Tadka")
        .ok_or_else(|| std::io::Error::other("this user has no home folder; set TADKA_HOME"))?;
    start_with(folders.data_local_dir().to_owned(), KeyPlace::Keychain)
}

fn start_with(home: PathBuf, key_place: KeyPlace) -> std::io::Result<(Client, Running)> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(THREAD_STACK).build()?;
    let (client, mut submissions) = Client::pair();
    let serve = async move {
        let engine = Arc::new(Engine::new(tadka_nodes::built_in(), home, key_place));
        let mut answering = tokio::task::JoinSet::new();
        while let Some(submission) = submissions.recv().await {
            answering.spawn(answer(engine.clone(), submission));
            while answering.try_join_next().is_some() {}
        }
        while answering.join_next().await.is_some() {}
    };
    let thread = std::thread::Builder::new().name("host".into()).spawn(move || {
        runtime.block_on(serve);
        runtime.shutdown_background();
    })?;
    Ok((client, Running(thread)))
}

async fn answer(engine: Arc<Engine>, Submission { command, events, stop }: Submission) {
    let watcher = runs::Watcher { events: events.clone(), stop };
    let secrets = |change: &dyn Fn(&tadka_gate::SecretStore) -> Result<(), String>| {
        tadka_gate::blocking(|| change(engine.secrets())).map(|()| Event::Done)
    };
    let answer = match command {
        Command::Catalogue => Ok(Event::Catalogue(engine.catalogue().clone())),
        Command::Open { path } => Sources::read(&path).map(|text| Event::Opened { path, text }),
        Command::Save(save) => files::save(&engine, save).await,
        Command::Check(flow) => {
            Sources::open(&flow.path, flow.text).map(|sources| Event::Checked(engine.check(sources)))
        }
        Command::Run(run) => runs::run(&engine, run, watcher).await,
        Command::Resume { run, uncertain } => runs::resume(&engine, &run, uncertain, watcher).await,
        Command::Cancel { run } => engine.cancel(&run).await.map(|()| Event::Done),
        Command::SetSecret { name, value, hosts } => secrets(&|store| store.set(&name, &value, &hosts)),
        Command::BindSecret { name, hosts } => secrets(&|store| store.bind(&name, &hosts)),
        Command::RemoveSecret { name } => secrets(&|store| store.remove(&name)),
        Command::Secrets => engine
            .secrets()
            .list()
            .map(|all| Event::Secrets(all.into_iter().map(|(name, hosts)| SecretInfo { name, hosts }).collect())),
    };
    _ = events.send(answer.unwrap_or_else(Event::Refused)).await;
}
