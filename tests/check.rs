//! A broken flow gets all its problems at once, each with its place.

use serde_json::json;

use crate::assert_has;
use crate::support::{Project, chain};

#[test]
fn every_problem_comes_with_its_line_its_text_and_the_nearest_name() {
    let project = Project::new();
    let flow = r#"version = 1
nmae = "x"
[nodes.start]
type = "manual"
[nodes.get]
type = "htpp"
input = "start"
[nodes.big]
type = "if"
input = "strat"
conditon = "true"
[nodes.post]
type = "http"
input = "big.ture"
url = "https://example.com/{{ itme.id }}"
method = "PSOT"
timeout = 5
headers = { a = "{{ nodes.gte.x }}", b = "{{ item.a.includes(1) }}" }
"#;
    project.write("flow.toml", flow);
    let found = project.tadka(&["check", "flow.toml", "--json"]).json();
    let expected = [
        (2, "`name`?"),
        (6, "`http`?"),
        (10, "`start`?"),
        (11, "`condition`?"),
        (14, "`true`?"),
        (15, "`item`?"),
        (16, "`POST`?"),
        (17, "duration"),
        (18, "`contains`?"),
        (18, "`get`?"),
    ];
    assert_eq!(found.as_array().unwrap().len(), expected.len(), "{found:#}");
    for (problem, (line, hint)) in found.as_array().unwrap().iter().zip(expected) {
        assert_eq!(problem["line"], line);
        assert_has!(problem["message"].as_str().unwrap(), hint);
    }
    assert_has!(project.problems(), "flow.toml:6:8", "type = \"htpp\"", "^^^^^^");
    let ran = project.tadka(&["run", "flow.toml", "--json"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
}

#[test]
fn each_syntax_error_is_reported() {
    let project = Project::with(&[
        ("a", "set", "fields = { x = oops }"),
        ("b", "filter", "condition = \"open"),
        ("c", "sorrt", ""),
    ]);
    assert_has!(project.problems(), "flow.toml:9", "flow.toml:14", "not valid TOML", "`sort`?");
}

#[test]
fn an_error_port_wired_back_to_its_own_input_is_a_cycle() {
    let project = Project::with(&[(
        "get",
        "http",
        "input = ['start', 'get.error']\nurl = 'https://example.com'\non_error = 'route'",
    )]);
    assert_has!(project.problems(), "cycle: get → get");
    assert_has!(
        Project::with(&[("a", "set", "input = 'b'\nfields = {}"), ("b", "set", "fields = {}")]).problems(),
        "a → b → a"
    );
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (type_name, settings, why) in [
        ("http", "url = 'example.com'", "https://"),
        ("http", "url = 'https://example.com'\njson = {}\ntext = ''", "not both"),
        ("http", "url = 'https://example.com'\njson = '{\"a\": \"{{ item.a }}\"}'", "write a table"),
        ("http", "url = 'https://example.com/{{ item.a'", "never closed"),
        ("http", "url = 'https://example.com'\nrate = 'fast'", "30/min"),
        ("http", "url = 'https://example.com'\nconcurrency = 0", "from 1"),
        ("set", "fields = {}\napprove = true", "no request to approve"),
        ("read_file", "input = []\npath = 'a.csv'", "nothing would start"),
        ("feed", "url = 'a.xml'\nevery = '1h'", "takes no `input`"),
        ("webhook", "input = []\npath = 'a'\nauth = 'github'", "needs `secret"),
        ("webhook", "input = []\npath = 'a'\nauth = 'bearer'\nsecret = 'hunter2'", "never holds a secret"),
        ("http", "", "needs `url`"),
        ("filter", "condition = '{{ item.a }}'", "leave out"),
        ("filter", "condition = \"item.a == 'text'\"", "double quotes"),
        ("filter", "condition = 'item.a == 99999999999999999999'", "too large"),
        ("filter", "condition = 'nodes.it.a'", "no wires lead"),
        ("set", "fields.a = '{{ secrets[item.name] }}'", "fixed name"),
        ("sort", "by = 'amount'", "{{ item.amount }}"),
        ("aggregate", "fields.a = '{{ item.a }}'", "use `items`"),
        ("wait", "duration = 'soon'", "3 days"),
        ("command", "run = ['sh', '-c', 'echo {{ item.a }}']", "as code"),
        ("command", "run = ['{{ item.a }}']", "cannot come from data"),
        ("write_file", "path = 'a.json'\nappend = true", "JSON Lines"),
        ("flow", "path = 'flow.toml'", "without end"),
        ("flow", "path = 'gone.toml'", "no file"),
        ("schedule", "input = []\ncron = '0 0 30 2 *'", "never fires"),
        ("schedule", "input = []\ncron = '0 25 * * *'", "hour field"),
        ("schedule", "input = []\nevery = '1h'\ntimezone = 'Europe/Berln'", "`Europe/Berlin`?"),
        ("manual", "", "takes no `input`"),
    ] {
        assert_has!(Project::with(&[("it", type_name, settings)]).problems(), why, "flow.toml:");
    }
}

#[test]
fn a_sub_flows_problems_name_its_own_file() {
    let project = Project::with(&[("call", "flow", "path = 'lib/inner.toml'")]);
    project.write("lib/inner.toml", chain(&[("a", "sett", "")]));
    assert_has!(project.problems(), "lib/inner.toml:7");
}

#[test]
fn a_file_that_is_no_flow_says_why() {
    let project = Project::new();
    assert_has!(project.problems(), "no file flow.toml");
    let too_deep = format!("version = 1\nname = {}", "[".repeat(100_000));
    for (bytes, why) in [
        (&b""[..], "version = 1"),
        (b"version = 2", "upgrade"),
        (b"version = 1\n\xff", "flow.toml:2"),
        (too_deep.as_bytes(), "not valid TOML"),
    ] {
        project.write("flow.toml", bytes);
        assert_has!(project.problems(), why);
    }
}

#[test]
fn a_flow_saved_with_a_bom_and_crlf_gives_the_same_result() {
    let project = Project::with(&[
        ("a", "set", "fields.text = '''\none\ntwo'''"),
        ("b", "script", "code = '''\nitem.n = `a\nb`.len();\nitem\n'''"),
    ]);
    let plain = project.dry(json!({})).output("b");
    project.write("flow.toml", format!("\u{feff}{}", project.read("flow.toml").replace('\n', "\r\n")));
    assert_eq!(project.dry(json!({})).output("b"), plain);
}

#[test]
fn no_damage_to_a_flow_makes_the_checker_panic() {
    let registry = tadka_nodes::built_in();
    let flows = [include_str!("../flows/big-orders.toml"), include_str!("../flows/feed-to-chat.toml")];
    let scraps = [
        "{{", "}}", "\"", "'", "`${", "\n", "[", "]", "é", ".", "#{", "nodes.", "=", "\r", ".in", "1e999", "\\",
        "\u{0}", "null",
    ];
    let random = &mut fastrand::Rng::with_seed(5);
    let mut refused = 0;
    for _ in 0..1_500 {
        let mut text = random.choice(flows).unwrap().to_owned();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            text.replace_range(
                start..text.floor_char_boundary(start + random.usize(..6)),
                random.choice(scraps).unwrap(),
            );
        }
        let problems = tadka_flow::check("flow.toml", &text, registry.catalogue()).problems;
        problems.iter().for_each(|problem| {
            assert!(problem.render(false).starts_with("error") && problem.line <= text.lines().count() + 1)
        });
        refused += usize::from(!problems.is_empty());
    }
    assert!(refused > 1_000);
}
