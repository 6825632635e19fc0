//! The Rhai engine, and running a script in it under limits.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use rhai::{AST, Dynamic, Engine, EvalAltResult, LexError, ParseErrorType};

use super::bridge::{self, Outcome, TRAIL, Trail};
use super::{EvalError, Expression, Limits, Scope, SyntaxError, library, meter};
use crate::{Object, Value, did_you_mean};

const VARIABLES: [&str; 6] = ["item", "items", "nodes", "trigger", "now", "secrets"];

/// Nearly every evaluation ends within this, on the caller's thread. One that does not starts again on
/// a thread of its own, which is safe because scripts have no effects.
const FIRST_TRY: Duration = Duration::from_millis(5);
/// Rhai frees nested arrays recursively, so a script that nests without end needs room to be stopped.
const SLOW_STACK: usize = 512 << 20;
const LOOK_FOR_STOP: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Budget {
    deadline: Instant,
    memory_ceiling: isize,
}

#[derive(Clone, Copy, PartialEq)]
enum Spent {
    Time,
    Memory,
}

thread_local! {
    static BUDGET: Cell<Option<Budget>> = const { Cell::new(None) };
    /// Set by the thread that waits for a slow script, when the run is stopping.
    static IS_CALLED_OFF: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Parsing needs no functions, and flows of plain paths never build the full engine.
pub(super) fn parser() -> &'static Engine {
    static PARSER: LazyLock<Engine> = LazyLock::new(|| {
        let mut engine = Engine::new_raw();
        // The optimizer would fold `7 / 2` with Rhai's own operators.
        engine
            .set_optimization_level(rhai::OptimizationLevel::None)
            .set_strict_variables(true)
            .set_max_expr_depths(128, 128);
        engine.disable_symbol("eval").set_max_strings_interned(0);
        engine
    });
    &PARSER
}

fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let mut engine = Engine::new();
        engine.set_fast_operators(false).set_max_call_levels(48).set_max_strings_interned(0);
        engine.on_print(|_| {}).on_debug(|_, _, _| {}).on_progress(|operations| {
            let budget = BUDGET.get()?;
            if meter::taken() > budget.memory_ceiling {
                return Some(Dynamic::from(Spent::Memory));
            }
            let is_called_off =
                || IS_CALLED_OFF.with(|flag| flag.get().is_some_and(|flag| flag.load(Ordering::Relaxed)));
            (operations % 32 == 0 && (Instant::now() > budget.deadline || is_called_off()))
                .then(|| Dynamic::from(Spent::Time))
        });
        library::install(&mut engine);
        engine
    });
    &ENGINE
}

pub(super) fn function_names<'a>() -> impl Iterator<Item = &'a str> {
    static NAMES: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
        let names = engine().collect_fn_metadata(None, |function| Some(function.metadata.name.to_string()), true);
        let is_offered =
            |name: &String| name != "sleep" && !name.contains('$') && !name.starts_with(library::NEW_VALUE_PREFIX);
        names.into_iter().filter(is_offered).collect()
    });
    NAMES.iter().map(String::as_str)
}

/// Refuses, before it is made, a value that one call would make larger than the script may use.
pub(super) fn reserve(bytes: usize) -> Outcome<()> {
    match BUDGET.get() {
        Some(budget) if meter::taken().saturating_add_unsigned(bytes) > budget.memory_ceiling => {
            Err(EvalAltResult::ErrorTerminated(Dynamic::from(Spent::Memory), rhai::Position::NONE).into())
        }
        _ => Ok(()),
    }
}

pub(super) fn parse(source: &str) -> Result<AST, SyntaxError> {
    let mut scope = rhai::Scope::new();
    for name in VARIABLES {
        scope.push(name, ());
    }
    parser().compile_with_scope(&scope, source).map_err(|error| SyntaxError {
        line: error.1.line().unwrap_or(1),
        message: match *error.0 {
            ParseErrorType::VariableUndefined(name) => {
                format!("there is no `{name}` here; {}", did_you_mean(&name, VARIABLES))
            }
            ParseErrorType::BadInput(LexError::MalformedChar(_)) => "text goes in double quotes, as in \"text\"".into(),
            ParseErrorType::Reserved(word) if word == "import" => "scripts cannot import anything".into(),
            other => lower_first(&other.to_string()),
        },
    })
}

pub(super) struct Evaluated {
    pub value: Result<Value, EvalError>,
    /// The last field that was asked for and is not there, when the value is null.
    pub missing_field: Option<String>,
}

