//! What to write in place of another language's spelling.

/// For an expression that did not compile: advice on the first foreign habit in it, outside its texts.
pub(super) fn advice(source: &str) -> Option<&'static str> {
    let code: String = source.split(['"', '`']).step_by(2).collect::<Vec<_>>().join("\"\"");
    let code = code.replace("??", " ").replace("?.", ".").replace("?[", "[");
    let words = || code.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '.');
    let starts_object = |(at, _): (usize, &str)| {
        let key_end = code[at + 1..]
            .trim_start()
            .trim_start_matches(|letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '"'));
        !code[..at].ends_with('#') && key_end.starts_with(':')
    };
    let joins_names =
        |[before, dash, after]: &[u8; 3]| before.is_ascii_alphabetic() && *dash == b'-' && after.is_ascii_alphabetic();
    let habits = [
        (code.contains("$json"), "the item is `item`, as in `item.name`"),
        (words().any(|word| matches!(word, "and" | "or" | "not")), "write `&&`, `||` and `!`"),
        (code.contains('?') && code.contains(':'), "write `if a { b } else { c }`"),
        (code.contains("=>") && !code.contains("switch"), "a function is written `|row| row.name`"),
        (code.match_indices('{').any(starts_object), "an object is written `#{ name: 1 }`"),
        (code.contains("|| \"\""), "a default is written `a ?? b`"),
        (code.as_bytes().array_windows().any(joins_names), "a name with `-` in it is written `item[\"first-name\"]`"),
    ];
    habits.into_iter().find_map(|(is_there, advice)| is_there.then_some(advice))
}
