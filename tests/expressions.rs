//! What expressions mean, row by row.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Project, Ran};

fn item() -> Value {
    json!({
        "name": "  Dal ", "title": "Tadka", "list": [3, "10", 2], "in": 1, "default": 2, "new": 3, "a b": 4,
        "big": 18_446_744_073_709_551_615_u64, "id": 9_007_199_254_740_993_i64, "deep": { "z": 1, "a": [{ "k": "v" }] },
    })
}

/// Gives the item a field `x`.
fn fill(template: &str) -> Ran {
    Project::with(&[("set", "set", &format!("fields.x = '''{template}'''"))]).dry(item())
}

fn script(code: &str) -> Project {
    Project::with(&[("script", "script", &format!("code = '''\n{code}\n'''"))])
}

#[test]
fn values_follow_json_habits() {
    let rows = [
        ("7 / 2", json!(3.5)),
        ("6 / 2", json!(3)),
        ("1.5 * 2", json!(3)),
        (r#""150" > 100"#, json!(true)),
        (r#""150" == 150"#, json!(true)),
        (r#""9" < "100""#, json!(true)),
        (r#""007" == "7""#, json!(false)),
        (r#""TRUE" == true"#, json!(true)),
        (r#""150" * 2"#, json!(300)),
        (r#""a" + "b""#, json!("ab")),
        (r#""150".to_number() + 1"#, json!(151)),
        ("item.name.trim()", json!("Dal")),
        (r#"item.title.replace("a", "o").to_upper()"#, json!("TODKO")),
        ("item.list.sort()", json!([2, 3, "10"])),
        ("item.list.reverse()", json!([2, "10", 3])),
        ("item.list.sort(|a, b| b - a)", json!(["10", 3, 2])),
        ("item.list.filter(|n| n > 2).map(|n| n * 2)", json!([6, 20])),
        ("item.list.reduce(|sum, n| sum + n.to_number(), 0)", json!(15)),
        ("[item.list.sum(), item.list.min(), item.list.max(), item.list.len()]", json!([15, 2, "10", 3])),
        (r#"item.list.join("-")"#, json!("3-10-2")),
        ("[10 in item.list, item.list[-1], item.list[9]]", json!([true, 2, null])),
        ("item.missing", json!(null)),
        ("item.missing.deeper[0].still", json!(null)),
        (r#"item.missing.deeper ?? "default""#, json!("default")),
        ("item.missing == null", json!(true)),
        ("item.in + 1", json!(2)),
        ("item.in -1", json!(0)),
        (r#"[item.default, item.new, item["a b"], item?.in]"#, json!([2, 3, 4, 1])),
        ("item.deep.a[0].k", json!("v")),
        (
            "[item.big, item.id + 1, item.big == 18446744073709551615]",
            json!([u64::MAX, 9_007_199_254_740_994_i64, true]),
        ),
        ("`é ${item.in} ${item.name.trim()} }}`", json!("é 1 Dal }}")),
        ("#{ in: #{ b: 1 }}", json!({ "in": { "b": 1 } })),
        ("[(7 / 3).round(2), (6 / 2).round(), (7 / 2).floor()]", json!([2.33, 3, 3])),
        (r#"if item.in > 0 { "yes" } else { "no" }"#, json!("yes")),
        ("item.deep.to_json().parse_json() == item.deep", json!(true)),
        ("[1.5, 1.2, 1.9].sort(|a, b| a - b)", json!([1.2, 1.5, 1.9])),
        ("item.list.sort(|n| 0 - n)", json!(["10", 3, 2])),
        (
            "[item.list.some(|n| n > 9), item.list.all(|n| n > 2), item.list.find(|n, at| at == 2)]",
            json!([true, false, 2]),
        ),
        (r#"[min("9", "10"), max("9", 10), "-3".abs()]"#, json!(["9", 10, 3])),
        (r#""2027-01-05T10:00:00+02:00" < "2027-01-05T09:00:00.5Z""#, json!(true)),
        (r#"item.deep.a.pluck("k")"#, json!(["v"])),
        ("trigger.title", json!("Tadka")),
    ];
    // The second spelling of each goes through the interpreter even where the first does not.
    let fields: String = rows
        .iter()
        .enumerate()
        .map(|(row, (source, _))| {
            format!("fields.a{row} = '''{{{{ {source} }}}}'''\nfields.b{row} = '''{{{{ let v = {source}; v }}}}'''\n")
        })
        .collect();
    let result = &Project::with(&[("set", "set", &fields)]).dry(item()).output("set")[0];
    for (row, (source, expected)) in rows.iter().enumerate() {
        assert_eq!((&result[format!("a{row}")], &result[format!("b{row}")]), (expected, expected), "{source}");
    }
}

#[test]
fn silent_surprises_are_errors_that_say_what_to_write() {
    for (template, advice) in [
        (r#"{{ "abc" > 100 }}"#, "is_number()"),
        ("{{ null > 1 }}", "?? 0"),
        (r#"{{ "150" + 1 }}"#, "to_number()"),
        (r#"{{ "a" + null }}"#, r#"?? """#),
        (r#"{{ let s = "a"; s += item.nothing; s }}"#, "null"),
        (r#"{{ "1,5" * 2 }}"#, "decimals or thousands"),
        (r#"{{ "1,5" < "10" }}"#, "decimals or thousands"),
        (r#"{{ "31/01/2026" > "2026-02-01" }}"#, "year first"),
        ("{{ item.list.filter(|n| n) }}", "not true or false"),
        ("{{ item.list.sort(|a, b| a > b) }}", "a - b"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ item.big * 2 }}", "too large"),
        ("{{ item.list.length }}", ".len()"),
        ("{{ item.title.length }}", ".len()"),
        ("{{ item.titel.contains(\"a\") }}", "did you mean `title`?"),
        ("{{ `a ${item.titel}` }}", "did you mean `title`?"),
    ] {
        assert_has!(fill(template).failure_at("set"), advice);
    }
}

#[test]
fn null_in_text_names_the_path_and_the_nearest_field() {
    assert_has!(
        fill("Hi {{ item.titel }}").failure_at("set"),
        "item 1",
        "`item.titel` is null",
        "did you mean `title`?"
    );
}

#[test]
fn a_condition_must_be_true_or_false() {
    let ran = Project::with(&[("keep", "filter", "condition = 'item.title'")]).dry(item());
    assert_has!(ran.failure_at("keep"), "not true or false");
}

#[test]
fn throwing_a_new_value_away_is_refused_at_its_line() {
    for code in ["let a = 1;\nitem.name.trim();\nitem", "let a = 1;\nfor n in 0..2 { item.list.sort() }\nitem"] {
        assert_has!(script(code).problems(), "thrown away", "flow.toml:11");
    }
}

#[test]
fn scripts_do_no_io_and_see_no_secrets() {
    for (code, why) in [
        ("import \"x\" as x; item", "import"),
        ("sleep(1); item", "`wait` node"),
        ("secrets.A", "cannot read `secrets`"),
        ("eval(\"1\")", "eval"),
    ] {
        assert_has!(script(code).problems(), why);
    }
}

#[test]
fn a_script_changes_its_item_and_keeps_key_order() {
    let ran =
        script("item.deep.a.push(2);\nitem.deep.y = #{ z: 1, a: 2 };\nitem.deep.remove(\"z\");\nitem.deep").dry(item());
    assert_eq!(ran.output("script").to_string(), r#"[{"a":[{"k":"v"},2],"y":{"z":1,"a":2}}]"#);
    assert_has!(script("item.missing").dry(item()).failure_at("script"), "end it with");
    assert_eq!(
        script("let o = #{}; o.z = 1; o.a = 2; o").dry(item()).output("script").to_string(),
        r#"[{"z":1,"a":2}]"#
    );
}

#[test]
fn other_languages_habits_get_advice() {
    for (code, advice) in [
        ("item.n = 150", "`==`"),
        ("for row in item.list { row.a = 5 } item", "thrown away"),
        ("item.a and item.b", "`&&`"),
        ("item.a ? 1 : 2", "if a { b }"),
        ("item.a || \"none\"", "a ?? b"),
        ("item.list.map(r => r.a)", "|row|"),
        ("{ a: 1 }", "#{"),
        ("item.first-name", "item[\"first-name\"]"),
        ("$json.name", "`item.name`"),
    ] {
        assert_has!(script(code).problems(), advice);
    }
}

#[test]
fn endless_and_hungry_scripts_are_stopped() {
    let stopped = |timeout: &str, code: &str| {
        Project::with(&[("script", "script", &format!("timeout = '{timeout}'\ncode = '{code}'"))])
            .dry(json!({}))
            .failure_at("script")
    };
    for endless in ["loop {}", "try { loop {} } catch { 1 }", "let a = []; loop { a = [[[a]]]; }"] {
        assert_has!(stopped("300ms", endless), "time limit");
    }
    for hungry in [
        r#"let s = "x"; loop { s += s; }"#,
        r#""x".pad(99999999999, "y")"#,
        r#"let s = "x".pad(99999, "x"); s.replace("x", s)"#,
    ] {
        assert_has!(stopped("5min", hungry), "memory limit");
    }
    assert_has!(stopped("5min", "fn f(n) { f(n + 1) } f(0)"), "too deeply");
    assert_has!(stopped("5min", "loop { item.a = item; }"), "levels deep");
    assert_has!(stopped("5min", "for n in 0..99 { item.a = [item, item]; } item"), "larger than");
}

#[test]
fn braces_in_data_are_never_evaluated() {
    let project =
        Project::with(&[("a", "set", "fields.b = 'x {{ item.a }}'"), ("b", "set", "fields.c = '{{ item.b }}'")]);
    assert_eq!(project.dry(json!({ "a": "{{ 1 + 1 }}" })).column("b", "c"), json!(["x {{ 1 + 1 }}"]));
}

#[test]
fn the_quick_path_and_the_interpreter_agree() {
    fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
        const LEAVES: [&str; 14] = [
            "item.in",
            "item.id",
            "item.big",
            "item.title",
            "item.missing.x",
            "item.list[1]",
            "item.deep.a[0].k",
            "item[\"a b\"]",
            "null",
            "true",
            "0",
            "2.5",
            "\"7\"",
            "item.list",
        ];
        const OPERATORS: [&str; 14] = ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "??"];
        match depth {
            0 => random.choice(LEAVES).unwrap().into(),
            _ => format!(
                "({} {} {})",
                expression(random, depth - 1),
                random.choice(OPERATORS).unwrap(),
                expression(random, depth / 2)
            ),
        }
    }
    let random = &mut fastrand::Rng::with_seed(2);
    let sources: Vec<String> = (0..400).map(|number| expression(random, 1 + number % 2)).collect();
    let node = |id: String, source: String| {
        format!(
            "[nodes.{id}]\ntype = 'set'\ninput = 'start'\nkeep = false\non_error = 'skip'\nfields.x = '{{{{ {source} }}}}'\n"
        )
    };
    // Rhai refuses some of these, such as `0 && true`, as it reads them.
    let catalogue = tadka_nodes::built_in();
    let start = crate::support::chain(&[]);
    let is_valid = |source: &&String| {
        tadka_flow::check("", &(start.clone() + &*node("a".into(), (*source).clone())), catalogue.catalogue())
            .problems
            .is_empty()
    };
    let sources: Vec<&String> = sources.iter().filter(is_valid).collect();
    let nodes = sources.iter().enumerate().map(|(row, source)| {
        node(format!("a{row}"), (*source).clone()) + &*node(format!("b{row}"), format!("let v = {source}; v"))
    });
    let project = Project::new();
    project.write("flow.toml", start.clone() + &*nodes.collect::<String>());
    let output = &project.dry(item()).ok()["output"];
    for (row, source) in sources.iter().enumerate() {
        assert_eq!(output[format!("a{row}")], output[format!("b{row}")], "{source}");
    }
    assert!((0..sources.len()).filter(|row| output[format!("a{row}")] != json!([])).count() > 100);
}
