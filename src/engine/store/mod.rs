//! The database: one SQLite file, written by one thread that commits whatever has queued.

pub(crate) mod afterwards;
pub(crate) mod enabled;
mod entries;
pub(crate) mod history;
pub(crate) mod hosted;
mod journal;
mod owner;
mod prune;
pub(crate) mod runs;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

pub(crate) use entries::carry_state;
pub(crate) use journal::{Purpose, RunJournal, Steps};
use owner::Owner;

const FILE: &str = "tadka.db";
/// Each brings the database from the version that is its index to the next.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

/// Does its work in the open transaction, and gives what to do once that has ended.
type Job = Box<dyn FnOnce(Result<&Connection, &str>) -> (bool, Afterwards) + Send>;
type Afterwards = Box<dyn FnOnce(Result<(), &str>) + Send>;

/// Opens the database when it is first needed, which a dry run may never do.
pub(crate) struct Store {
    home: PathBuf,
    writer: Mutex<Option<Writer>>,
    owner: Mutex<Option<Owner>>,
    unwritten: Arc<Mutex<afterwards::Unwritten>>,
    /// The last commit that wrote a run failed.
    is_failing: AtomicBool,
}

struct Writer {
    jobs: mpsc::Sender<Job>,
    thread: std::thread::JoinHandle<()>,
}

/// Why work on the database failed, in words for the user.
pub(crate) struct Trouble(pub String);

impl From<rusqlite::Error> for Trouble {
    fn from(error: rusqlite::Error) -> Self {
        Self(format!("cannot use Tadka's database: {error}"))
    }
}

impl From<String> for Trouble {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl Store {
    pub fn new(home: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            home,
            writer: Mutex::default(),
            owner: Mutex::default(),
            unwritten: Arc::default(),
            is_failing: AtomicBool::new(false),
        })
    }

    pub fn exists(&self) -> bool {
        self.home.join(FILE).exists()
    }

    /// Queues `work` at once. It is all done or not at all, and `then` hears which once that is on disk.
    pub fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Trouble> + Send + 'static,
        then: impl FnOnce(Result<T, String>) + Send + 'static,
    ) {
        let job: Job = Box::new(|database| {
            let result =
                database.map_err(str::to_owned).and_then(|database| work(database).map_err(|trouble| trouble.0));
            (result.is_ok(), Box::new(|committed| then(committed.map_err(str::to_owned).and(result))))
        });
        let mut writer = self.writer.lock();
        let writer = writer.get_or_insert_with(|| {
            let ((jobs, queue), home) = (mpsc::channel(), self.home.clone());
            Writer { jobs, thread: std::thread::spawn(move || write(&home, &queue)) }
        });
        _ = writer.jobs.send(job);
    }

    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, String> {
        let (answer, answered) = oneshot::channel();
        self.submit(work, |result| _ = answer.send(result));
        answered.await.unwrap_or_else(|_| Err("the database's writer has stopped".into()))
    }

    /// As `call`, for work that records runs.
    async fn record<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, String> {
        let recorded = self.call(work).await;
        self.is_failing.store(recorded.is_err(), Ordering::Relaxed);
        recorded
    }

    pub fn is_sound(&self) -> bool {
        !self.is_failing.load(Ordering::Relaxed)
    }

    /// Looks at the database without waiting for any writer. With no database yet, there is nothing to see.
    pub async fn read<T: Default + Send + 'static>(
        &self,
        look: impl FnOnce(&Connection, &Path) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, String> {
        if !self.exists() {
            return Ok(T::default());
        }
        let home = self.home.clone();
        let look = move || look(&*open(&home)?.transaction()?, &home);
        tokio::task::spawn_blocking(look).await.map_err(|error| error.to_string())?.map_err(|trouble| trouble.0)
    }

    /// Differs after any process has written.
    pub fn stamp(&self) -> impl PartialEq + use<> {
        ["", "-wal"].map(|suffix| {
            self.home
                .join(format!("{FILE}{suffix}"))
                .metadata()
                .ok()
                .filter(|file| file.len() > 0)
                .and_then(|file| file.modified().ok())
        })
    }

    /// The name under which this process runs things, which others can tell is alive.
    fn owner(&self) -> Result<String, String> {
        let mut owner = self.owner.lock();
        if owner.is_none() {
            *owner = Some(
                Owner::register(&self.home)
                    .map_err(|error| format!("cannot write in {}: {error}", self.home.display()))?,
            );
        }
        Ok(owner.as_ref().map(Owner::name).unwrap_or_default())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(Writer { jobs, thread }) = self.writer.get_mut().take() {
            drop(jobs);
            _ = thread.join();
        }
    }
}

fn write(home: &Path, queue: &mpsc::Receiver<Job>) {
    const LARGEST_GROUP: usize = 2_000;
    let mut connection = None;
    while let Ok(first) = queue.recv() {
        let mut jobs =
            std::iter::once(first).chain(queue.try_iter().take(LARGEST_GROUP)).collect::<Vec<_>>().into_iter();
        let mut done = Vec::new();
        let mut commit = || -> Result<(), Trouble> {
            let connection = match &mut connection {
                Some(open) => open,
                closed => {
                    closed.insert(open(home).map_err(|Trouble(why)| format!("{why} ({})", home.join(FILE).display()))?)
                }
            };
            let mut transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            while jobs.len() > 0 {
                let savepoint = transaction.savepoint()?;
                let Some((succeeded, afterwards)) = jobs.next().map(|job| job(Ok(&savepoint))) else { break };
                done.push(afterwards);
                if succeeded {
                    savepoint.commit()?;
                } else {
                    savepoint.finish()?;
                }
            }
            Ok(transaction.commit()?)
        };
        let committed = commit().map_err(|trouble| trouble.0);
        let committed = committed.as_ref().map(drop).map_err(String::as_str);
        done.extend(
            committed.err().into_iter().flat_map(|why| jobs.by_ref().map(|job| job(Err(why)).1).collect::<Vec<_>>()),
        );
        done.into_iter().for_each(|afterwards| afterwards(committed));
    }
}

fn open(home: &Path) -> Result<Connection, Trouble> {
    tadka_gate::create_private_folder(home).map_err(|error| format!("cannot make Tadka's data folder: {error}"))?;
    // SQLite does not wait for another process that is setting up the same new file.
    let setting_up = std::fs::File::create(home.join("setup.lock")).and_then(|file| file.lock().map(|()| file));
    let _setting_up = setting_up.map_err(|error| format!("cannot write in Tadka's data folder: {error}"))?;
    let mut connection = Connection::open(home.join(FILE))?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.busy_timeout(Duration::from_secs(30))?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(migrations) = MIGRATIONS.get(version as usize..) else {
        return Err("the database was written by a newer Tadka; upgrade this one".to_owned().into());
    };
    if version == 0 {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
    }
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 2000; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16000000")?;
    if !migrations.is_empty() {
        let transaction = connection.transaction()?;
        migrations.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(connection)
}
