//! Times whole `tadka` commands, from the start of the process to its end: `cargo bench --bench commands`.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const FILTER: &str = "type = 'filter'\ncondition = 'item.amount > 100'";
const SET: &str = "type = 'set'\nfields.total = '{{ item.amount * item.qty }}'";
const SORT: &str = "type = 'sort'\nby = '{{ item.total }}'\ndescending = true";
const LOOK_BACK: &str = "type = 'set'\nfields.total = '{{ nodes.n0.amount + 1 }}'";
const SCRIPT: &str = "type = 'script'\ncode = 'item.name = item.name.trim().to_upper(); item'";
const CSV_TO_CSV: [&str; 3] =
    ["type = 'read_file'\npath = 'rows.csv'\nbatch = 1000", SET, "type = 'write_file'\npath = 'out.csv'"];

/// The live run comes first, so that there is a run to list, replay and open.
const COMMANDS: [&str; 6] = [
    "run flow.toml --json",
    "run flow.toml --json --dry-run",
    "check flow.toml",
    "runs",
    "replay flow.toml --last 1",
    "runs 1",
];

struct Case {
    name: String,
    /// Each follows the one before it, after a manual trigger.
    nodes: Vec<String>,
    records: usize,
    /// Makes the run's input. With none, the records are in `rows.csv`.
    record: Option<fn(usize) -> Value>,
}

fn plain(id: usize) -> Value {
    json!({ "id": id, "name": format!("customer-{id}"), "amount": id * 7919 % 1000, "qty": id % 7 + 1 })
}

fn with(id: usize, key: String, value: Value) -> Value {
    let mut record = plain(id);
    record[key] = value;
    record
}

fn cases(sink: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |name: &str, sizes: &[usize], nodes: &[&str], record| {
        cases.extend(sizes.iter().map(|&records| Case {
            name: format!("{records} {name}"),
            nodes: nodes.iter().map(|node| (*node).to_owned()).collect(),
            records,
            record,
        }));
    };
    add("item, three nodes", &[1], &[FILTER, SET], Some(plain));
    add(
        "items through `filter`, `set` and `sort`",
        &[10, 10_000, 100_000, 1_000_000],
        &[FILTER, SET, SORT],
        Some(plain),
    );
    add("items through a script", &[10_000, 100_000], &[SCRIPT], Some(plain));
    add(
        "items 30 levels deep",
        &[1_000, 10_000],
        &[FILTER, SET, SORT],
        Some(|id| with(id, "deep".into(), (0..30).fold(json!(id), |inner, _| json!({ "in": inner })))),
    );
    add(
        "items with 20 kB of text",
        &[100, 1_000],
        &[FILTER, SET, SORT],
        Some(|id| with(id, "text".into(), "Some \"words\" é. ".repeat(1_200).into())),
    );
    add(
        "items that differ in their keys",
        &[10_000, 100_000],
        &[FILTER, SET, SORT],
        Some(|id| with(id, format!("key{id}"), id.into())),
    );
    add("CSV rows in batches, through `set` to CSV", &[100_000, 1_000_000], &CSV_TO_CSV, None);
    add(
        "items, a POST for each",
        &[1_000, 10_000],
        &[&format!("type = 'http'\nurl = '{sink}'\njson = '{{{{ item }}}}'")],
        Some(plain),
    );
    cases.extend([5, 500, 5_000].map(|nodes| Case {
        name: format!("{nodes} nodes that look back to the first"),
        nodes: vec![LOOK_BACK.into(); nodes - 1],
        records: 1,
        record: Some(plain),
    }));
    cases
}

fn prepare(folder: &Path, case: &Case) -> std::io::Result<()> {
    let nodes = case
        .nodes
        .iter()
        .zip(1..)
        .map(|(node, number)| format!("[nodes.n{number}]\ninput = 'n{}'\n{node}\n", number - 1));
    std::fs::write(
        folder.join("flow.toml"),
        format!("version = 1\n[nodes.n0]\ntype = 'manual'\n{}", nodes.collect::<String>()),
    )?;
    let Some(record) = case.record else {
        let rows: String =
            (1..=case.records).map(|id| format!("{id},c{id},{},{}\n", id * 7919 % 1000, id % 7 + 1)).collect();
        std::fs::write(folder.join("input.json"), "{}")?;
        return std::fs::write(folder.join("rows.csv"), format!("id,name,amount,qty\n{rows}"));
    };
    std::fs::write(
        folder.join("input.json"),
        format!("[{}]", (1..=case.records).map(|id| record(id).to_string()).collect::<Vec<_>>().join(",")),
    )
}

/// The median of as many tries as fit in half a second, up to 21.
fn milliseconds(folder: &Path, words: &str) -> Result<f64, Box<dyn Error>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tadka"));
    command
        .args(words.split(' '))
        .args(words.starts_with("run ").then_some(["--input", "input.json"]).into_iter().flatten());
    command.current_dir(folder).env("TADKA_HOME", folder.join("home")).env("NO_PROXY", "*").stdout(Stdio::null());
    let mut times = Vec::new();
    while times.len() < 21 && times.iter().sum::<f64>() < 500.0 {
        let started = Instant::now();
        let output = command.output()?;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Runtime::new()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let sink = format!("http://{}/", listener.local_addr()?);
    runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(async |_: String| "ok")).await });

    println!("| ms | `run` | dry | `check` | `runs` | `replay` | `runs RUN` |\n|---|---|---|---|---|---|---|");
    for case in cases(&sink) {
        // On disk, where the system's temporary folder may be in memory and make the journal look free.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        prepare(folder.path(), &case)?;
        let times = COMMANDS
            .iter()
            .map(|words| milliseconds(folder.path(), words).map(|time| format!("{time:.0}")))
            .collect::<Result<Vec<_>, _>>()?;
        println!("| {} | {} |", case.name, times.join(" | "));
    }
    Ok(())
}
