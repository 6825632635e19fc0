//! How items travel: branches, joins, ancestors, sub-flows and `on_error`.

use serde_json::json;

use crate::assert_has;
use crate::support::{Answer, Project, Server, chain};

fn three() -> serde_json::Value {
    json!([{ "n": 1 }, { "n": 2 }, { "n": 3 }])
}

#[test]
fn branches_meet_again_without_waiting_for_the_empty_side() {
    let project = Project::with(&[
        ("all", "if", "condition = 'item.n > 0'"),
        ("met", "aggregate", "input = ['all.true', 'all.false']\nfields.count = '{{ items.len() }}'"),
    ]);
    assert_eq!(project.run(three()).output("met"), json!([{ "count": 3 }]));
}

#[test]
fn wires_are_joined_in_the_order_written() {
    let project = Project::with(&[
        ("odd", "if", "condition = 'item.n % 2 == 1'"),
        ("met", "set", "input = ['odd.false', 'odd.true']\nfields = {}"),
    ]);
    assert_eq!(project.run(three()).column("met", "n"), json!([2, 1, 3]));
}

#[test]
fn an_untaken_branch_is_skipped() {
    let sink = Server::sink();
    let project = Project::with(&[
        ("all", "if", "condition = 'item.n > 0'"),
        ("post", "http", &format!("input = 'all.false'\n{}", sink.post())),
    ]);
    for report in [project.dry(three()).ok(), project.run(three()).ok()] {
        assert_eq!((&report["held"], &report["nodes"]["post"]["state"]), (&json!([]), &json!("skipped")));
    }
    assert!(sink.requests().is_empty());
}

#[test]
fn independent_branches_run_at_once() {
    // One branch can only end once the other has started.
    let project = Project::with(&[
        ("waits", "command", "run = ['sh', '-c', 'until [ -e here ]; do sleep 0.01; done']\ntimeout = '30s'"),
        ("arrives", "command", "input = 'start'\nrun = ['touch', 'here']"),
    ]);
    assert_eq!(project.run(json!({})).ok()["status"], "ok");
}

#[test]
fn a_run_starts_from_the_manual_trigger_else_the_first() {
    let project = Project::new();
    let schedule = "version = 1\n[nodes.tick]\ntype = 'schedule'\ncron = '0 9 * * 1-5'\ntimezone = 'Asia/Kolkata'\n";
    project.write("flow.toml", schedule);
    assert!(
        project.tadka(&["run", "flow.toml", "--json"]).column("tick", "time")[0].as_str().unwrap().ends_with("+05:30")
    );
    project.write("flow.toml", format!("{schedule}[nodes.by_hand]\ntype = 'manual'\n"));
    assert_eq!(project.tadka(&["run", "flow.toml", "--json"]).ok()["output"], json!({ "tick": [], "by_hand": [{}] }));
}

#[test]
fn an_item_knows_its_ancestors_past_a_filter_a_sort_and_an_error_port() {
    let project = Project::with(&[
        ("row", "set", "fields.name = 'row {{ item.n }}'"),
        ("bare", "set", "keep = false\nfields.n = '{{ item.n }}'"),
        ("some", "filter", "condition = 'item.n > 1'"),
        ("down", "sort", "by = '{{ item.n }}'\ndescending = true"),
        ("same", "script", "mode = 'all'\ncode = 'items.filter(|each| true)'"),
        ("fails", "script", "code = 'throw \"no\"'\non_error = 'route'"),
        (
            "last",
            "set",
            "input = 'fails.error'\nfields.from = '{{ nodes.row.name }}, {{ trigger.n }}: {{ item.error.node }}'",
        ),
    ]);
    assert_eq!(project.run(three()).column("last", "from"), json!(["row 3, 3: fails", "row 2, 2: fails"]));
}

#[test]
fn several_ancestors_are_an_error_and_one_shared_is_not() {
    let project = |last| {
        Project::with(&[
            ("list", "set", "fields.name = 'mine'"),
            ("each", "split", "list = [1, 2]"),
            ("all", "aggregate", "fields.n = 1"),
            ("last", "set", last),
        ])
    };
    assert_eq!(project("fields.x = '{{ nodes.list.name }}'").run(json!({})).column("last", "x"), json!(["mine"]));
    assert_has!(project("fields.x = '{{ nodes.each }}'").run(json!({})).failure_at("last"), "any of several");
}

#[test]
fn sort_agrees_with_the_comparisons_and_is_stable() {
    let project = Project::with(&[("up", "sort", "by = '{{ item.a }}'")]);
    let rows = json!([{ "a": "100", "n": 1 }, { "a": "9", "n": 2 }, { "a": 9, "n": 3 }, { "a": -0.5, "n": 4 }]);
    assert_eq!(project.run(rows).column("up", "n"), json!([4, 2, 3, 1]));
    assert_has!(project.run(json!([{ "a": 1 }, { "a": "abc" }])).failure_at("up"), "item 2", "\"abc\"");
    assert_has!(project.run(json!([{ "a": 1 }, { "b": 1 }])).failure_at("up"), "item 2", "`item.a` is null");
}

