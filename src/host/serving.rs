//! The one host of a data folder that serves its enabled flows.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tadka_engine::{Notice, Refusal, Server, Sources};
use tadka_flow::{count, shorten};

use crate::{Home, Host, Interruptions, socket};

pub const DEFAULT_PORT: u16 = 4747;
/// A flow that fails a thousand times a minute is on the desktop once.
const QUIET_AFTER_NOTICE: Duration = Duration::from_mins(1);
const LARGEST_LOG: u64 = 10_000_000;

/// Serves until it is told to stop, then lets the writes in flight finish.
pub fn serve(home: Home, flows: &[PathBuf], address: SocketAddr) -> Result<(), Refusal> {
    let in_home = |error: std::io::Error| format!("cannot use {}: {error}", home.folder.display());
    let lock = tadka_gate::create_private_folder(&home.folder)
        .and_then(|()| File::create(home.folder.join("host.lock")))
        .map_err(in_home)?;
    lock.try_lock().map_err(|_| format!("another Tadka is serving {} already", home.folder.display()))?;
    let named = flows.iter().map(|path| Sources::open(path, None)).collect::<Result<_, _>>()?;
    let runtime = crate::runtime().map_err(in_home)?;
    let served = runtime.block_on(async {
        let mut interruptions = Interruptions::listen().map_err(in_home)?;
        // Bound first, so that an `enable` during the start waits its turn and is not missed.
        let (engine, listener) = (home.engine(), socket::bind(&home.folder).map_err(in_home)?);
        let server = Server::start(engine.clone(), address, named, announcer()).await?;
        let flows = server.flows().await?;
        for flow in &flows {
            flow.triggers.iter().for_each(|trigger| {
                log(&format!("{}: `{}`: {}", flow.name.as_ref().unwrap_or(&flow.id), trigger.node, trigger.summary))
            });
        }
        log(&format!("serving {}", count(flows.len(), "flow")));
        drop(flows);
        let host =
            Arc::new(Host { home: home.clone(), engine, server: Some(server.clone()), keeps_flows_running: false });
        tokio::select! { () = socket::accept_all(listener, host) => {}, () = interruptions.next() => {} }
        log("stopping once the writes in flight have finished");
        tokio::select! { () = server.stop() => {}, () = interruptions.next() => {} }
        Ok(())
    });
    runtime.shutdown_background();
    served
}

fn log(message: &str) {
    let one_line = message.replace(char::is_control, " ");
    _ = writeln!(std::io::stderr().lock(), "{} {one_line}", chrono::Local::now().format("%F %T"));
}

fn announcer() -> impl Fn(Notice) + Send + Sync {
    let last_shown = Mutex::new(HashMap::<String, Instant>::new());
    move |Notice { flow, message, is_urgent }| {
        log(&format!("{flow}: {message}"));
        let Ok(mut last_shown) = last_shown.lock() else { return };
        if is_urgent && last_shown.get(&flow).is_none_or(|last| last.elapsed() > QUIET_AFTER_NOTICE) {
            last_shown.insert(flow.clone(), Instant::now());
            // Many desktops read the body as markup. With no desktop, the log is all there is.
            let body = shorten(&message, 300).replace('&', "&amp;").replace('<', "&lt;");
            std::thread::spawn(move || {
                _ = notify_rust::Notification::new().appname("Tadka").summary(&flow).body(&body).show()
            });
        }
    }
}

impl Host {
    pub async fn serve_if_needed(&self) -> Result<(), String> {
        if self.keeps_flows_running && self.engine.has_work_to_serve().await? {
            self.serve_detached().await
        } else {
            Ok(())
        }
    }

    /// Starts `tadka serve`, unless one is there or this host starts none, and waits until it answers.
    pub async fn serve_detached(&self) -> Result<(), String> {
        let folder = &self.home.folder;
        if !self.keeps_flows_running || socket::is_answered(folder).await {
            return Ok(());
        }
        let log_path = folder.join("host.log");
        let spawn = || {
            tadka_gate::create_private_folder(folder)?;
            if log_path.metadata().is_ok_and(|log| log.len() > LARGEST_LOG) {
                std::fs::rename(&log_path, folder.join("host.old.log"))?;
            }
            let mut command = tokio::process::Command::new(std::env::current_exe()?);
            command
                .arg("serve")
                .current_dir(folder)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(File::options().append(true).create(true).open(&log_path)?);
            command.envs((self.home.key_place == tadka_gate::KeyPlace::File).then_some(("TADKA_HOME", folder)));
            // Out of reach of the terminal's Ctrl-C, and of its closing.
            cfg_select! {
                unix => command.process_group(0).spawn(),
                _ => command.creation_flags(0x0800_0200).spawn(),
            }
        };
        let mut child =
            spawn().map_err(|error: std::io::Error| format!("cannot start a host to serve the flows: {error}"))?;
        while socket::ask(folder, &tadka_api::Command::Wake)
            .await
            .is_none_or(|answer| !matches!(answer, tadka_api::Event::Done))
        {
            if !matches!(child.try_wait(), Ok(None)) && !socket::is_answered(folder).await {
                let log = std::fs::read_to_string(&log_path).unwrap_or_default();
                return Err(format!(
                    "the host that serves the flows could not start: {}",
                    log.lines().next_back().unwrap_or_default().trim_start_matches("error: ")
                ));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }
}
