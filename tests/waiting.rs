//! Runs that wait for days, or for approval.

use serde_json::json;

use crate::assert_has;
use crate::support::{Answer, Project, Server, Simulation, chain, eventually, rss};

#[test]
fn a_wait_of_days_outlasts_a_crash_and_an_edit() {
    let (early, late) = (Server::sink(), Server::sink());
    let nodes = [
        ("nap", "wait", "duration = '3 days'"),
        ("late", "http", &*late.post()),
        ("early", "http", &format!("input = 'start'\n{}", early.post())),
    ];
    let project = Project::started_by("schedule", "cron = '0 9 5 1 *'\ntimezone = 'UTC'", &nodes);
    Simulation::start(&project, "2027-01-05T08:59:00Z").pass_until("2027-01-05T10:00:00Z");
    assert_eq!((&project.runs()[0]["status"], early.requests().len()), (&json!("waiting"), 1));

    project.write("flow.toml", project.read("flow.toml").replace("json = '{{ item }}'", "json.edited = true"));
    let machine = Simulation::start(&project, "2027-01-08T08:59:59Z");
    assert!(late.requests().is_empty());
    machine.jump_to("2027-01-08T09:00:00Z");
    project.await_statuses(&["ok"]);
    assert_eq!((late.received("time"), early.requests().len()), (json!(["2027-01-05T09:00:00Z"]), 1));
}

#[test]
fn a_run_by_hand_with_a_long_wait_stops_and_can_be_cancelled() {
    let project = Project::with(&[
        ("nap", "wait", "duration = '3 days'"),
        ("all", "aggregate", "fields = {}\neven_if_empty = true"),
    ]);
    let ran = project.run(json!({}));
    assert_eq!((ran.code, &ran.json()["status"], &ran.json()["output"]["all"]), (3, &json!("waiting"), &json!([])));
    assert_eq!(project.tadka(&["resume", "1", "--json"]).json()["wakes"], ran.json()["wakes"]);
    assert_eq!(project.tadka(&["cancel", "1"]).code, 0);
    project.await_statuses(&["cancelled"]);
}

#[test]
fn approval_shows_the_exact_requests_and_sends_only_those() {
    let (before, sink) = (Server::sink(), Server::sink());
    let nodes = [
        ("log", "http", &*before.post()),
        ("each", "split", "list = '{{ item.body }}'"),
        ("post", "http", &format!("{}\napprove = true", sink.post())),
    ];
    let project = Project::started_by("webhook", "path = 'in'", &nodes);
    let host = project.serve(&["flow.toml"]);
    for (body, statuses) in
        [(json!([{ "n": 1 }, { "n": 2 }]), &["waiting"][..]), (json!([{ "n": 3 }]), &["waiting"; 2])]
    {
        host.post("in", body);
        project.await_statuses(statuses);
    }
    eventually("the notice", || project.read("host.log").contains("run 2 is waiting for your approval"));
    drop(host);
    let _host = project.serve(&["flow.toml"]);
    assert_eq!(project.tadka(&["runs", "1", "--json"]).held("body"), json!([{ "n": 1 }, { "n": 2 }]));
    assert_eq!(project.tadka(&["resume", "1"]).code, 3);
    assert!(sink.requests().is_empty());

    assert_eq!(
        [&["approve", "1"][..], &["approve", "1"], &["approve", "2", "--deny"]]
            .map(|arguments| project.tadka(arguments).code),
        [0, 2, 0]
    );
    project.await_statuses(&["ok", "cancelled"]);
    assert_eq!((sink.received("n"), before.requests().len()), (json!([1, 2]), 2));
}

#[test]
fn approval_covers_a_sub_flows_writes_and_a_denied_entry_does_not_come_again() {
    let sink = Server::sink();
    let project = Project::with(&[
        ("news", "feed", "url = 'news.xml'\nonly_new = true"),
        ("call", "flow", "path = 'inner.toml'\napprove = true"),
    ]);
    project.write("inner.toml", chain(&[("post", "http", &sink.post())]));
    project.write("news.xml", rss(&["a", "b"]));
    let asked = project.run(json!({}));
    assert_eq!((asked.code, &asked.json()["held"][0]["node"]), (3, &json!("call/post")));
    assert_has!(asked.stderr, "tadka approve 1");
    assert_eq!(project.tadka(&["approve", "1", "--json"]).json()["held"][0]["request"]["body"]["title"], "b");
    project.tadka(&["approve", "1", "--deny"]);
    project.run(json!({})).ok();
    assert_eq!(sink.received("title"), json!(["a"]));
}

#[test]
fn a_cancelled_runs_entries_do_not_come_again() {
    let project =
        Project::with(&[("news", "feed", "url = 'news.xml'\nonly_new = true"), ("nap", "wait", "duration = '3 days'")]);
    project.write("news.xml", rss(&["a"]));
    assert_eq!(
        [project.run(json!({})).code, project.tadka(&["cancel", "1"]).code, project.run(json!({})).code],
        [3, 0, 0]
    );
}

#[test]
fn a_run_at_work_in_the_host_can_be_cancelled() {
    let stuck = Server::new(|_| Answer::never());
    let endless = ("spin", "script", "input = 'start'\ncode = 'loop {}'\ntimeout = '1h'");
    let project = Project::started_by(
        "webhook",
        "path = 'in'",
        &[("get", "http", &format!("url = '{}'\ntimeout = '1h'", stuck.url("/")))],
    );
    project.write("spin.toml", crate::support::triggered("webhook", "path = 'spin'", &[endless]));
    let host = project.serve(&["flow.toml", "spin.toml"]);
    host.post("in", json!({}));
    host.post("spin", json!({}));
    eventually("the read", || stuck.requests().len() == 1);
    assert_eq!(["1", "2"].map(|run| project.tadka(&["cancel", run]).code), [0; 2]);
    project.await_statuses(&["cancelled"; 2]);
}
