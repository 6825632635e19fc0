//! What Tadka adds to Rhai's standard library, and what it overrides.

use std::any::TypeId;
use std::collections::BTreeSet;

use rhai::{Array, Dynamic, Engine, ImmutableString, Map, NativeCallContext};

use super::bridge::{Outcome, field, to_array, to_dynamic, to_known_value, to_value};
use super::operators::{self, Number, Operator, needs_number};
use super::{SortKeys, interpreter};
use crate::{Escape, List, Object, Value};

/// Stock Rhai changes the subject of these and gives nothing. Calls are renamed to versions that give the new value.
pub(super) const GIVES_NEW_VALUE: [&str; 13] = [
    "trim",
    "replace",
    "sort",
    "sort_by",
    "sort_desc",
    "reverse",
    "dedup",
    "truncate",
    "crop",
    "chop",
    "pad",
    "make_upper",
    "make_lower",
];
pub(super) const NEW_VALUE_PREFIX: &str = "new__";
/// These keep changing their list, because scripts build lists with them.
pub(super) const CHANGES_IN_PLACE: [&str; 5] = ["push", "append", "insert", "splice", "clear"];
const TAKES_FROM_LIST: [&str; 7] = ["pop", "shift", "remove", "drain", "retain", "set", "for_each"];

pub(super) fn install(engine: &mut Engine) {
    engine.register_type_with_name::<Object>("object").register_type_with_name::<List>("list");
    forward_array_functions(engine);
    override_operators(engine);
    give_new_values(engine);
    super::closures::install(engine);
    objects(engine);
    lists(engine);
    numbers(engine);
    texts(engine);
}

fn value_types() -> [TypeId; 11] {
    [
        TypeId::of::<()>(),
        TypeId::of::<bool>(),
        TypeId::of::<i64>(),
        TypeId::of::<u64>(),
        TypeId::of::<f64>(),
        TypeId::of::<char>(),
        TypeId::of::<ImmutableString>(),
        TypeId::of::<Array>(),
        TypeId::of::<Map>(),
        TypeId::of::<List>(),
        TypeId::of::<Object>(),
    ]
}

/// Rhai prefers its own exact signatures to one that takes anything, so each type is registered by name.
fn on_any_value(engine: &mut Engine, name: &str, function: fn(&Value) -> Result<Value, String>) {
    for subject in value_types() {
        engine.register_raw_fn(name, [subject], move |_, args| to_dynamic(&function(&to_known_value(args[0])?)?));
    }
}

fn override_operators(engine: &mut Engine) {
    let grows_in_place = [TypeId::of::<ImmutableString>(), TypeId::of::<Array>(), TypeId::of::<Map>()];
    for (symbol, operator) in Operator::ALL {
        let apply = move |args: &[&mut Dynamic]| {
            // Joining two containers or testing one for null reads none of its parts, so those may be unknown.
            let reads_parts = operator != Operator::Add && !args.iter().any(|side| side.is_unit());
            let read = if reads_parts { to_known_value } else { to_value };
            to_dynamic(&operator.apply(&read(args[0])?, &read(args[1])?)?)
        };
        let assignment = format!("{symbol}=");
        for left in value_types() {
            for right in value_types() {
                if operator == Operator::Add && left == right && grows_in_place.contains(&left) {
                    continue;
                }
                engine.register_raw_fn(symbol, [left, right], move |_, args| apply(args));
                if operator.is_arithmetic() {
                    engine.register_raw_fn(assignment.as_str(), [left, right], move |_, args| {
                        apply(args).map(|result| *args[0] = result)
                    });
                }
            }
        }
    }
    engine.register_fn("-", |text: &str| to_dynamic(&Operator::Subtract.apply(&Value::Int(0), &text.into())?));
}

/// An item's list stays uncopied until one of Rhai's array functions needs it.
fn forward_array_functions(engine: &mut Engine) {
    let functions = engine.collect_fn_metadata(
        None,
        |function| {
            let (name, parameters) = (&function.metadata.name, &function.metadata.param_types);
            (parameters.first() == Some(&TypeId::of::<Array>()) && rhai::is_valid_identifier(name))
                .then(|| (name.to_string(), parameters.len()))
        },
        true,
    );
    for (name, arity) in BTreeSet::from_iter(functions) {
        let mut parameters = vec![TypeId::of::<Dynamic>(); arity];
        parameters[0] = TypeId::of::<List>();
        let changes_list = CHANGES_IN_PLACE.contains(&name.as_str()) || TAKES_FROM_LIST.contains(&name.as_str());
        engine.register_raw_fn(name.clone(), parameters, move |context, args| {
            let (result, array) = call_on_copy(&context, &name, args)?;
            if changes_list {
                *args[0] = array;
            }
            Ok(result)
        });
    }
    engine.register_fn("append", |array: &mut Array, list: List| to_array(&list).map(|more| array.extend(more)));
}

