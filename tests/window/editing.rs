//! Drawing, running and saving a flow.

use std::path::Path;

use egui::{Key, Modifiers, ViewportCommand, ViewportEvent, ViewportId, vec2};
use egui_kittest::kittest::Queryable;
use serde_json::json;

use super::Window;
use crate::support::{Answer, Project, Server, chain, rss};

const CHAIN: &str = r#"# Kept as it is.
version = 1

[nodes.start]
type   = "manual"   # odd spacing

[nodes.first]
type = "set"
input = "start"
fields = { a = 'one', when = 2026-01-02, mask = 0xff, deep = { list = [1, true, "x"] } }

[nodes.second]
type = "filter"
input = "first"
condition = 'nodes.first.a == "one"'
"#;

/// A feed, and a condition that three of its entries meet and the others do not.
fn feed_and_condition() -> (Vec<u8>, &'static str) {
    let published = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/feeds/rss090-news-site.xml");
    std::fs::read(&published).map(|feed| (feed, r#"item.title.contains("2018")"#)).unwrap_or_else(|_| {
        eprintln!("{} is not there, so this test uses a feed of its own", published.display());
        let feed = rss(&["Announcing one", "A survey", "Announcing two", "Announcing three"]);
        let with_links = feed.replace("<guid>", "<link>https://example.com/post</link><guid>");
        (with_links.into_bytes(), r#"item.title.contains("Announcing")"#)
    })
}

#[test]
fn a_flow_drawn_from_nothing_sends_exactly_what_its_dry_run_held() {
    let (feed, condition) = feed_and_condition();
    let (feeds, sink) = (Server::giving(feed), Server::sink());
    let mut window = Window::open(Project::new(), None);
    window.see("Start with a trigger");

    window.add("schedule", "morning");
    window.fill("cron", "0 9 * * 1-5");
    window.fill("timezone", "Europe/Berlin");
    window.add("feed", "news");
    window.fill("url value 1", &feeds.url("/feed.xml"));
    window.click("only_new");
    window.click("true");
    window.add("if", "release");
    window.fill("condition", condition);
    window.deselect();
    window.add("http", "post");
    window.see("nothing is wired into post");
    window.wire("release.true", "post");
    window.click("method");
    window.click("POST");
    window.fill("url", &sink.url("/api/post"));
    window.fill("headers name 1", "Authorization");
    window.fill("headers value 1", "Bearer {{ secrets.CHAT }}");
    window.fill("json name 1", "text");
    window.fill("json value 1", "{{ item.title }} {{ item.link }}");

    window.click("Secrets");
    window.fill("Secret name", "CHAT");
    window.fill("Secret value", "open-sesame");
    window.click("Set secret");
    window.see("Remove CHAT");
    window.click("Close");

    window.click("Dry run");
    window.see("Dry run ok");
    window.see("post: 3 items · 3 held");
    let held = [1, 2, 3].map(|number| {
        window.click(&format!("Held write {number}: POST {}", sink.url("/api/post")));
        window.see("Authorization: Bearer ");
        assert!(!window.shows("open-sesame"));
        let shown = window.text();
        let (_, body) = shown.split_once("\nBODY\n").expect("a body");
        let rows: String = body.lines().take_while(|row| *row != "Copy").collect();
        serde_json::from_str::<serde_json::Value>(&rows).expect("the body as JSON")
    });
    assert_ne!(held[0], held[1]);
    assert_eq!(sink.requests().len(), 0);

    window.click("Run");
    window.fill("Path", &window.project.path("flow").display().to_string());
    window.key(Key::Enter);
    window.see("post: 3 items · 3 writes");
    let sent: Vec<_> = sink
        .requests()
        .iter()
        .map(|request| json!([request.method, request.header("authorization"), request.json()]))
        .collect();
    assert_eq!(sent, held.map(|body| json!(["POST", "Bearer open-sesame", body])));

    let saved = window.project.read("flow.toml");
    for line in
        ["only_new = true", r#"input = "release.true""#, r#"json = { text = "{{ item.title }} {{ item.link }}" }"#]
    {
        assert!(saved.lines().any(|saved| saved == line), "no {line} in\n{saved}");
    }
}

#[test]
fn looking_at_every_node_and_saving_changes_no_byte() {
    let text = format!("\u{feff}{CHAIN}\n[nodes.odd]\ntype = 'from_the_future'\ninput = 'second'\nsize = 1e3")
        .replace('\n', "\r\n");
    let mut window = Window::with(&text);
    for id in ["start", "first", "second", "odd"] {
        window.click(&format!("Node {id}"));
    }
    window.see("there is no node type from_the_future");
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
    window.type_text("copy/");
    window.key(Key::Enter);
    window.see("That is a folder");
    window.key(Key::Backspace);
    window.key(Key::Enter);
    window.see("copy.toml");
    assert_eq!(window.project.read("copy.toml"), text);
}

#[test]
fn nodes_move_and_are_deleted_and_undo_gives_back_the_bytes() {
    let mut window = Window::with(CHAIN);
    let before = window.centre_of("Node second");
    window.drag(before, before + vec2(40.0, 200.0));
    assert_eq!(window.centre_of("Node second"), before + vec2(40.0, 200.0));
    let positions = |text: &str| -> Vec<_> {
        tadka_flow::Document::parse(text)
            .expect("TOML")
            .nodes()
            .iter()
            .map(|node| node.position.expect("a position")[1])
            .collect()
    };
    let heights = positions(&window.save());
    assert_eq!(heights, [heights[0], heights[0], heights[0] + 200.0]);

    window.click("Wire from start to first");
    window.key(Key::Delete);
    window.click("Node second");
    window.key(Key::Delete);
    let saved = window.save();
    assert!(saved.contains("[nodes.first]") && !saved.contains("input") && !saved.contains("second"), "{saved}");

    (0..3).for_each(|_| window.press(Modifiers::COMMAND, Key::Z));
    assert_eq!(window.save(), CHAIN);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    assert_eq!(positions(&window.save()), heights);
}

#[test]
fn a_wire_that_would_make_a_cycle_is_refused_with_the_reason() {
    let mut window = Window::with(CHAIN);
    window.wire("second", "first");
    window.see("that wire would make a cycle: first → second → first");
    assert!(!window.shows("Unsaved"));
}

#[test]
fn backspace_in_a_field_deletes_no_node_and_an_emptied_setting_is_removed() {
    let mut window = Window::with(CHAIN);
    window.click("Node second");
    window.fill("condition", "");
    window.key(Key::Backspace);
    window.key(Key::Delete);
    window.see("second needs condition");
    assert_eq!(window.save(), CHAIN.replace("condition = 'nodes.first.a == \"one\"'\n", ""));
}

#[test]
fn editing_one_field_leaves_the_others_as_they_were_written() {
    let mut window = Window::with(CHAIN);
    window.click("Node first");
    window.fill("fields value 1", "12");
    assert_eq!(window.save(), CHAIN.replace("'one'", r#""12""#));
    window.click("fields value 1 is JSON");
    assert_eq!(window.save(), CHAIN.replace("'one'", "12"));
}

#[test]
fn stored_state_follows_a_renamed_node() {
    let feeds = Server::giving(rss(&["One", "Two"]));
    let url = feeds.url("/feed.xml");
    let mut window =
        Window::with(&format!("version = 1\n[nodes.news]\ntype = 'feed'\nurl = '{url}'\nonly_new = true\n"));
    window.click("Run");
    window.see("news: 2 items");
    window.click("Node news");
    window.fill("Node id", "blog");
    window.see("Run ok · out of date");
    window.click("Run");
    window.see("blog: 0 items");
}

#[test]
fn the_window_takes_input_during_a_slow_run_and_can_stop_it() {
    let mut window = Window::with(&chain(&[("nap", "wait", "duration = '10 min'")]));
    window.click("Run");
    window.see("nap: running");
    window.add("set", "later");
    window.see("Node later");
    assert!(window.shows("Run going on"));
    window.click("Stop");
    window.see("Run interrupted · out of date");
}

#[test]
fn an_uncertain_write_is_sent_again_only_when_the_user_says_so() {
    let sink = Server::new(|request| if request.number == 0 { Answer::never() } else { Answer::status(200) });
    let mut window = Window::with(&chain(&[("post", "http", &format!("{}\ntimeout = '1s'", sink.post()))]));
    window.click("Run");
    window.see("Run uncertain");
    assert_eq!(sink.requests().len(), 1);
    window.click("Resend");
    window.see("Run ok");
    assert_eq!(sink.requests().len(), 2);
}

#[test]
fn unsaved_work_and_changes_made_elsewhere_are_not_lost_unasked() {
    let mut window = Window::with(CHAIN);
    window.fill("Flow name", "Mine");
    window.press(Modifiers::COMMAND, Key::N);
    window.click("Cancel");
    assert!(window.shows("Node first"));

    let theirs = format!("{CHAIN}# theirs\n");
    window.project.write("flow.toml", &theirs);
    window.press(Modifiers::COMMAND, Key::N);
    window.click("Save");
    window.see("The file has changed");
    assert_eq!(window.project.read("flow.toml"), theirs);
    window.click("Overwrite");
    window.see("Start with a trigger");
    assert_eq!(window.project.read("flow.toml"), CHAIN.replace("version = 1\n", "version = 1\nname = \"Mine\"\n"));
}

#[test]
fn closing_the_window_asks_about_unsaved_work() {
    let mut window = Window::with(CHAIN);
    window.fill("Flow name", "Mine");
    let asked_for = |window: &Window, command| {
        window.harness.output().viewport_output[&ViewportId::ROOT].commands.contains(&command)
    };
    window.harness.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
    window.harness.step();
    assert!(asked_for(&window, ViewportCommand::CancelClose));
    window.click("Don't save");
    assert!(asked_for(&window, ViewportCommand::Close));
    assert_eq!(window.project.read("flow.toml"), CHAIN);
}

#[test]
fn a_file_that_is_not_toml_shows_its_problems_and_takes_no_edit() {
    let mut window = Window::with("version = 1\n[nodes.start\n");
    window.see("flow.toml:2");
    window.press(Modifiers::COMMAND, Key::K);
    assert!(window.shows("This file is not valid TOML") && !window.shows("Search nodes"));
    window.project.write("flow.toml", CHAIN);
    window.click("Reload the file");
    window.see("Node second");
}

#[test]
fn only_the_items_in_view_are_laid_out_and_an_idle_window_rests() {
    let mut window = Window::with(&chain(&[("many", "split", "list = '{{ item.numbers }}'")]));
    window.click("Input");
    window.type_text(&json!({ "numbers": vec![7; 3000] }).to_string());
    window.click("Use this input");
    window.click("Dry run");
    window.see("many: 3000 items");
    window.click("Node many");
    assert!((5..60).contains(&window.harness.query_all_by_label_contains("Item ").count()));
    window.harness.remove_cursor();
    window.until("rest", |window| !window.harness.ctx.has_requested_repaint());
}

#[test]
fn the_items_table_says_how_many_fields_have_no_column() {
    let fields: Vec<String> = (0..10).map(|number| format!("field{number} = {number}")).collect();
    let mut window = Window::with(&chain(&[("wide", "set", &format!("fields = {{ {} }}", fields.join(", ")))]));
    window.click("Dry run");
    window.see("no writes sent");
    assert!(window.shows("+5 more"), "{}", window.text());
}

#[test]
fn the_hosts_of_a_secret_can_be_changed_without_its_value() {
    let mut window = Window::with(CHAIN);
    window.project.set_secret("CHAT", "open-sesame");
    window.click("Secrets");
    window.see("any host");
    window.click("Edit the hosts of CHAT");
    window.type_text("a.example.com b.example.com");
    window.key(Key::Enter);
    window.see("a.example.com, b.example.com");
    assert!(window.project.tadka(&["secret", "list"]).stdout.contains("b.example.com"));
}
