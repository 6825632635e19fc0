//! Rewrites what a user typed into stock Rhai, token by token, and notes which names it reads.

use std::ops::Range;

use rhai::Token;

use super::{SyntaxError, Uses, interpreter, library};
use crate::{Text, nearest, with_edits};

pub(super) struct Lowered {
    pub source: String,
    pub uses: Uses,
    pub literals: Vec<Vec<Text>>,
}

struct Lexeme {
    token: Token,
    start: usize,
    line: usize,
    /// A brace that opens or closes a `${ }` inside backticks.
    interpolates: bool,
}

pub(super) fn lower(source: &str) -> Result<Lowered, SyntaxError> {
    let lexemes = lex(source);
    let token_at = |index: usize| lexemes.get(index).map_or(&Token::EOF, |lexeme| &lexeme.token);
    let declares = |name: &str| {
        lexemes.array_windows().any(|[before, at]| {
            matches!(before.token, Token::Let | Token::Const | Token::Fn) && word(&at.token) == Some(name)
        })
    };
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    let mut uses = Uses::default();
    let mut literals = Vec::new();
    let mut assigned = Vec::new();
    // For each open brace, the literal that it starts, if it starts one.
    let mut braces: Vec<Option<usize>> = Vec::new();

    for (index, lexeme) in lexemes.iter().enumerate() {
        let (start, before, after) = (lexeme.start, token_at(index.wrapping_sub(1)), token_at(index + 1));
        let refuse = |message: String| Err(SyntaxError { message, line: lexeme.line });
        let is_key =
            matches!((braces.last(), before, after), (Some(Some(_)), Token::MapStart | Token::Comma, Token::Colon));
        match &lexeme.token {
            Token::MapStart => {
                braces.push(Some(literals.len()));
                literals.push(Vec::new());
            }
            Token::LeftBrace => {
                braces.push(None);
                edits.extend(lexeme.interpolates.then(|| (start..start + 1, "{to_string({".into())));
            }
            Token::RightBrace => {
                braces.pop();
                edits.extend(lexeme.interpolates.then(|| (start..start + 1, "})}".into())));
            }
            Token::StringConstant(key) if is_key => add_key(&mut literals, &braces, key),
            Token::FloatConstant(number)
                if number.1.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                let digits = &number.1;
                if digits.parse::<u64>().is_err() || !source[start..].starts_with(digits.as_str()) {
                    return refuse(format!(
                        "{digits} is too large for an exact number; put it in quotes to keep it as text"
                    ));
                }
                edits.push((start..start + digits.len(), format!("to_number(\"{digits}\")")));
            }
            _ => {}
        }

        let Some(name) = word(&lexeme.token) else { continue };
        let span = start..start + name.len();
        let is_keyword = !matches!(lexeme.token, Token::Identifier(_));
        if is_key {
            add_key(&mut literals, &braces, name);
            edits.push((span, format!("\"{name}\"")));
        } else if matches!(after, Token::LeftParen | Token::Unit) {
            if is_keyword || declares(name) || literals.iter().flatten().any(|key| key == name) {
                continue;
            }
            if library::GIVES_NEW_VALUE.contains(&name) {
                edits.push((span, format!("{}{name}", library::NEW_VALUE_PREFIX)));
            } else if !interpreter::function_names().any(|known| known == name) {
                return refuse(no_such_function(name));
            }
        } else if matches!(before, Token::Period | Token::Elvis) {
            assigned.extend((*after == Token::Equals).then(|| Text::from(name)));
            if is_keyword {
                let open = if *before == Token::Elvis { "?[" } else { "[" };
                edits.push((lexemes[index - 1].start..span.end, format!("{open}\"{name}\"]")));
            }
        } else {
            match name {
                "null" => edits.push((span, "()".into())),
                "item" => uses.item = true,
                "items" => uses.items = true,
                "trigger" => uses.trigger = true,
                "now" => uses.now = true,
                "nodes" | "secrets" if !declares(name) => {
                    let Some((member, _)) = member_after(&lexemes, index) else {
                        return refuse(format!("`{name}` needs a fixed name after it, as in `{name}.name`"));
                    };
                    if name == "nodes" { &mut uses.nodes } else { &mut uses.secrets }.insert(member.into());
                }
                _ => {}
            }
        }
    }
    literals.push(assigned);
    Ok(Lowered { source: with_edits(source, edits), uses, literals })
}