/// Calls Rhai's own function on a copy of the subject, and gives the result and the copy.
fn call_on_copy(context: &NativeCallContext, name: &str, args: &mut [&mut Dynamic]) -> Outcome<(Dynamic, Dynamic)> {
    let mut subject = match args[0].read_lock::<List>() {
        Some(list) => to_array(&list)?.into(),
        None => args[0].flatten_clone(),
    };
    let mut copies: Vec<&mut Dynamic> =
        std::iter::once(&mut subject).chain(args[1..].iter_mut().map(|arg| &mut **arg)).collect();
    let result = context.call_native_fn_raw(name, true, &mut copies)?;
    Ok((result, subject))
}

fn give_new_values(engine: &mut Engine) {
    for name in GIVES_NEW_VALUE {
        for arity in 1..=3 {
            engine.register_raw_fn(
                format!("{NEW_VALUE_PREFIX}{name}"),
                vec![TypeId::of::<Dynamic>(); arity],
                move |context, args| {
                    match (name, arity) {
                        ("sort" | "sort_desc", 1) => {
                            return to_array(&sorted(&to_known_value(args[0])?, name == "sort_desc")?)
                                .map(Dynamic::from);
                        }
                        ("pad", 3) => reserve_for(
                            args[1].as_int().unwrap_or(0),
                            to_value(args[2])?.weight() as usize + size_of::<Dynamic>(),
                        )?,
                        ("replace", 3) => {
                            let [text, old, new] = [0, 1, 2].map(|index| args[index].to_string());
                            reserve_for(text.matches(&old).count() as i64, new.len())?;
                        }
                        _ => {}
                    }
                    call_on_copy(&context, name, args).map(|(_, changed)| changed)
                },
            );
        }
    }
    // Items hold no bytes, and this call could take any amount of memory at once.
    for arity in 0..=2 {
        engine.register_raw_fn("blob", vec![TypeId::of::<i64>(); arity], |_, _| {
            Outcome::<()>::Err("scripts cannot make blobs".into())
        });
    }
}

fn reserve_for(count: i64, each: usize) -> Outcome<()> {
    interpreter::reserve(usize::try_from(count).unwrap_or(0).saturating_mul(each))
}

fn sorted(list: &Value, descending: bool) -> Result<Vec<Value>, String> {
    let list = as_list(list)?;
    let mut keys = SortKeys::default();
    list.iter().try_for_each(|value| keys.push(value))?;
    Ok(keys.order(descending).into_iter().map(|index| list[index].clone()).collect())
}

fn as_list(value: &Value) -> Result<&List, String> {
    if let Value::List(list) = value { Ok(list) } else { Err(format!("{} is not a list", value.describe())) }
}

fn objects(engine: &mut Engine) {
    let set = |object: &mut Object, key: &str, value: Dynamic| to_value(&value).map(|value| object.insert(key, value));
    engine
        .register_indexer_get(|object: &mut Object, key: &str| field(object, key))
        .register_indexer_get(|object: &mut Object, key: i64| field(object, &key.to_string()))
        .register_indexer_set(set)
        .register_fn("get", |object: &mut Object, key: &str| field(object, key))
        .register_fn("set", set)
        .register_fn("mixin", |object: &mut Object, more: Dynamic| -> Outcome<()> {
            if let Value::Object(both) = Operator::Add.apply(&object.clone().into(), &to_value(&more)?)? {
                *object = both;
            }
            Ok(())
        })
        .register_fn("contains", |object: &mut Object, key: &str| object.get(key).is_some())
        .register_fn("len", |object: &mut Object| object.len() as i64)
        .register_fn("is_empty", |object: &mut Object| object.is_empty())
        .register_fn("keys", |object: &mut Object| {
            object.keys().iter().map(|key| key.as_str().into()).collect::<Array>()
        })
        .register_fn("values", |object: &mut Object| to_array(object.values()))
        .register_fn("remove", |object: &mut Object, key: &str| to_dynamic(&object.remove(key).into()))
        // Any field of null is null.
        .register_raw_fn("index$get$", [TypeId::of::<()>(), TypeId::of::<Dynamic>()], |_, _| Ok(()));
}

