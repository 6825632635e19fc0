//! Past runs, replay and pruning.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Server, chain, rss};

#[test]
fn a_past_run_shows_each_nodes_items_without_doing_anything_again() {
    let server =
        Server::new(|request| if request.number < 2 { Answer::json(json!([1, 2, 3])) } else { Answer::status(500) });
    let project = Project::with(&[
        ("get", "http", &format!("url = '{}'", server.url("/"))),
        ("each", "split", "list = '{{ item.response.body }}'"),
        ("stamp", "set", "fields.at = '{{ now }}'"),
        ("post", "http", &server.post()),
    ]);
    project.run(json!({})).failure_at("post");
    project.write("flow.toml", "gone");
    let past = project.tadka(&["runs", "1", "--json"]).ok();
    assert_eq!(
        (&past["status"], &past["items"]["each"], &past["nodes"]["post"]["state"]),
        (&json!("failed"), &json!([1, 2, 3]), &json!("failed"))
    );
    assert_eq!((&past["sent"][0]["request"]["body"], &past["sent"][1]), (&server.requests()[1].json(), &Value::Null));
    assert_has!(project.tadka(&["runs", "1"]).stdout, "Sent\n", "Items of stamp", "Run 1 failed");
    assert_has!(project.tadka(&["runs"]).stdout, "failed", "flow.toml", "by hand", "500");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn replay_shows_what_an_edit_would_have_changed() {
    let (api, sink) = (Server::new(|request| Answer::json(json!({ "asked": request.number }))), Server::sink());
    let flow = |left_out: &str, text: &str, path: &str| {
        chain(&[
            ("news", "feed", "url = 'news.xml'\nonly_new = true"),
            ("some", "filter", &format!("condition = 'item.title != \"{left_out}\"'")),
            ("get", "http", &format!("url = '{}'\nconcurrency = 1", api.url(path))),
            (
                "post",
                "http",
                &format!(
                    "url = '{}'\njson = {{ text = '{text}', asked = '{{{{ item.response.body.asked }}}}' }}",
                    sink.url("/")
                ),
            ),
            ("sure", "filter", "condition = 'item.response.body.id == 7'"),
        ])
    };
    let project = Project::new();
    project.write("flow.toml", flow("", "{{ item.title }}", "/"));
    for titles in [&["a"][..], &["a", "b", "c"]] {
        project.write("news.xml", rss(titles));
        project.run(json!({})).ok();
    }
    project.write("news.xml", rss(&["later"]));
    let replay = |edited: String| {
        project.write("flow.toml", edited);
        project.tadka(&["replay", "flow.toml", "--json"]).ok()
    };
    let same = replay(flow("", "{{ item.title }}", "/"));
    assert_eq!(
        [&same[0]["unchanged"], &same[1]["unchanged"], &same[0]["changes"], &same[0]["blocked"]],
        [&json!(2), &json!(1), &json!([]), &json!([])]
    );
    let fewer = &replay(flow("c", "{{ item.title }}", "/"))[0]["changes"];
    assert_eq!(
        (&fewer[0]["sent"]["request"]["body"]["text"], &fewer[0]["now"], &fewer[1]),
        (&json!("c"), &Value::Null, &Value::Null)
    );
    replay(flow("", "New: {{ item.title }}", "/"));
    assert_has!(
        project.tadka(&["replay", "flow.toml", "--last", "1"]).stdout,
        "- body.text: \"b\"\n    + body.text: \"New: b\"",
        "1 of 1 run"
    );
    assert_eq!(api.requests().len(), 3);
    assert_eq!(replay(flow("", "{{ item.title }}", "/other"))[1]["fresh_reads"][0]["node"], "get");
    assert_eq!((sink.requests().len(), project.runs().len()), (3, 2));
}

#[test]
fn an_echoed_secret_stays_hidden_in_the_history_also_after_it_is_changed() {
    let echo = Server::new(|request| Answer::json(json!({ "key": request.header("x-key") })));
    let project = Project::with(&[(
        "get",
        "http",
        &format!("url = '{}'\nheaders.X-Key = '{{{{ secrets.KEY }}}}'", echo.url("/")),
    )]);
    project.set_secret("KEY", "first-value");
    project.run(json!({})).ok();
    assert_eq!(project.tadka(&["runs", "1", "--json"]).column("get", "response")[0]["body"]["key"], "<secret KEY>");
    project.set_secret("KEY", "second-value");
    let later = project.tadka(&["runs", "1", "--json"]);
    assert!(!later.stdout.contains("first-value") && later.stderr.contains("since been changed"));
}

#[test]
fn pruning_levels_the_file_off_and_keeps_waiting_failed_and_other_flows_runs() {
    let project = Project::started_by(
        "webhook",
        "path = 'in'",
        &[
            ("which", "if", "condition = 'item.body.kind == \"waits\"'"),
            ("nap", "wait", "input = 'which.true'\nduration = '1 day'"),
        ],
    );
    project.write("small.toml", crate::support::triggered("webhook", "path = 'small'", &[]));
    assert_has!(project.tadka(&["history", "--limit", "2MB"]).stdout, "at most 2.0 MB");
    let host = project.serve(&["flow.toml", "small.toml"]);
    host.post("in", json!({ "kind": "waits" }));
    host.post("in", json!("has no kind"));
    host.post("small", json!({}));
    for _ in 0..200 {
        assert_eq!(host.post("in", json!({ "pad": "x".repeat(50_000) })).status, 202);
    }
    host.signal("TERM");
    assert_eq!(host.exit_code(), Some(0));
    let runs = project.runs();
    assert!(
        runs[..3].iter().map(|run| &run["status"]).eq(["waiting", "failed", "ok"].iter()) && runs[2]["id"] == "3",
        "{runs:?}"
    );
    assert!(runs.len() < 50 && runs.last().unwrap()["id"] == "203");
    assert!(project.home().join("tadka.db").metadata().unwrap().len() < 3_000_000);
}
