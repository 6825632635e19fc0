//! A run that stops goes on from where it was, and repeats no finished write.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Ran, Server, eventually};

fn three() -> Value {
    json!([{ "n": 1 }, { "n": 2 }, { "n": 3 }])
}

/// Never answers the second request.
fn hanging_once() -> Server {
    Server::new(
        |request| if request.number == 1 { Answer::never() } else { Answer::json(json!({ "id": request.number })) },
    )
}

#[test]
fn killed_between_writes_it_sends_only_the_rest_with_the_same_now() {
    let sink = Server::sink();
    let project = Project::with(&[
        ("stamp", "set", "fields.at = '{{ now }}'"),
        ("post", "http", &format!("{}\nrate = '1/h'", sink.post())),
    ]);
    for sent in [1, 2] {
        project.kill_once(&three(), || project.has_recorded_writes(sent));
    }
    assert_eq!(project.run(three()).ok()["id"], "1");
    assert_eq!(sink.received("n"), json!([1, 2, 3]));
    assert_eq!(sink.received("at")[0], sink.received("at")[2]);
}

#[test]
fn a_write_caught_in_flight_waits_for_the_user() {
    for (choice, sent, finished) in
        [("--resend", json!([1, 2, 2, 3]), json!([1, 2, 3])), ("--skip", json!([1, 2, 3]), json!([1, 3]))]
    {
        let sink = hanging_once();
        let project = Project::with(&[("post", "http", &sink.post())]);
        project.kill_once(&three(), || sink.requests().len() == 2);
        for again in [project.run(three()), project.tadka(&["resume", "1", "--json"])] {
            assert_eq!((again.code, &again.json()["status"]), (3, &json!("uncertain")));
            assert_has!(again.stderr, "item 2", "tadka resume 1 --skip");
        }
        project.write("flow.toml", "edited meanwhile");
        assert_eq!(project.tadka(&["resume", "1", choice, "--json"]).column("post", "n"), finished);
        assert_eq!(sink.received("n"), sent);
        assert_has!(project.tadka(&["resume", "1"]).stderr, "has finished");
    }
}

#[test]
fn an_idempotent_write_caught_in_flight_is_sent_again() {
    let sink = hanging_once();
    let project = Project::with(&[("post", "http", &format!("{}\nidempotent = true", sink.post()))]);
    project.kill_once(&three(), || sink.requests().len() == 2);
    assert_eq!(project.run(three()).output("post")[0]["response"]["body"]["id"], 0);
    assert_eq!(sink.received("n"), json!([1, 2, 2, 3]));
}

#[test]
fn a_write_that_times_out_is_uncertain_and_fresh_starts_over() {
    let sink = hanging_once();
    let project =
        Project::with(&[("post", "http", &format!("{}\ntimeout = '2s'\nretries = 3\non_error = 'skip'", sink.post()))]);
    assert_eq!(project.run(three()).code, 3);
    Ran::of(project.spawn(&["run", "flow.toml", "--json", "--fresh", "--input", "-"], &three().to_string())).ok();
    assert_eq!(sink.received("n"), json!([1, 2, 1, 2, 3]));
    assert_has!(project.tadka(&["resume", "1"]).stderr, "was cancelled");
}

#[test]
fn a_failed_run_resumes_from_the_failed_item() {
    let sink = Server::new(|request| Answer::status(if request.number == 1 { 500 } else { 200 }));
    let project = Project::with(&[("post", "http", &sink.post())]);
    project.run(three()).failure_at("post");
    assert_eq!(project.tadka(&["resume", "1", "--json"]).column("post", "n"), json!([1, 2, 3]));
    assert_eq!(sink.received("n"), json!([1, 2, 2, 3]));
}

#[cfg(unix)]
#[test]
fn ctrl_c_lets_the_write_in_flight_finish() {
    let project = Project::with(&[(
        "log",
        "command",
        "run = ['sh', '-c', 'echo $0 >> log; until [ -e go ]; do sleep 0.01; done', '{{ item.n }}']\nrate = '1/s'",
    )]);
    let child = project.start(&three());
    eventually("the first command", || project.path("log").exists());
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    project.write("go", "");
    let stopped = Ran::of(child);
    assert_eq!((stopped.code, &stopped.json()["status"]), (3, &json!("interrupted")));
    project.run(three()).ok();
    assert_eq!(project.read("log"), "1\n2\n3\n");
}

#[test]
fn a_database_that_cannot_be_used_stops_the_run_before_any_write() {
    let sink = Server::sink();
    let project = Project::with(&[("post", "http", &sink.post())]);
    project.run(json!([])).ok();
    project.database().pragma_update(None, "user_version", 99).unwrap();
    assert_has!(project.run(three()).failure_at(""), "newer Tadka");
    std::fs::write(project.home().join("tadka.db"), "not a database, though long enough to have a header".repeat(9))
        .unwrap();
    assert_has!(project.run(three()).failure_at(""), "tadka.db");
    assert!(sink.requests().is_empty());
}
