//! Times whole `tadka` commands, from the start of the process to its end: `make bench`.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const FILTER_SET_SORT: [&str; 3] = [
    "type = 'filter'\ncondition = 'item.amount > 100'",
    "type = 'set'\nfields.total = '{{ item.amount * item.qty }}'",
    "type = 'sort'\nby = '{{ item.total }}'\ndescending = true",
];

struct Case {
    name: String,
    /// Each follows the one before it, after a manual trigger.
    nodes: Vec<String>,
    /// How many records the run's input has. `rows.csv` has as many.
    records: usize,
    is_input_given: bool,
}

fn cases() -> Vec<Case> {
    let case = |name: String, nodes: &[&str], records, is_input_given| Case {
        name,
        nodes: nodes.iter().map(|node| (*node).to_owned()).collect(),
        records,
        is_input_given,
    };
    let mut cases = vec![case("three nodes, one item".into(), &FILTER_SET_SORT[..2], 1, true)];
    for records in [100_000, 1_000_000] {
        let script = "type = 'script'\ncode = 'item.name = item.name.trim().to_upper(); item'";
        let csv = [
            "type = 'read_file'\npath = 'rows.csv'\nbatch = 1000",
            FILTER_SET_SORT[1],
            "type = 'write_file'\npath = 'out.csv'",
        ];
        cases.push(case(format!("{records} items through filter, set and sort"), &FILTER_SET_SORT, records, true));
        cases.push(case(format!("{records} items through a script"), &[script], records, true));
        cases.push(case(format!("{records} CSV rows in batches through set to CSV"), &csv, records, false));
    }
    cases.extend([500, 5_000].map(|nodes| {
        case(format!("a chain of {nodes} nodes, one item"), &[FILTER_SET_SORT[1]].repeat(nodes), 1, true)
    }));
    cases.extend([1_000, 10_000].map(|files| {
        case(format!("{files} files written"), &["type = 'write_file'\npath = 'out/{{ item.id }}.json'"], files, true)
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
    let records = (1..=case.records).map(|id| (id, format!("customer-{id}"), id * 7919 % 1000, id % 7 + 1));
    if case.is_input_given {
        let input: Value = records
            .map(|(id, name, amount, qty)| json!({ "id": id, "name": name, "amount": amount, "qty": qty }))
            .collect();
        return std::fs::write(folder.join("input.json"), input.to_string());
    }
    let rows: String = records.map(|(id, name, amount, qty)| format!("{id},{name},{amount},{qty}\n")).collect();
    std::fs::write(folder.join("rows.csv"), format!("id,name,amount,qty\n{rows}"))
}

fn median_milliseconds(folder: &Path, case: &Case, extra: &[&str]) -> Result<f64, Box<dyn Error>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tadka"));
    command
        .args(["run", "flow.toml", "--json"])
        .args(extra)
        .args(case.is_input_given.then_some(["--input", "input.json"]).into_iter().flatten());
    command.current_dir(folder).env("TADKA_HOME", folder.join("home")).stdout(Stdio::null());
    let mut times = Vec::new();
    while times.len() < 3 || (times.len() < 21 && times.iter().sum::<f64>() < 2_000.0) {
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
    println!("| `tadka run --json` | live | dry |\n|---|---|---|");
    for case in cases() {
        // On disk, where the system's temporary folder may be in memory and make the journal look free.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        prepare(folder.path(), &case)?;
        let (live, dry) = (
            median_milliseconds(folder.path(), &case, &[])?,
            median_milliseconds(folder.path(), &case, &["--dry-run"])?,
        );
        println!("| {} | {live:.0} ms | {dry:.0} ms |", case.name);
    }
    Ok(())
}
