//! The serving host's local socket. A connection carries one command as a line of JSON, then its events likewise.

use std::io;
use std::path::Path;
use std::sync::Arc;

use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::{ListenerOptions, Name};
use tadka_api::{Command, Event, Submission};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, watch};

use crate::Host;

const LONGEST_COMMAND: u64 = 100_000_000;

/// The socket's name, and what must stay open for the name to hold.
#[cfg(unix)]
fn name(home: &Path) -> io::Result<(Name<'static>, Option<std::fs::File>)> {
    use std::os::fd::AsRawFd;
    // In a folder of its own, which only the owner can enter whatever the data folder allows.
    let folder = home.join("socket");
    // A socket's path may have only about a hundred bytes, but Linux has a short one for any open folder.
    let handle = cfg!(target_os = "linux").then(|| std::fs::File::open(&folder)).transpose()?;
    let folder = handle.as_ref().map_or(folder, |handle| format!("/proc/self/fd/{}", handle.as_raw_fd()).into());
    Ok((folder.join("host").to_fs_name::<interprocess::local_socket::GenericFilePath>()?, handle))
}

#[cfg(not(unix))]
fn name(home: &Path) -> io::Result<(Name<'static>, Option<std::fs::File>)> {
    let pipe = format!("tadka-{}", home.display()).replace(['\\', ':'], "-");
    Ok((pipe.to_ns_name::<interprocess::local_socket::GenericNamespaced>()?, None))
}

/// Only the holder of the host's lock may call this: it replaces any socket that is there.
pub fn bind(home: &Path) -> io::Result<Listener> {
    tadka_gate::create_private_folder(&home.join("socket"))?;
    let (name, _open) = name(home)?;
    ListenerOptions::new().name(name).try_overwrite(true).reclaim_name(false).create_tokio()
}

pub async fn accept_all(listener: Listener, host: Arc<Host>) {
    loop {
        match listener.accept().await {
            Ok(connection) => _ = tokio::spawn(answer(connection, host.clone())),
            // Out of file handles, most likely.
            Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
        }
    }
}

async fn answer(connection: Stream, host: Arc<Host>) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new((&connection).take(LONGEST_COMMAND)), String::new());
    reader.read_line(&mut line).await?;
    let command = match serde_json::from_str(&line) {
        Ok(command) => command,
        Err(_) => {
            return send(
                &connection,
                &Event::Refused("the serving host is another version of Tadka; restart it".into()),
            )
            .await;
        }
    };
    let ((events, mut answers), (_wish, stop)) = (mpsc::channel(1), watch::channel(false));
    tokio::spawn(host.answer(Submission { command, events, stop }));
    loop {
        tokio::select! {
            event = answers.recv() => send(&connection, &event.ok_or(io::ErrorKind::UnexpectedEof)?).await?,
            _ = reader.read_u8() => return Ok(()),
        }
    }
}

async fn send(mut connection: &Stream, message: &impl serde::Serialize) -> io::Result<()> {
    connection.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes()).await
}

async fn connect(home: &Path) -> io::Result<Stream> {
    let (name, _open) = name(home)?;
    Stream::connect(name).await
}

pub async fn is_answered(home: &Path) -> bool {
    connect(home).await.is_ok()
}

/// The serving host's answer to a command that has only one; `None` if no host is serving.
pub async fn ask(home: &Path, command: &Command) -> Option<Event> {
    let connection = connect(home).await.ok()?;
    let exchange = async {
        send(&connection, command).await?;
        let mut line = String::new();
        BufReader::new(&connection).read_line(&mut line).await?;
        io::Result::Ok(serde_json::from_str(&line)?)
    };
    Some(exchange.await.unwrap_or_else(|_| Event::Refused("the serving host stopped without answering".into())))
}
