//! Triggers that look at a feed, a page or a folder.

use std::io::Write;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::assert_has;
use crate::support::{Answer, Project, Server, Simulation, eventually, rss};

/// Serves whatever is put in the cell, with an ETag. Nothing there is a 503.
fn changing(first: &str) -> (Server, impl Fn(&str) + use<>) {
    let content = Arc::new(Mutex::new((0, first.to_owned())));
    let served = content.clone();
    let server = Server::new(move |request| {
        let (version, body) = served.lock().unwrap().clone();
        let tag = format!("\"v{version}\"");
        match request.header("if-none-match") {
            _ if body.is_empty() => Answer::status(503),
            Some(known) if known == tag => Answer::status(304),
            _ => Answer::body(body).header("etag", &tag),
        }
    });
    (server, move |body: &str| {
        let mut content = content.lock().unwrap();
        *content = (content.0 + 1, body.to_owned());
    })
}

fn polling(type_name: &str, source: &Server, settings: &str, sink: &Server) -> Project {
    Project::started_by(
        type_name,
        &format!("url = '{}'\nevery = '1 min'\n{settings}", source.url("/")),
        &[("post", "http", &sink.post())],
    )
}

fn at(minute: u32) -> String {
    format!("2027-01-05T10:{minute:02}:00Z")
}

#[test]
fn of_500_entries_none_is_sent_and_then_each_new_one_once() {
    let old: String = (0..500).map(|n| format!("<item><guid>{n}</guid><title>old</title></item>")).collect();
    let feed = |before: &str, after: &str| format!("<rss><channel>{before}{after}</channel></rss>");
    let ((source, put), sink) = (changing(&feed(&old, "")), Server::sink());
    let project = polling("feed", &source, "", &sink);
    let machine = Simulation::start(&project, &at(0));
    machine.pass_until(&at(3));
    assert!(sink.requests().is_empty() && project.runs().is_empty());
    assert!(source.requests()[1..].iter().all(|request| request.header("if-none-match") == Some("\"v0\"")));

    let third = old.match_indices("<item>").nth(2).unwrap().0;
    put(&feed(
        &old[..third].replace("old", "edited"),
        &format!("<item><guid>n</guid><title>new</title></item>{}", &old[third..]),
    ));
    machine.pass_until(&at(6));
    assert_eq!(sink.received("title"), json!(["new"]));
    project.await_statuses(&["ok"]);
}

#[test]
fn the_next_poll_sends_what_a_failure_left_though_the_feed_is_unchanged() {
    let ((source, put), sink) =
        (changing(&rss(&[])), Server::new(|request| Answer::status(if request.number == 1 { 500 } else { 200 })));
    let project = polling("feed", &source, "", &sink);
    let machine = Simulation::start(&project, &at(0));
    put(&rss(&["a", "b", "c"]));
    machine.pass_until(&at(4));
    assert_eq!(sink.received("title"), json!(["a", "b", "b", "c"]));
    project.await_statuses(&["failed", "ok"]);
}

#[test]
fn a_source_that_is_down_shows_as_failing_is_asked_less_often_and_recovers() {
    let ((source, put), sink) = (changing(&rss(&["old"])), Server::sink());
    let project = polling("feed", &source, "", &sink);
    let machine = Simulation::start(&project, &at(0));
    put("");
    let before = source.requests().len();
    machine.pass_until(&at(10));
    assert_has!(machine.trigger().failing.unwrap(), "503");
    assert_eq!(source.requests().len() - before, 4);
    put(&rss(&["old", "during", "after"]));
    machine.pass_until(&at(20));
    assert_eq!((machine.trigger().failing, sink.received("title")), (None, json!(["during", "after"])));
}

#[test]
fn a_feed_that_is_down_when_it_is_enabled_sends_none_of_its_old_entries() {
    let ((source, put), sink) = (changing(""), Server::sink());
    let project = polling("feed", &source, "", &sink);
    let machine = Simulation::start(&project, &at(0));
    for (titles, minute) in [(&["old"][..], 5), (&["old", "new"], 10)] {
        put(&rss(titles));
        machine.pass_until(&at(minute));
    }
    assert_eq!(sink.received("title"), json!(["new"]));
}

#[test]
fn only_the_watched_text_of_a_page_counts_as_a_change() {
    let page = |price: &str, other: &str| {
        format!("<p>{other}</p><div class=price>\n <b>{price}</b> EUR<script>{other}</script></div>")
    };
    let ((source, put), sink) = (changing(&page("9", "a")), Server::sink());
    let project = polling("page_change", &source, "selector = '.price'", &sink);
    let machine = Simulation::start(&project, &at(0));
    for (minute, html) in (1..).zip([page("9", "b"), page("8", "b"), page("9", "b"), "<p>Log in".into()]) {
        put(&html);
        machine.pass_until(&at(minute));
    }
    assert_eq!(
        (sink.received("previous"), sink.received("text")),
        (json!(["9 EUR", "8 EUR"]), json!(["8 EUR", "9 EUR"]))
    );
    assert_has!(machine.trigger().failing.unwrap(), "nothing that \".price\" selects");
}

#[test]
fn a_file_that_is_copied_slowly_starts_one_run_with_all_of_it() {
    let sink = Server::sink();
    let nodes = [("read", "read_file", "path = '{{ item.path }}'"), ("post", "http", &*sink.post())];
    let project = Project::started_by("file_change", "path = 'inbox'\npattern = '*.txt'", &nodes);
    ["inbox/other.csv", "inbox/there already.txt"].iter().for_each(|name| project.write(name, ""));
    let host = project.serve(&["flow.toml"]);
    let mut file = std::fs::File::create(project.path("inbox/NEW.TXT")).unwrap();
    for _ in 0..40 {
        file.write_all(b"x").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    project.await_statuses(&["ok"]);
    drop(host);

    project.write("inbox/while off.txt", "later");
    let _host = project.serve(&["flow.toml"]);
    project.await_statuses(&["ok", "ok"]);
    assert_eq!(sink.received("text"), json!(["x".repeat(40), "later"]));
    std::fs::remove_dir_all(project.path("inbox")).unwrap();
    eventually("the trigger to show as failing", || {
        project.flows()[0]["triggers"][0]["failing"].to_string().contains("no such folder")
    });
}
