//! Enabling, the history, approvals and replay.

use std::rc::Rc;

use egui::OutputCommand;
use serde_json::json;

use super::Window;
use crate::assert_has;
use crate::support::{Answer, Project, Server, chain, eventually};

/// A flow of `trigger`, then a POST to `sink` with these further settings.
fn posting(trigger: &str, sink: &Server, settings: &str) -> Rc<Project> {
    let project = Project::new();
    let post = format!("type = 'http'\ninput = 'start'\nmethod = 'POST'\nurl = '{}'\n{settings}", sink.url("/in"));
    project.write("flow.toml", format!("version = 1\n[nodes.start]\n{trigger}\n[nodes.post]\n{post}\n"));
    Rc::new(project)
}

const WEBHOOK: &str = "type = 'webhook'\npath = 'order'";
const MANUAL: &str = "type = 'manual'";

#[test]
fn a_flow_goes_live_only_through_its_review_and_the_switch_stops_it() {
    let sink = Server::sink();
    let project = posting("type = 'schedule'\nevery = '1s'", &sink, "json = { text = 'tick' }");
    let _host = project.serve(&[]);
    let mut window = Window::on(&project);

    window.click("Enable");
    window.see(r#""text": "tick""#);
    window.click("Cancel");
    assert_eq!((project.flows(), sink.requests().len()), (json!([]), 0));

    window.click("Enable");
    window.see(&format!("Held write 1: POST {}", sink.url("/in")));
    window.click("Enable this flow");
    window.see("Last run ok");
    assert_eq!(sink.received("text")[0], "tick");

    window.click("Enabled");
    window.see("This flow is not enabled");
    assert_eq!(project.flows(), json!([]));
}

#[test]
fn an_edit_is_marked_and_changes_nothing_live_until_it_is_enabled() {
    let sink = Server::sink();
    let project = posting(WEBHOOK, &sink, "json = { text = 'old' }");
    let host = project.serve(&[]);
    project.enable("flow.toml");
    let mut window = Window::on(&project);
    window.see("start: live");

    let card = window.centre_of("Node post");
    window.drag(card, card + egui::vec2(0.0, 90.0));
    assert!(window.shows("Unsaved") && !window.shows("Differs"));
    window.click("Node post");
    window.fill("json value 1", "new");
    window.see("Differs from what is live");
    window.save();
    host.post("order", json!({}));
    window.see("Last run ok");
    assert!(window.shows("Differs from what is live"));

    window.click("Review and enable");
    window.see(r#""text": "new""#);
    window.click("Enable this version");
    window.until("the mark to go", |window| !window.shows("Differs"));
    host.post("order", json!({}));
    eventually("the second write", || sink.requests().len() == 2);
    assert_eq!(sink.received("text"), json!(["old", "new"]));
}

#[test]
fn a_webhook_with_no_sample_lists_its_writers_and_its_url_can_be_copied() {
    let sink = Server::sink();
    let project = posting(WEBHOOK, &sink, "");
    let host = project.serve(&[]);
    let mut window = Window::on(&project);
    window.click("Enable");
    window.see("Nodes that write: post.");
    window.click("Enable this flow");
    let copy = window.centre_of("Copy the URL of start");
    window.button(copy, true);
    window.button(copy, false);
    assert_eq!(window.harness.output().platform_output.commands, [OutputCommand::CopyText(host.url("/hooks/order"))]);

    window.harness.remove_cursor();
    window.until("rest", |window| !window.harness.ctx.has_requested_repaint());
    drop(host);
    window.see("no host is serving");
}

#[test]
fn a_trigger_that_cannot_reach_its_source_says_so_on_its_card() {
    let (feeds, sink) = (Server::new(|_| Answer::status(404)), Server::sink());
    let project = posting(&format!("type = 'feed'\nurl = '{}'\nevery = '1s'", feeds.url("/feed.xml")), &sink, "");
    let _host = project.serve(&[]);
    project.enable("flow.toml");
    let mut window = Window::on(&project);
    window.see("start: failing");
    assert_has!(window.text(), "Trigger failing", "404");
}

#[test]
fn a_past_run_shows_its_items_and_what_it_sent() {
    let sink = Server::sink();
    let project = posting(MANUAL, &sink, "json = { to = '{{ item.name }}' }");
    let first = project.run(json!([{ "name": "Asha" }, { "name": "Ben" }])).ok()["id"].clone();
    project.run(json!({ "name": "Chen" })).ok();
    let mut window = Window::on(&project);
    window.click("History");
    window.click(&format!("Run {}: ok", first.as_str().unwrap()));
    window.see("post: 2 items · 2 writes");
    window.click(&format!("Sent write 2: POST {}", sink.url("/in")));
    window.see(r#""to": "Ben""#);
    window.click("Node start");
    window.see(r#""name": "Asha""#);
    assert_eq!(sink.requests().len(), 3);

    window.click("Change the limit");
    window.fill("History limit in MB", "250");
    window.click("Set limit");
    window.see("of 250");
}

#[test]
fn a_failed_run_is_resumed_from_the_history() {
    let sink = Server::new(|request| Answer::status(if request.number == 1 { 400 } else { 200 }));
    let project = Rc::new(Project::with(&[("post", "http", &sink.post()), ("after", "set", "fields = { a = 1 }")]));
    let run = project.run(json!([{ "n": 1 }, { "n": 2 }])).json()["id"].as_str().unwrap().to_owned();
    let mut window = Window::on(&project);
    window.click("History");
    window.click(&format!("Run {run}: failed"));
    window.see("after: not run");
    window.click("Resume");
    window.see(&format!("Run {run}: ok"));
    assert_eq!(sink.received("n"), json!([1, 2, 2]));
}

#[test]
fn runs_of_any_flow_wait_until_their_exact_requests_are_approved_or_denied() {
    let sink = Server::sink();
    let project = posting(WEBHOOK, &sink, "approve = true\njson = { pay = '{{ item.body.sum }}' }");
    let host = project.serve(&[]);
    project.enable("flow.toml");
    let mut window = Window::open(project.clone(), None);
    host.post("order", json!({ "sum": 10 }));
    host.post("order", json!({ "sum": 999 }));

    window.click("Needs you · 2");
    window.see(r#""pay": 999"#);
    window.click("Deny");
    window.see("Needs you · 1");
    assert!(window.find("Approve").is_none());
    window.click(&format!("Run {}: needs approval", project.runs()[0]["id"].as_str().unwrap()));
    window.see(r#""pay": 10"#);
    assert_eq!(sink.requests().len(), 0);
    window.click("Approve");
    window.until("the badge to go", |window| !window.shows("Needs you"));
    project.await_statuses(&["ok", "cancelled"]);
    assert_eq!(sink.received("pay"), json!([10]));
}

#[test]
fn a_run_by_hand_waits_for_approval_and_then_for_its_time() {
    let sink = Server::sink();
    let approved = format!("{}\napprove = true", sink.post());
    let mut window = Window::with(&chain(&[("post", "http", &approved), ("nap", "wait", "duration = '3 days'")]));
    window.click("Run");
    window.see("Waiting for you to approve 1 request.");
    assert_eq!(sink.requests().len(), 0);
    window.click("Approve");
    window.see("Waiting until");
    assert_eq!(sink.requests().len(), 1);
    window.click("Cancel run");
    window.see("Run cancelled");
}

#[test]
fn replay_compares_the_unsaved_flow_with_what_was_sent() {
    let sink = Server::sink();
    let post = format!("url = '{}'\njson = {{ text = 'Order {{{{ item.n }}}}' }}", sink.url("/in"));
    let project = Rc::new(Project::with(&[("some", "filter", "condition = 'item.n < 3'"), ("post", "http", &post)]));
    for n in [1, 2, 3] {
        project.run(json!({ "n": n })).ok();
    }
    let mut window = Window::on(&project);
    window.click("History");
    window.see(": ok");
    window.click("Replay");
    window.see("The same writes as before, in 3 runs.");
    window.click("Close");

    window.click("Node some");
    window.fill("condition", "item.n > 1");
    window.click("Node post");
    window.fill("json value 1", "No. {{ item.n }}");
    window.click("History");
    window.click("Replay");
    window.click("post changed: body.text");
    assert_has!(window.text(), r#"before "Order 2""#, r#"after  "No. 2""#, "post new: POST", "post left out: POST");
    assert_eq!(sink.requests().len(), 2);
}
