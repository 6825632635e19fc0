//! Enabling, disabling and serving.

use serde_json::json;

use crate::assert_has;
use crate::support::{Answer, Project, Ran, Server, eventually, rss, triggered};

fn answering(text: &str) -> String {
    triggered("webhook", "path = 'in'", &[("say", "respond", &format!("text = '{text}'"))])
}

#[test]
fn enable_shows_the_first_held_writes_and_asks() {
    let sink = Server::sink();
    let project = Project::started_by(
        "schedule",
        "every = '1h'",
        &[("rows", "read_file", "path = 'a.csv'"), ("post", "http", &sink.post())],
    );
    project.write(
        "a.csv",
        std::iter::once("n\n".to_owned()).chain((1..=50).map(|n| format!("{n}\n"))).collect::<String>(),
    );
    for (answer, code, enabled) in [("", 3, 0), ("n\n", 3, 0), ("y\n", 0, 1)] {
        let ran = Ran::of(project.spawn(&["enable", "flow.toml"], answer));
        assert_has!(ran.stdout, "first 20 items", r#"{"n":"20"}"#, "20 writes held");
        assert_eq!((ran.code, project.flows().as_array().unwrap().len()), (code, enabled));
    }
    assert!(sink.requests().is_empty());
}

#[test]
fn a_webhook_is_previewed_on_a_sample_or_its_last_input_or_lists_its_writers() {
    let sink = Server::sink();
    let flow = |settings: &str| {
        triggered(
            "webhook",
            &format!("path = 'in'\n{settings}"),
            &[("post", "http", &format!("url = '{}'\ntext = 'Hi {{{{ item.body.name }}}}'", sink.url("/")))],
        )
    };
    let project = Project::new();
    project.write("flow.toml", flow(""));
    assert_has!(project.enable("flow.toml").stdout, "no sample", "These nodes write", "post");
    project.write("flow.toml", flow("sample = { name = 'sample' }"));
    assert_has!(project.enable("flow.toml").stdout, "Hi sample");
    project.serve(&[]).post("in", json!({ "name": "last" }));
    assert_has!(project.enable("flow.toml").stdout, "last input", "Hi last");
}

#[test]
fn what_is_live_changes_only_when_it_is_enabled_again() {
    let project = Project::new();
    project.write("flow.toml", triggered("webhook", "path = 'in'", &[("call", "flow", "path = 'inner.toml'")]));
    let inner = |text: &str| {
        project.write("inner.toml", crate::support::chain(&[("say", "respond", &format!("text = '{text}'"))]))
    };
    inner("one");
    project.write("never.toml", answering("never").replace("'in'", "'other'"));
    project.enable("flow.toml");
    assert_eq!(project.flows()[0]["differs"], false);
    inner("two");
    let host = project.serve(&[]);
    assert_eq!((host.post("in", json!({})).body.as_str(), &project.flows()[0]["differs"]), ("one", &json!(true)));
    assert_eq!(host.post("other", json!({})).status, 404);
    project.enable("flow.toml");
    assert_eq!(host.post("in", json!({})).body, "two");
    std::fs::remove_file(project.path("flow.toml")).unwrap();
    assert_eq!([(); 2].map(|()| project.tadka(&["disable", "flow.toml"]).code), [0, 2]);
    assert_eq!(host.post("in", json!({})).status, 404);
}

#[test]
fn clashes_are_errors_that_name_both_sides() {
    let project = Project::new();
    ["a.toml", "b.toml"].iter().for_each(|name| project.write(name, answering(name)));
    let refusal = |arguments: &[&str]| {
        let ran = project.tadka(arguments);
        assert_eq!(ran.code, 2, "{ran:?}");
        ran.stderr
    };
    assert_has!(refusal(&["serve", "a.toml", "b.toml"]), "/hooks/in", "a.toml", "b.toml");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert_has!(refusal(&["serve", "a.toml", "--port", &port]), &port, "a.toml", "another program");
    project.enable("a.toml");
    assert_has!(refusal(&["enable", "b.toml", "--yes"]), "a.toml", "b.toml");
    let _host = project.serve(&[]);
    assert_has!(refusal(&["enable", "b.toml", "--yes"]), "a.toml", "b.toml");
    assert_has!(refusal(&["serve"]), "serving");
    project.write("manual.toml", crate::support::chain(&[]));
    assert_has!(refusal(&["enable", "manual.toml", "--yes"]), "nothing would ever start");
}

#[test]
fn one_trigger_starts_only_its_own_branch() {
    let sink = Server::sink();
    let other_branch = [
        ("other", "webhook", "input = []\npath = 'other'"),
        ("all", "aggregate", "fields = {}\neven_if_empty = true"),
        ("post", "http", &sink.post()),
    ];
    let project = Project::started_by("webhook", "path = 'in'", &other_branch);
    project.serve(&["flow.toml"]).post("in", json!({}));
    let _host = project.serve(&["flow.toml"]);
    project.await_statuses(&["ok"]);
    assert!(sink.requests().is_empty());
}

#[test]
fn the_first_enabling_notes_what_a_scheduled_feed_has_and_later_ones_keep_the_state() {
    let sink = Server::sink();
    let project = Project::started_by(
        "schedule",
        "every = '1s'",
        &[("news", "feed", "url = 'news.xml'\nonly_new = true"), ("post", "http", &sink.post())],
    );
    project.write("news.xml", rss(&["old"]));
    project.enable("flow.toml");
    project.write("news.xml", rss(&["old", "new"]));
    project.tadka(&["disable", "flow.toml"]);
    project.enable("flow.toml");
    let _host = project.serve(&[]);
    eventually("two ticks", || project.runs().iter().filter(|run| run["status"] == "ok").count() >= 2);
    assert_eq!(sink.received("title"), json!(["new"]));
}

#[test]
fn on_failure_starts_a_flow_once_and_never_in_a_loop() {
    let pager = Server::new(|_| Answer::status(500));
    let project = Project::started_by("webhook", "path = 'in'", &[("bad", "script", "code = 'throw \"no rice\"'")]);
    project.write("alarm.toml", triggered("on_failure", "", &[("page", "http", &pager.post())]));
    project.write("elsewhere.toml", triggered("on_failure", "flow = 'other.toml'", &[]));
    let host = project.serve(&["flow.toml", "alarm.toml", "elsewhere.toml"]);
    host.post("in", json!({}));
    eventually("both failures to be announced", || project.read("host.log").contains("run 2 failed"));
    project.await_statuses(&["failed", "failed"]);
    let told = pager.requests()[0].json();
    assert_eq!((&told["run"], &told["node"], &told["status"]), (&json!("1"), &json!("bad"), &json!("failed")));
    assert_has!(told, "no rice", "flow.toml");
}

#[cfg(target_os = "linux")]
#[test]
fn service_install_writes_a_unit_and_asks_systemd_to_start_it() {
    let project = Project::new();
    project.write("bin/systemctl", "#!/bin/sh\necho \"$@\" >> calls\n");
    std::fs::set_permissions(project.path("bin/systemctl"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let service = |arguments: &[&str]| {
        let ran = Ran::of(
            project
                .command(arguments)
                .env("PATH", project.path("bin"))
                .env("XDG_CONFIG_HOME", project.path("config"))
                .spawn()
                .unwrap(),
        );
        assert_eq!(ran.code, 0, "{ran:?}");
    };
    service(&["service", "install", "--port", "5000"]);
    assert_has!(
        project.read("config/systemd/user/tadka.service"),
        "tadka\" serve --listen 127.0.0.1:5000",
        "TADKA_HOME=",
        "WantedBy=default.target"
    );
    service(&["service", "uninstall"]);
    assert_eq!(
        project.read("calls"),
        "--user daemon-reload\n--user enable --now tadka.service\n--user disable --now tadka.service\n"
    );
    assert!(!project.path("config/systemd/user/tadka.service").exists());
}