pub(super) fn run(expression: &Expression, scope: &Scope) -> Evaluated {
    let limits = scope.limits();
    let (mut result, mut trail) = attempt(expression, scope, Limits { time: FIRST_TRY, ..limits });
    if result.as_ref().is_err_and(|error| spent(error) == Some(Spent::Time)) {
        let is_called_off = Arc::new(AtomicBool::new(false));
        scope.run_slow(&mut || {
            std::thread::scope(|threads| {
                let ((done, finished), flag) = (mpsc::channel(), is_called_off.clone());
                let thread = std::thread::Builder::new().stack_size(SLOW_STACK).spawn_scoped(threads, move || {
                    IS_CALLED_OFF.with(|own| _ = own.set(flag));
                    _ = done.send(attempt(expression, scope, limits));
                });
                let mut answer = Err(mpsc::RecvTimeoutError::Timeout);
                while matches!(answer, Err(mpsc::RecvTimeoutError::Timeout)) {
                    is_called_off.store(scope.is_stopping(), Ordering::Relaxed);
                    answer = finished.recv_timeout(LOOK_FOR_STOP);
                }
                match (thread.map(|thread| thread.join()), answer) {
                    (_, Ok(second)) => (result, trail) = second,
                    (Ok(_), _) => result = Err("the script engine failed".into()),
                    (Err(error), _) => result = Err(format!("cannot start a thread for the script: {error}").into()),
                }
            });
        });
        if result.is_err() && is_called_off.load(Ordering::Relaxed) {
            return Evaluated { value: Err(EvalError::Stopped), missing_field: None };
        }
    }
    let value = match (&trail.unknown, result) {
        (Some(origin), _) => Ok(Value::unknown(origin.clone())),
        (None, Ok(value)) => Ok(value),
        (None, Err(error)) => Err(EvalError::Failed(explain(expression, &error, &trail, limits))),
    };
    Evaluated { missing_field: matches!(value, Ok(Value::Null)).then(|| trail.missing_field()).flatten(), value }
}

fn attempt(expression: &Expression, scope: &Scope, limits: Limits) -> (Outcome<Value>, Trail) {
    let engine = engine();
    TRAIL.set(Trail { literals: Some(expression.literals.clone()), ..Trail::default() });
    let result = variables(expression, scope).and_then(|mut variables| {
        BUDGET.set(Some(Budget {
            deadline: Instant::now() + limits.time,
            memory_ceiling: meter::taken().saturating_add_unsigned(limits.memory),
        }));
        bridge::to_value(&engine.eval_ast_with_scope::<Dynamic>(&mut variables, &expression.ast)?)
    });
    (result, TRAIL.take())
}

fn variables(expression: &Expression, scope: &Scope) -> Outcome<rhai::Scope<'static>> {
    let uses = &expression.uses;
    let mut variables = rhai::Scope::new();
    let mut define =
        |name: &str, value: &Value| bridge::to_dynamic(value).map(|value| _ = variables.push_dynamic(name, value));
    if uses.item {
        define("item", scope.item())?;
    }
    if uses.items {
        define("items", &scope.items())?;
    }
    if uses.trigger {
        define("trigger", &scope.trigger()?)?;
    }
    if uses.now {
        define("now", &scope.now())?;
    }
    if !uses.nodes.is_empty() {
        let ancestors = uses.nodes.iter().map(|node| Ok((node.clone(), scope.ancestor(node)?)));
        define("nodes", &ancestors.collect::<Result<Object, String>>()?.into())?;
    }
    if !uses.secrets.is_empty() {
        define(
            "secrets",
            &Object::from_iter(uses.secrets.iter().map(|name| (name.clone(), scope.secret(name)))).into(),
        )?;
    }
    Ok(variables)
}

fn spent(error: &EvalAltResult) -> Option<Spent> {
    match error.unwrap_inner() {
        EvalAltResult::ErrorTerminated(token, _) => token.clone().try_cast(),
        _ => None,
    }
}

fn explain(expression: &Expression, error: &EvalAltResult, trail: &Trail, limits: Limits) -> String {
    let inner = error.unwrap_inner();
    let mut message = match (spent(error), inner) {
        (Some(Spent::Time), _) => format!(
            "the script was stopped at its time limit of {:.1?}; if it is not endless, give the node a longer `timeout`",
            limits.time
        ),
        (Some(Spent::Memory), _) => {
            format!("the script was stopped at its memory limit of {}", crate::size(limits.memory as u64))
        }
        (_, EvalAltResult::ErrorRuntime(thrown, _)) => {
            bridge::to_value(thrown).map_or_else(|_| thrown.to_string(), |value| value.to_string())
        }
        (_, EvalAltResult::ErrorStackOverflow(_)) => {
            "the script was stopped: its functions call each other too deeply".into()
        }
        (_, EvalAltResult::ErrorFunctionNotFound(call, _)) => {
            format!("`{}` does not work on these types of value", plain_types(call))
        }
        (_, EvalAltResult::ErrorMismatchDataType(wanted, found, _)) => {
            format!("expected {}, found {}", plain_types(wanted), plain_types(found))
        }
        (_, EvalAltResult::ErrorDotExpr(why, _))
            if let Some((_, rest)) = why.split_once('\'')
                && let Some((name, _)) = rest.split_once('\'') =>
        {
            let hint = if name == "length" { "; write `.len()`" } else { "" };
            format!("`.{name}` is used on something that is not an object{hint}")
        }
        (_, other) => lower_first(other.to_string().split(" (line ").next().unwrap_or_default()),
    };
    if message.contains("null")
        && let Some(missing) = trail.missing_field()
    {
        message = format!("{missing} ({message})");
    }
    match inner.position().line() {
        Some(line) if expression.source.contains('\n') => format!("line {line} of the script: {message}"),
        _ => format!("`{}`: {message}", crate::shorten(&expression.source, 120)),
    }
}

/// Rhai's type names, in the words of JSON.
fn plain_types(text: &str) -> String {
    const NAMES: [(&str, &str); 8] = [
        ("&str | ImmutableString | String", "text"),
        ("string", "text"),
        ("to_text", "to_string"),
        ("i64", "number"),
        ("f64", "number"),
        ("array", "list"),
        ("()", "null"),
        (" (", "("),
    ];
    NAMES.iter().fold(text.to_owned(), |text, (rhai, plain)| text.replace(rhai, plain))
}

fn lower_first(sentence: &str) -> String {
    let mut letters = sentence.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