fn lists(engine: &mut Engine) {
    let position = |list: &List, index: i64| {
        usize::try_from(if index < 0 { index + list.len() as i64 } else { index }).ok().filter(|at| *at < list.len())
    };
    engine
        .register_indexer_get(move |list: &mut List, index: i64| {
            position(list, index).map_or(Ok(Dynamic::UNIT), |at| to_dynamic(&list[at]))
        })
        .register_indexer_get(|_: &mut List, key: &str| -> Outcome<Dynamic> {
            let hint = match key {
                "length" => "write `.len()`".into(),
                index if index.parse::<i64>().is_ok() => format!("write `[{index}]`, without quotes"),
                _ => format!("pick one element first, as in `[0].{key}`"),
            };
            Err(format!("a list has no field `{key}`; {hint}").into())
        })
        .register_indexer_set(move |list: &mut List, index: i64, value: Dynamic| -> Outcome<()> {
            let at = position(list, index).ok_or_else(|| format!("the list has no element {index}"))?;
            let value = to_value(&value)?;
            // Rhai writes an element back after any call on it, and copying the list for that would be quadratic.
            if list[at] != value {
                list.set(at, value);
            }
            Ok(())
        })
        .register_fn("len", |list: &mut List| list.len() as i64)
        .register_get("len", |list: &mut List| list.len() as i64)
        .register_fn("is_empty", |list: &mut List| list.is_empty())
        .register_fn("contains", |list: &mut List, wanted: Dynamic| -> Outcome<bool> {
            let (all, wanted) = (to_known_value(&Dynamic::from(list.clone()))?, to_known_value(&wanted)?);
            Ok(as_list(&all)?.iter().any(|value| operators::equal(value, &wanted)))
        })
        .register_fn("pluck", |list: Dynamic, field: &str| -> Outcome<List> {
            let of = |value: &Value| {
                if let Value::Unknown(_) = value {
                    value.clone()
                } else {
                    value.get(field).cloned().unwrap_or_default()
                }
            };
            Ok(as_list(&to_value(&list)?)?.iter().map(of).collect())
        })
        .register_fn("join", |list: Dynamic, separator: &str| -> Outcome<String> {
            let list = to_known_value(&list)?;
            reserve_for(as_list(&list)?.len() as i64, separator.len())?;
            Ok(as_list(&list)?.iter().map(text_of).collect::<Result<Vec<_>, _>>()?.join(separator))
        });

    let mut iteration = rhai::Module::new();
    iteration.set_iter_result(TypeId::of::<List>(), |list| {
        let list = list.cast::<List>();
        Box::new((0..list.len()).map(move |index| to_dynamic(&list[index])))
    });
    engine.register_global_module(iteration.into());

    on_any_value(engine, "sum", |list| {
        as_list(list)?
            .iter()
            .try_fold(Value::Int(0), |sum, value| Operator::Add.apply(&sum, &needs_number(value)?.into_value()?))
    });
    on_any_value(engine, "order", |list| sorted(list, false).map(Value::from));
    on_any_value(engine, "order_desc", |list| sorted(list, true).map(Value::from));
    for (name, is_largest) in [("min", false), ("max", true)] {
        for types in value_types().into_iter().flat_map(|left| value_types().map(|right| [left, right])) {
            engine.register_raw_fn(name, types, move |_, args| {
                let (left, right) = (to_known_value(args[0])?, to_known_value(args[1])?);
                to_dynamic(if operators::compare(&left, &right)?.is_lt() == is_largest { &right } else { &left })
            });
        }
    }
    on_any_value(engine, "min", |list| Ok(sorted(list, false)?.into_iter().next().into()));
    on_any_value(engine, "max", |list| Ok(sorted(list, true)?.into_iter().next().into()));
}

fn numbers(engine: &mut Engine) {
    fn rounded(value: &Value, round: impl Fn(f64) -> f64) -> Result<Value, String> {
        match needs_number(value)? {
            Number::Fraction(number) => Number::Fraction(round(number)),
            whole => whole,
        }
        .into_value()
    }
    on_any_value(engine, "to_number", |value| needs_number(value)?.into_value());
    on_any_value(engine, "is_number", |value| Ok(Number::of(value).is_some().into()));
    on_any_value(engine, "to_int", |value| rounded(value, f64::trunc));
    on_any_value(engine, "round", |value| rounded(value, f64::round));
    on_any_value(engine, "floor", |value| rounded(value, f64::floor));
    on_any_value(engine, "ceiling", |value| rounded(value, f64::ceil));
    engine
        .register_fn("abs", |text: &str| -> Outcome<f64> { Ok(needs_number(&text.into())?.float().abs()) })
        .register_fn("to_float", |text: &str| -> Outcome<f64> { Ok(needs_number(&text.into())?.float()) })
        .register_fn("round", |value: Dynamic, decimals: i64| {
            let scale = 10f64.powi(decimals.clamp(0, 15) as i32);
            to_dynamic(&rounded(&to_known_value(&value)?, |number| (number * scale).round() / scale)?)
        });
}

fn texts(engine: &mut Engine) {
    on_any_value(engine, "to_string", |value| text_of(value).map(Value::from));
    on_any_value(engine, "to_json", |value| Ok(value.to_json().into()));
    on_any_value(engine, "escape_html", |value| Ok(Escape::html(&text_of(value)?).into()));
    let no_remove = || Outcome::<()>::Err("to take something out of a text, write `.replace(part, \"\")`".into());
    engine
        .register_fn("remove", move |_: &mut ImmutableString, _: &str| no_remove())
        .register_fn("remove", move |_: &mut ImmutableString, _: char| no_remove());
    // A template looks for this call; by itself it changes nothing.
    engine.register_fn("raw", |value: Dynamic| value);
    engine.register_fn("parse_json", |text: &str| {
        to_dynamic(&Value::from_json(text).map_err(|error| format!("the text is not JSON: {error}"))?)
    });
}

fn text_of(value: &Value) -> Result<String, String> {
    match value {
        Value::Null => Err("null cannot be written into text; give it a default with `?? \"\"`".into()),
        other => Ok(other.to_string()),
    }
}