/// The source with `nodes.old` changed to name `new`.
pub(crate) fn rename_node(source: &str, old: &str, new: &str) -> String {
    let lexemes = lex(source);
    let follows_dot = |index: usize| index > 0 && matches!(lexemes[index - 1].token, Token::Period | Token::Elvis);
    let edits = (0..lexemes.len())
        .filter(|&index| word(&lexemes[index].token) == Some("nodes") && !follows_dot(index))
        .filter_map(|index| member_after(&lexemes, index).filter(|(member, _)| *member == old))
        .map(|(_, start)| (start..start + old.len(), new.to_owned()));
    with_edits(source, edits)
}

fn add_key(literals: &mut [Vec<Text>], braces: &[Option<usize>], key: &str) {
    if let Some(Some(literal)) = braces.last() {
        literals[*literal].push(key.into());
    }
}

/// The name in `.name` or `["name"]` after the token at `index`, and where it starts.
fn member_after(lexemes: &[Lexeme], index: usize) -> Option<(&str, usize)> {
    let [opener, member, rest @ ..] = &lexemes[index + 1..] else { return None };
    match (&opener.token, &member.token, rest.first().map(|next| &next.token)) {
        (Token::Period | Token::Elvis, token, _) => word(token).map(|name| (name, member.start)),
        (Token::LeftBracket, Token::StringConstant(name), Some(Token::RightBracket)) => Some((name, member.start + 1)),
        _ => None,
    }
}

/// The spelling of a name or keyword.
fn word(token: &Token) -> Option<&str> {
    let spelling = match token {
        Token::Identifier(name) | Token::Reserved(name) => name.as_str(),
        token if token.is_literal() => token.literal_syntax(),
        _ => return None,
    };
    spelling.starts_with(|first: char| first.is_alphabetic() || first == '_').then_some(spelling)
}

fn no_such_function(name: &str) -> String {
    let near = match name {
        "includes" | "has" => Some("contains"),
        "length" | "size" | "count" => Some("len"),
        "toUpperCase" | "upper" => Some("to_upper"),
        "toLowerCase" | "lower" => Some("to_lower"),
        "Number" | "int" | "float" => Some("to_number"),
        "String" | "str" => Some("to_string"),
        "stringify" => Some("to_json"),
        "every" => Some("all"),
        "any" => Some("some"),
        "slice" => Some("extract"),
        "sleep" => return "scripts cannot sleep; use a `wait` node".into(),
        _ => nearest(name, interpreter::function_names()),
    };
    match near {
        Some(near) => format!("there is no function `{name}`; did you mean `{near}`?"),
        None => format!("there is no function `{name}`"),
    }
}

fn lex(source: &str) -> Vec<Lexeme> {
    let inputs = [source];
    let (tokens, control) = interpreter::parser().lex(&inputs);
    // Rhai counts lines and characters; tokens come in order, so one walk finds every byte offset.
    let mut characters = source.char_indices().peekable();
    let (mut line, mut column) = (1, 1);
    let mut lexemes: Vec<Lexeme> = Vec::new();
    let mut braces = Vec::new();
    for (token, position) in tokens.take_while(|(token, _)| !matches!(token, Token::EOF | Token::LexError(_))) {
        let target = (position.line().unwrap_or(1), position.position().unwrap_or(1));
        while (line, column) < target
            && let Some((_, character)) = characters.next()
        {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        let mut interpolates = false;
        match token {
            Token::LeftBrace | Token::MapStart => {
                interpolates =
                    lexemes.last().is_some_and(|before| matches!(before.token, Token::InterpolatedString(_)));
                braces.push(interpolates);
            }
            Token::RightBrace => {
                interpolates = braces.pop().unwrap_or(false);
                control.borrow_mut().is_within_text = interpolates;
            }
            _ => {}
        }
        let start = characters.peek().map_or(source.len(), |(offset, _)| *offset);
        lexemes.push(Lexeme { token, start, line, interpolates });
    }
    lexemes
}
