//! A dry run reads for real, changes nothing, and invents nothing.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Ran, Server, chain, eventually, rss};

/// Runs the flow, and says whether the process had any child of its own.
fn run_watching_for_processes(project: &Project, arguments: &[&str]) -> (Ran, bool) {
    let child = project.spawn(arguments, r#"{"title": "Rust", "amount": 150, "tags": ["a"]}"#);
    // Until it is reaped, Linux keeps a process's state and the page faults of its children.
    let stat = |field: usize| {
        Some(
            std::fs::read_to_string(format!("/proc/{}/stat", child.id()))
                .ok()?
                .rsplit_once(") ")?
                .1
                .split(' ')
                .nth(field)?
                .to_owned(),
        )
    };
    eventually("the run to end", || stat(0).is_none_or(|state| state == "Z"));
    let had_children = stat(8).is_some_and(|faults| faults != "0");
    (Ran::of(child), had_children)
}

#[test]
fn no_node_changes_a_file_starts_a_process_or_sends_a_write() {
    let catalogue = Project::new().tadka(&["nodes", "--json"]).json();
    let mut caught_live = [false; 3];
    for node in catalogue.as_array().unwrap() {
        let name = node["name"].as_str().unwrap();
        let settings = node["settings"].as_array().unwrap();
        assert!(
            std::iter::once(node).chain(settings).all(|described| described["help"] != ""),
            "{name} lacks some help"
        );

        let server = Server::giving(rss(&["one"]));
        let example = node["example"].as_str().unwrap().replace("https://example.com", &server.url(""));
        assert!(
            example.split("://").skip(1).all(|rest| rest.starts_with("127.0.0.1:")),
            "the example of {name} must use https://example.com"
        );
        let project = Project::with(&[("it", name, &example)]);
        if node["role"] == "trigger" {
            project.write("flow.toml", format!("version = 1\n[nodes.it]\ntype = '{name}'\n{example}"));
        }
        project.write("orders.csv", "a,b\n1,2\n");
        project.write("notify.toml", chain(&[("post", "http", &server.post())]));
        project.set_secret("TOKEN", "hunter-two");
        let writes =
            || server.requests().iter().filter(|request| !matches!(request.method.as_str(), "GET" | "HEAD")).count();

        let before = project.files();
        let (dry, had_children) =
            run_watching_for_processes(&project, &["run", "flow.toml", "--json", "--input", "-", "--dry-run"]);
        let report = dry.ok();
        assert!(
            matches!(report["nodes"]["it"]["state"].as_str(), Some("done" | "held")),
            "{name} did not get to work: {report}"
        );
        assert!(project.files() == before, "{name} changed a file");
        assert!(!had_children, "{name} started a process");
        assert_eq!(writes(), 0, "{name} sent a write");
        assert!(!dry.stdout.contains("hunter-two"), "{name} showed a secret");

        // The same probes on a live run, which shows both that they work and that whatever acts was held.
        let (live, had_children) =
            run_watching_for_processes(&project, &["run", "flow.toml", "--json", "--input", "-"]);
        live.ok();
        let changed_a_file =
            project.files().keys().any(|path| !path.starts_with(project.home()) && !before.contains_key(path));
        let acted = [changed_a_file, had_children || !cfg!(target_os = "linux"), writes() > 0];
        assert_eq!(changed_a_file || had_children || writes() > 0, report["held"] != json!([]), "{name}");
        caught_live = std::array::from_fn(|probe| caught_live[probe] || acted[probe]);
    }
    assert_eq!(caught_live, [true; 3]);
}

/// A flow of up to ten nodes wired at random, some of which write and none of which reads a write's answer.
fn random_flow(random: &mut fastrand::Rng, sink: &Server, may_call: bool) -> String {
    let mut flow = chain(&[]);
    let mut ports = vec!["start".to_owned()];
    for number in 0..random.usize(2..10) {
        let (id, k) = (format!("n{number}"), random.u32(2..5));
        let inputs: Vec<&String> =
            (0..random.usize(1..3)).map(|_| &ports[random.usize(ports.len().saturating_sub(4)..ports.len())]).collect();
        let (type_name, settings) = match random.u32(..12) {
            0 => ("if", format!("condition = 'item.n % {k} == 0'")),
            1 => ("filter", format!("condition = 'item.n % {k} != 1'")),
            2 => ("set", format!("fields.n = '{{{{ item.n * {k} % 17 }}}}'")),
            3 => ("sort", format!("by = '{{{{ item.n % {k} }}}}'")),
            4 => ("split", "list = [{ n = '{{ item.n }}' }, { n = '{{ item.n + 1 }}' }]".into()),
            5 => (
                "aggregate",
                format!("fields.n = '{{{{ items.map(|each| each.n).sum() }}}}'\neven_if_empty = {}", random.bool()),
            ),
            6 => ("script", format!("code = 'if item.n % {k} == 0 {{ throw \"no\" }} item'\non_error = 'route'")),
            7 if may_call => ("flow", "path = 'inner.toml'".into()),
            8 => ("write_file", format!("path = 'out/{may_call}-{id}.txt'\ntext = '{{{{ item.n }}}}'\nappend = true")),
            _ => ("http", format!("url = '{}/{may_call}-{id}'\njson.n = '{{{{ item.n }}}}'", sink.url(""))),
        };
        flow += &format!("[nodes.{id}]\ntype = '{type_name}'\ninput = {inputs:?}\n{settings}\n");
        match type_name {
            "if" => ports.extend([format!("{id}.true"), format!("{id}.false")]),
            "script" => ports.extend([format!("{id}.error"), id]),
            _ => ports.push(id),
        }
    }
    flow
}

#[test]
fn the_held_writes_are_the_live_runs_writes() {
    let mut compared = 0;
    for seed in 0..60 {
        let (random, sink, project) = (&mut fastrand::Rng::with_seed(seed), Server::sink(), Project::new());
        project.write("flow.toml", random_flow(random, &sink, true));
        project.write("inner.toml", random_flow(random, &sink, false));
        let input: Value = (0..random.usize(1..4)).map(|_| json!({ "n": random.u32(..9) })).collect();
        let dry = project.dry(input.clone()).ok();
        assert!(
            dry["blocked"] == json!([]) && sink.requests().is_empty() && !project.path("out").exists(),
            "seed {seed}"
        );
        project.run(input).ok();

        // Branches run at once, so the lines of each URL or file are compared, not the order between them.
        let mut held: Vec<(String, String)> = Vec::new();
        for request in dry["held"].as_array().unwrap().iter().map(|held| &held["request"]) {
            let place = request["url"].as_str().or(request["path"].as_str()).unwrap();
            let body = request["body"].as_str().map_or_else(|| request["body"].to_string(), String::from);
            held.extend(body.lines().map(|line| (place.to_owned(), line.to_owned())));
        }
        let mut sent: Vec<(String, String)> =
            sink.requests().into_iter().map(|request| (sink.url(&request.path), request.body)).collect();
        for file in project.path("out").read_dir().into_iter().flatten() {
            let name = format!("out/{}", file.unwrap().file_name().display());
            sent.extend(project.read(&name).lines().map(|line| (name.clone(), line.to_owned())));
        }
        // Two nodes can be inside the sub-flow at once, so only there the order is free too.
        let in_order =
            |(place, line): &(String, String)| (place.clone(), place.contains("false-").then(|| line.clone()));
        held.sort_by_key(in_order);
        sent.sort_by_key(in_order);
        assert_eq!(held, sent, "seed {seed}");
        compared += held.len();
    }
    assert!(compared > 300, "{compared}");
}

#[test]
fn a_write_two_sub_flows_down_is_held_with_the_way_to_it() {
    let sink = Server::sink();
    let project = Project::with(&[("outer", "flow", "path = 'lib/a.toml'")]);
    project.write("lib/a.toml", chain(&[("inner", "flow", "path = 'b.toml'")]));
    project.write("lib/b.toml", chain(&[("post", "http", &sink.post())]));
    let held = &project.dry(json!({ "n": 1 })).ok()["held"][0];
    assert_eq!(
        (&held["node"], &held["flows"], &held["request"]["body"]),
        (&json!("outer/inner/post"), &json!(["lib/a.toml", "b.toml"]), &json!({ "n": 1 }))
    );
    assert!(sink.requests().is_empty());
}

#[test]
fn a_read_that_needs_a_held_answer_is_blocked() {
    let server = Server::sink();
    let get = format!("url = '{}/{{{{ item.response.body.id ?? 0 }}}}'", server.url("/rows"));
    let project =
        Project::with(&[("create", "http", &server.post()), ("get", "http", &get), ("tell", "http", &server.post())]);
    let report = project.dry(json!({})).ok();
    assert_eq!(
        (&report["status"], &report["held"][0]["node"], &report["held"][1]),
        (&json!("blocked"), &json!("create"), &Value::Null)
    );
    assert_eq!((&report["blocked"][0]["node"], &report["blocked"][1]["node"]), (&json!("get"), &json!("tell")));
    assert_has!(report["blocked"][0]["reason"].as_str().unwrap(), "response of create");
    assert!(server.requests().is_empty());
    project.run(json!({})).ok();
    assert_eq!(server.requests()[1].path, "/rows/7");
}

#[test]
fn later_nodes_go_on_with_what_is_known_and_mark_the_rest() {
    let server = Server::sink();
    let second = format!(
        "url = '{}/{{{{ item.id }}}}'\njson = {{ name = '{{{{ item.name }}}}', text = 'No. {{{{ item.response.body.id + 1 }}}}' }}",
        server.url("")
    );
    let project = Project::with(&[
        ("create", "http", &server.post()),
        ("known", "filter", "condition = 'item.name != \"\"'"),
        ("copy", "set", "fields.id = '{{ item.response.body.id }}'"),
        ("second", "http", &second),
    ]);
    let ran = project.dry(json!({ "name": "Dal" }));
    assert_eq!(ran.held("body")[1], json!({ "name": "Dal", "text": "No. <unknown: the response of create>" }));
    assert_eq!(ran.held("url")[1], server.url("/<unknown: the response of create>"));
    assert_eq!(ran.ok()["status"], "ok");
}

#[test]
fn nothing_is_concluded_from_an_unknown_value() {
    let server = Server::sink();
    for (type_name, settings) in [
        ("if", "condition = 'item.response == null'"),
        ("filter", "condition = 'try { item.response.status } catch {} true'"),
        ("filter", "condition = 'item.to_json().contains(\"id\")'"),
        ("split", "list = '{{ item.response.body }}'"),
        ("sort", "by = '{{ item.response.status }}'"),
        ("script", "code = 'item.response.status'"),
    ] {
        let report =
            Project::with(&[("create", "http", &server.post()), ("it", type_name, settings)]).dry(json!({})).ok();
        assert_eq!((&report["blocked"][0]["node"], &report["output"]["it"]), (&json!("it"), &json!([])), "{settings}");
    }
    let project = Project::with(&[
        ("create", "http", &server.post()),
        ("some", "filter", "condition = 'item.sure || item.response.status == 200'"),
        ("all", "aggregate", "fields.count = '{{ items.len() }}'"),
    ]);
    assert_eq!(
        project.dry(json!([{ "sure": true }, { "sure": false }])).column("all", "count"),
        json!(["<unknown: the items of some>"])
    );
}

#[test]
fn a_file_whose_write_is_held_is_not_read_from_the_disk() {
    for (type_name, writer) in
        [("write_file", "path = './data.txt'\ntext = 'new'"), ("command", "run = ['cp', 'flow.toml', 'data.txt']")]
    {
        let project = Project::with(&[("write", type_name, writer), ("read", "read_file", "path = 'sub/../data.txt'")]);
        project.write("data.txt", "old");
        let report = project.dry(json!({})).ok();
        assert_eq!((&report["blocked"][0]["node"], &report["output"]["read"]), (&json!("read"), &json!([])));
        assert_eq!(project.read("data.txt"), "old");
    }
}

#[test]
fn the_declared_effect_decides_what_is_held() {
    let server = Server::sink();
    let project = Project::with(&[
        ("search", "http", &format!("{}\neffect = 'read'", server.post())),
        ("ping", "http", &format!("url = '{}'\neffect = 'write'", server.url("/ping"))),
    ]);
    assert_eq!(project.dry(json!({})).held("method"), json!(["GET"]));
    assert_eq!(server.requests().iter().map(|request| request.method.as_str()).collect::<Vec<_>>(), ["POST"]);
}

#[test]
fn a_dry_run_reads_like_a_plan_and_skips_waits() {
    let server = Server::new(|_| Answer::json(json!({ "name": "Dal\u{1b}[2J" })));
    let project = Project::with(&[
        ("get", "http", &format!("url = '{}'", server.url("/menu"))),
        ("nap", "wait", "duration = '3 days'"),
        (
            "post",
            "http",
            &format!(
                "url = '{}'\ntext = '{{{{ item.response.body.name }}}}'\nheaders.X-Table = '4'",
                server.url("/order")
            ),
        ),
        ("done", "filter", "condition = 'item.response.status == 200'"),
    ]);
    let plan = project.tadka(&["run", "flow.toml", "--dry-run"]).stdout;
    let (get, post) = (format!("GET {}", server.url("/menu")), format!("POST {}", server.url("/order")));
    assert_has!(
        plan,
        "Read\n",
        &get,
        "Would send\n",
        &post,
        "X-Table: 4",
        "Dal\\u{1b}[2J",
        "Blocked\n",
        "1 write held"
    );
}
