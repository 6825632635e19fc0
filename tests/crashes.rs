//! The serving host is killed, stopped, or runs out of disk.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Answer, Project, Server, eventually};

fn await_rest(project: &Project) -> Vec<Value> {
    eventually("every run to end", || {
        project.runs().iter().all(|run| !matches!(run["status"].as_str(), Some("queued" | "running" | "interrupted")))
    });
    project.runs()
}

/// `TADKA_TEST_KILLS` sets how many times.
fn kill_under_load(is_idempotent: bool) {
    let kills = std::env::var("TADKA_TEST_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let sink = Server::new(|request| Answer::status(200).after(Duration::from_millis(request.number as u64 % 5)));
    let post = |path| {
        format!("url = '{}/{{{{ item.body.n }}}}'\nmethod = 'POST'\nidempotent = {is_idempotent}", sink.url(path))
    };
    let project = Project::started_by(
        "webhook",
        "path = 'in'",
        &[
            ("first", "http", &post("/first")),
            ("nap", "wait", "duration = '20ms'"),
            ("second", "http", &post("/second")),
        ],
    );
    let (random, numbers, acknowledged) =
        (&mut fastrand::Rng::with_seed(13), AtomicU64::new(0), Mutex::new(Vec::new()));
    for _ in 0..kills {
        let host = project.serve(&["flow.toml"]);
        host.url("");
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    while let number = numbers.fetch_add(1, Ordering::Relaxed)
                        && let answer = host.post("in", json!({ "n": number }))
                        && answer.status == 202
                        && let Ok(body) = serde_json::from_str::<Value>(&answer.body)
                    {
                        acknowledged.lock().unwrap().push((number, body["id"].clone()));
                        std::thread::sleep(Duration::from_millis(5));
                    }
                });
            }
            std::thread::sleep(Duration::from_millis(random.u64(5..250)));
            host.signal("KILL");
        });
    }
    let _host = project.serve(&["flow.toml"]);
    let statuses: HashMap<Value, Value> =
        await_rest(&project).into_iter().map(|run| (run["id"].clone(), run["status"].clone())).collect();
    let mut arrivals: HashMap<String, usize> = HashMap::new();
    sink.requests().into_iter().for_each(|request| *arrivals.entry(request.path).or_default() += 1);

    let uncertain = statuses.values().filter(|status| *status == "uncertain").count();
    assert!(
        statuses.values().all(|status| status == "ok" || (status == "uncertain" && !is_idempotent)),
        "{statuses:?}"
    );
    let repeated = arrivals.values().filter(|times| **times > 1).count();
    assert!(is_idempotent || repeated == 0);
    let acknowledged = acknowledged.into_inner().unwrap();
    for (number, run) in &acknowledged {
        let has_both_writes =
            ["first", "second"].iter().all(|write| arrivals.contains_key(&format!("/{write}/{number}")));
        assert!(has_both_writes || statuses[run] == "uncertain", "webhook {number} was lost");
    }
    assert!(acknowledged.len() > kills && uncertain + repeated > 0, "no kill caught a write in flight");
    eprintln!("{kills} kills, {} acknowledged, {uncertain} uncertain, {repeated} writes repeated", acknowledged.len());
}

#[test]
fn killed_under_load_no_webhook_is_lost_and_no_write_repeated() {
    kill_under_load(false);
}

#[test]
fn killed_under_load_every_idempotent_run_finishes() {
    kill_under_load(true);
}

#[test]
fn sigterm_finishes_the_write_in_flight_and_the_next_start_does_the_rest() {
    let step = "run = ['sh', '-c', 'echo $0 >> log; until [ -e go ]; do sleep 0.01; done', '{{ item }}']";
    let project = Project::started_by(
        "webhook",
        "path = 'in'",
        &[("each", "split", "list = [1, 2, 3]"), ("step", "command", step)],
    );
    let host = project.serve(&["flow.toml"]);
    host.post("in", json!({}));
    eventually("the first write", || project.path("log").exists());
    host.signal("TERM");
    eventually("the host to begin stopping", || project.read("host.log").contains("stopping"));
    project.write("go", "");
    assert_eq!((host.exit_code(), project.read("log").as_str()), (Some(0), "1\n"));
    let _host = project.serve(&[]);
    project.await_statuses(&["ok"]);
    assert_eq!(project.read("log"), "1\n2\n3\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_new_work_and_corrupts_nothing() {
    let sink = Server::sink();
    let project = Project::started_by(
        "webhook",
        "path = 'in'",
        &[("post", "http", &format!("url = '{}'\njson.n = '{{{{ item.body.n }}}}'", sink.url("/")))],
    );
    // A limit on the size of files fails writes as a full disk does, and needs no privileges.
    let host = project.serve_after("trap '' XFSZ", &["flow.toml"]);
    let limit_files = |bytes: &str| {
        assert!(
            std::process::Command::new("prlimit")
                .args([format!("--pid={}", host.id()), format!("--fsize={bytes}:")])
                .status()
                .unwrap()
                .success()
        )
    };
    limit_files("1000000");
    let deliver = |n: usize| host.post("in", json!({ "n": n, "pad": "x".repeat(40_000) }));
    let accepted = (0..100).take_while(|n| deliver(*n).status == 202).count();
    assert!((1..100).contains(&accepted));
    crate::assert_has!(project.read("host.log"), "failing", "database");

    limit_files("unlimited");
    assert_eq!(deliver(accepted).status, 202);
    let runs = await_rest(&project);
    assert!(
        runs.len() == accepted + 1 && runs.iter().all(|run| run["status"] == "ok" || run["status"] == "uncertain"),
        "{runs:?}"
    );
    let mut received: Vec<u64> = sink.requests().iter().map(|request| request.json()["n"].as_u64().unwrap()).collect();
    received.sort();
    assert!(received.into_iter().eq(0..=accepted as u64));
    assert_eq!(
        project.database().query_one("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
}