#[test]
fn aggregate_runs_on_nothing_only_when_asked() {
    for (even_if_empty, expected) in [(false, json!([])), (true, json!([{ "count": 0 }]))] {
        let project = Project::with(&[
            ("none", "filter", "condition = 'false'"),
            ("all", "aggregate", &format!("fields.count = '{{{{ items.len() }}}}'\neven_if_empty = {even_if_empty}")),
        ]);
        assert_eq!(project.run(three()).output("all"), expected);
    }
}

#[test]
fn on_error_stops_skips_or_routes() {
    let project = |on_error| {
        Project::with(&[("half", "set", &format!("fields.x = '{{{{ 6 / (item.n - 2) }}}}'\non_error = '{on_error}'"))])
    };
    assert_has!(project("stop").run(three()).failure_at("half"), "item 2 {\"n\":2}", "division by zero");
    let skipped = project("skip").run(three());
    assert_eq!(skipped.column("half", "x"), json!([-6, 6]));
    assert_has!(skipped.stderr, "skipped item 2");
    assert_has!(
        project("route").run(three()).output("half")[2]["error"]["message"].as_str().unwrap(),
        "division by zero"
    );
}

#[test]
fn a_list_long_enough_to_be_shared_out_keeps_its_order_and_its_first_failure() {
    let input: serde_json::Value = (0..20_000).map(|n| json!({ "n": n })).collect();
    let project = |on_error| {
        Project::with(&[(
            "part",
            "set",
            &format!("fields.x = '{{{{ 1 / (item.n % 7000 - 6999) }}}}'\non_error = '{on_error}'"),
        )])
    };
    assert_has!(project("stop").dry(input.clone()).failure_at("part"), "at item 7000 ");
    let expected: serde_json::Value = (0..20_000).filter(|n| n % 7000 != 6999).chain([6999, 13999]).collect();
    assert!(project("route").dry(input).column("part", "n") == expected);
}

#[test]
fn a_disabled_node_passes_its_items_and_does_nothing() {
    let sink = Server::sink();
    let project = Project::with(&[(
        "post",
        "http",
        &format!("{}\ndisabled = true\nheaders.a = '{{{{ secrets.UNSET }}}}'", sink.post()),
    )]);
    assert_eq!(project.run(three()).output("post"), three());
    assert!(sink.requests().is_empty());
}

#[test]
fn a_sub_flow_does_as_much_for_its_second_item_as_for_its_first() {
    let sink = Server::sink();
    let project =
        Project::with(&[("call", "flow", "path = 'inner.toml'"), ("last", "set", "fields.of = '{{ trigger.name }}'")]);
    project
        .write("inner.toml", chain(&[("each", "split", "list = '{{ item.list }}'"), ("post", "http", &sink.post())]));
    let list = |from: i32| json!([{ "n": from }, { "n": from + 1 }, { "n": from + 2 }]);
    let ran = project.run(json!([{ "name": "a", "list": list(1) }, { "name": "b", "list": list(4) }]));
    assert_eq!(sink.received("n"), json!([1, 2, 3, 4, 5, 6]));
    assert_eq!(ran.column("last", "of"), json!(["a", "a", "a", "b", "b", "b"]));
}

#[test]
fn a_failure_in_a_sub_flow_names_the_way_to_it_and_obeys_the_callers_settings() {
    let server =
        Server::new(|request| if request.json()["n"] == 2 { Answer::status(500) } else { Answer::status(200) });
    let project = Project::with(&[("call", "flow", "path = 'inner.toml'")]);
    project.write("inner.toml", chain(&[("post", "http", &server.post())]));
    assert_has!(project.run(three()).failure_at("call/post"), "500", "item 2 of `call`");
    project.write("flow.toml", chain(&[("call", "flow", "path = 'inner.toml'\non_error = 'skip'")]));
    assert_eq!(project.run(three()).column("call", "n"), json!([1, 3]));
    project.write("flow.toml", chain(&[("call", "flow", "path = 'inner.toml'\ntimeout = '50ms'")]));
    project.write("inner.toml", chain(&[("nap", "wait", "duration = '1h'")]));
    assert_has!(project.run(three()).failure_at("call"), "stopped after 50ms");
}

#[test]
fn a_wait_holds_all_its_items_once() {
    let sink = Server::sink();
    let project = Project::with(&[
        ("before", "http", &sink.post()),
        ("nap", "wait", "duration = '{{ item.n }}00ms'"),
        ("after", "http", &sink.post()),
    ]);
    assert_eq!(project.run(three()).column("after", "n"), json!([1, 2, 3]));
    let requests = sink.requests();
    assert!((requests[3].at - requests[2].at).as_millis() >= 290);
}
