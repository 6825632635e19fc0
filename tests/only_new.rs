//! Each entry of a feed is handled once.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Ran, Server, chain, eventually, rss};

fn watching(nodes: &[(&str, &str, &str)], titles: &[&str]) -> Project {
    let project = Project::with(&[&[("news", "feed", "url = 'news.xml'\nonly_new = true")], nodes].concat());
    project.write("news.xml", rss(titles));
    project
}

/// Fails for whichever title is put in the cell.
fn failing_for(title: &'static str) -> (Server, Arc<Mutex<&'static str>>) {
    let failing = Arc::new(Mutex::new(title));
    let seen = failing.clone();
    (
        Server::new(move |request| {
            Answer::status(if request.json()["title"] == *seen.lock().unwrap() { 500 } else { 200 })
        }),
        failing,
    )
}

#[test]
fn dry_dry_and_live_see_the_same_entries_oldest_first() {
    let project = watching(&[], &["a", "b"]);
    let titles = |ran: Ran| ran.column("news", "title");
    for expected in [json!(["a", "b"]), json!(["c"]), json!([])] {
        assert_eq!(
            [titles(project.dry(json!({}))), titles(project.dry(json!({}))), titles(project.run(json!({})))],
            [(); 3].map(|()| expected.clone())
        );
        project.write("news.xml", rss(&["a", "b", "c"]).replace("<title>a", "<title>edited a"));
    }
}

#[test]
fn entries_with_no_id_are_told_apart_on_every_fetch() {
    let project = watching(&[], &[]);
    let feed = |titles: &[&str]| {
        let items: String = titles.iter().map(|title| format!("<item><title>{title}</title><link>http://example.com/</link></item><item><description>{title}!</description></item>")).collect();
        format!("<rss><channel><link>http://example.com/</link>{items}</channel></rss>")
    };
    for (titles, new) in [(&["a"][..], 2), (&["a"], 0), (&["b", "a"], 2)] {
        project.write("news.xml", feed(titles));
        assert_eq!(project.run(json!({})).output("news").as_array().unwrap().len(), new);
    }
}

#[test]
fn after_a_failure_the_unfinished_entries_come_again() {
    let (sink, failing) = failing_for("b");
    let project = watching(&[("post", "http", &sink.post())], &["a", "b", "c"]);
    project.run(json!({})).failure_at("post");
    *failing.lock().unwrap() = "";
    project.write("news.xml", rss(&["d"]));
    project.run(json!({})).ok();
    project.run(json!({})).ok();
    assert_eq!(sink.received("title"), json!(["a", "b", "b", "c", "d"]));
}

#[test]
fn an_entry_that_comes_again_repeats_none_of_its_finished_writes() {
    let (first, (last, failing)) = (Server::sink(), failing_for("b"));
    let project = watching(
        &[
            ("call", "flow", "path = 'inner.toml'"),
            ("log", "write_file", "path = 'log.txt'\ntext = '{{ item.title }}'\nappend = true"),
            ("last", "http", &last.post()),
        ],
        &["a", "b"],
    );
    project.write("inner.toml", chain(&[("first", "http", &first.post())]));
    project.run(json!({})).failure_at("last");
    *failing.lock().unwrap() = "";
    project.write("news.xml", rss(&["a", "b", "c"]));
    let held: Value =
        project.dry(json!({})).ok()["held"].as_array().unwrap().iter().map(|held| held["node"].clone()).collect();
    assert_eq!(held, json!(["call/first", "log", "last", "last"]));
    project.run(json!({})).ok();
    assert_eq!((first.received("title"), project.read("log.txt")), (json!(["a", "b", "c"]), "a\nb\nc\n".into()));
    assert_eq!(last.received("title"), json!(["a", "b", "b", "c"]));
    assert_eq!(last.requests()[2].json()["response"]["body"]["id"], 7);
}

#[test]
fn after_three_failures_an_entry_is_set_aside_and_shown() {
    let (sink, failing) = failing_for("a");
    let project = watching(&[("post", "http", &sink.post())], &["a", "b"]);
    assert_eq!([(); 3].map(|()| project.run(json!({})).code), [1; 3]);
    let fourth = project.run(json!({}));
    assert_eq!(fourth.column("post", "title"), json!(["b"]));
    assert_has!(fourth.stderr, "\"a\" failed 3 times and is set aside");
    *failing.lock().unwrap() = "";
    assert_eq!(project.tadka(&["run", "flow.toml", "--json", "--fresh"]).column("post", "title"), json!(["a"]));
}

#[test]
fn a_digest_outlasts_its_receivers_outage() {
    let sink = Server::new(|request| Answer::status(if request.number < 4 { 500 } else { 200 }));
    let project = watching(
        &[("all", "aggregate", "fields.count = '{{ items.len() }}'"), ("post", "http", &sink.post())],
        &["a", "b"],
    );
    assert_eq!([(); 6].map(|()| project.run(json!({})).code), [1, 1, 1, 1, 0, 0]);
    assert_eq!(sink.received("count"), json!([2, 2, 2, 2, 2]));
}

#[test]
fn the_finished_writes_of_a_digest_are_not_repeated() {
    let (sink, failing) = failing_for("b");
    let nodes = [
        ("all", "aggregate", "fields.list = '{{ items }}'"),
        ("each", "split", "list = '{{ item.list }}'"),
        ("post", "http", &*sink.post()),
    ];
    let project = watching(&nodes, &["a", "b", "c"]);
    project.run(json!({})).failure_at("post");
    *failing.lock().unwrap() = "";
    assert_eq!([(); 2].map(|()| project.run(json!({})).code), [0; 2]);
    assert_eq!(sink.received("title"), json!(["a", "b", "b", "c"]));
}

#[test]
fn a_filtered_or_skipped_entry_is_seen() {
    let (sink, _) = failing_for("b");
    let project = watching(
        &[
            ("some", "filter", "condition = 'item.title != \"a\"'"),
            ("post", "http", &format!("{}\non_error = 'skip'", sink.post())),
        ],
        &["a", "b"],
    );
    project.run(json!({})).ok();
    assert_eq!(project.run(json!({})).ok()["nodes"]["news"]["items"], 0);
}

#[test]
fn two_runs_never_share_an_entry() {
    let sink = Server::sink();
    let project = watching(
        &[
            ("post", "http", &sink.post()),
            ("hold", "command", "run = ['sh', '-c', 'until [ -e go ]; do sleep 0.01; done']"),
        ],
        &["a"],
    );
    let first = project.start(&json!({}));
    eventually("the first run's write", || sink.requests().len() == 1);
    project.write("news.xml", rss(&["a", "b"]));
    let second = project.start(&json!({}));
    eventually("the second run's write", || sink.requests().len() == 2);
    project.write("go", "");
    assert_eq!([first, second].map(|child| Ran::of(child).column("hold", "title")), [json!(["a"]), json!(["b"])]);
}

#[test]
fn a_killed_run_keeps_its_entries_until_it_is_resumed() {
    let sink = Server::sink();
    let project = watching(&[("post", "http", &format!("{}\nrate = '1/h'", sink.post()))], &["a", "b"]);
    project.kill_once(&json!({}), || sink.requests().len() == 1 && project.has_recorded_writes(1));
    assert_eq!(project.run(json!({})).column("post", "title"), json!(["a", "b"]));
    assert_eq!(project.run(json!({})).output("post"), json!([]));
    assert_eq!(sink.received("title"), json!(["a", "b"]));
}
