//! What a serving host costs at rest, and how fast a long history is listed: `cargo bench --bench host`. It reads Linux's `/proc`.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const FLOWS: usize = 1_000;
const WAITING_RUNS: usize = 10_000;
const STORED_RUNS: usize = 1_000_000;
const AT_REST: Duration = Duration::from_secs(60);

type Outcome<T> = Result<T, Box<dyn Error>>;

fn tadka(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tadka"));
    command.args(arguments).current_dir(folder).env("TADKA_HOME", folder.join("home")).stderr(Stdio::null());
    command
}

fn output(folder: &Path, arguments: &[&str]) -> Outcome<String> {
    let output = tadka(folder, arguments).output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(format!("tadka {arguments:?} failed").into())
    }
}

/// Mostly schedules and webhooks, with some polled feeds and watched folders.
fn flow(number: usize) -> String {
    let trigger = match number % 20 {
        0..10 => format!("type = 'webhook'\npath = 'hook{number}'"),
        10..17 => format!("type = 'schedule'\ncron = '{} 3 1 1 *'", number % 60),
        17..19 => "type = 'feed'\nurl = 'feed.xml'\nevery = '15 min'".into(),
        _ => "type = 'file_change'\npath = 'inbox'".into(),
    };
    let rest = "[nodes.some]\ntype = 'filter'\ninput = 'start'\ncondition = 'item.body.n >= 0'\n[nodes.nap]\ntype = 'wait'\ninput = 'some'\nduration = '3 days'
[nodes.log]\ntype = 'write_file'\ninput = 'nap'\npath = 'log.txt'\nappend = true\ntext = 'Done with {{ item.body.n }}'";
    format!("version = 1\n[nodes.start]\n{trigger}\n{rest}\n")
}

/// The process's resident megabytes, and the seconds of CPU that it has used.
fn usage(process: u32) -> Outcome<(f64, f64)> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kibibytes: f64 =
        status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next()).ok_or("no VmRSS")?.parse()?;
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let ticks: f64 = stat
        .rsplit(") ")
        .next()
        .unwrap_or_default()
        .split(' ')
        .skip(11)
        .take(2)
        .filter_map(|ticks| ticks.parse::<f64>().ok())
        .sum();
    Ok((kibibytes * 1024.0 / 1e6, ticks / 100.0))
}

fn rest(folder: &Path, host: u32) -> Outcome<()> {
    let origin = loop {
        let flows = output(folder, &["flows", "--json"])?;
        if let Some(at) = flows.find("http://127.0.0.1:") {
            break flows[at..].split("/hooks").next().unwrap_or_default().to_owned();
        }
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        let client = reqwest::Client::builder().no_proxy().build()?;
        for n in 0..WAITING_RUNS {
            client
                .post(format!("{origin}/hooks/hook{}", n * 20 % FLOWS))
                .body(format!("{{\"n\": {n}}}"))
                .send()
                .await?
                .error_for_status()?;
        }
        Outcome::Ok(())
    })?;
    std::thread::sleep(Duration::from_secs(2));
    let waiting = output(folder, &["runs", "--json", "--status", "waiting"])?.matches("\"id\"").count();
    let (_, before) = usage(host)?;
    std::thread::sleep(AT_REST);
    let (megabytes, after) = usage(host)?;
    println!(
        "| {FLOWS} enabled flows and {waiting} waiting runs, at rest | {megabytes:.0} MB, {:.2}% of a core |",
        (after - before) / AT_REST.as_secs_f64() * 100.0
    );
    Ok(())
}

fn long_history(folder: &Path) -> Outcome<()> {
    // Copies of a real run's record.
    rusqlite::Connection::open(folder.join("home/tadka.db"))?.execute_batch(&format!(
        "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < {STORED_RUNS})
         INSERT INTO runs (flow, snapshot, trigger, status, is_hosted, started, ended, bytes)
         SELECT flow, snapshot, trigger, 'ok', 1, started, ended, bytes FROM counter, (SELECT * FROM runs ORDER BY id DESC LIMIT 1)"
    ))?;
    for arguments in [
        &["runs"][..],
        &["runs", "--json"],
        &["runs", "--flow", "0.toml"],
        &["runs", "--status", "ok"],
        &["runs", "--status", "waiting"],
    ] {
        let time = |_| {
            let started = Instant::now();
            output(folder, arguments).map(|_| started.elapsed())
        };
        let mut times = (0..11).map(time).collect::<Outcome<Vec<_>>>()?;
        times.sort();
        println!("| `tadka {}` with a million runs stored | {} ms |", arguments.join(" "), times[5].as_millis());
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = folder.path();
    std::fs::create_dir(folder.join("inbox"))?;
    std::fs::write(folder.join("feed.xml"), "<rss><channel><item><guid>1</guid></item></channel></rss>")?;
    let mut host = tadka(folder, &["serve", "--port", "0"]).spawn()?;
    let enable_all = || {
        while !output(folder, &["flows", "--json"])?.contains("\"is_serving\":true") {}
        for number in 0..FLOWS {
            std::fs::write(folder.join(format!("{number}.toml")), flow(number))?;
            output(folder, &["enable", &format!("{number}.toml"), "--yes"])?;
        }
        println!("| the host | |\n|---|---|");
        rest(folder, host.id())
    };
    let measured = enable_all();
    _ = host.kill();
    host.wait()?;
    measured.and_then(|()| long_history(folder))
}
