//! List functions that take a function. Rhai's own count any answer that they do not expect as "no" or "equal".

use std::cmp::Ordering;

use rhai::{Array, Dynamic, Engine, EvalAltResult, FnPtr, NativeCallContext};

use super::SortKeys;
use super::bridge::{Outcome, to_known_value};
use super::operators::{Number, as_bool};

pub(super) fn install(engine: &mut Engine) {
    engine
        .register_fn("filter", |context: NativeCallContext, list: &mut Array, test: FnPtr| {
            matching(&context, list, &test, true).map(|found| found.cloned()).collect::<Outcome<Array>>()
        })
        .register_fn("find", |context: NativeCallContext, list: &mut Array, test: FnPtr| {
            matching(&context, list, &test, true).next().transpose().map(|found| found.cloned().unwrap_or_default())
        })
        .register_fn("some", |context: NativeCallContext, list: &mut Array, test: FnPtr| {
            matching(&context, list, &test, true).next().transpose().map(|found| found.is_some())
        })
        .register_fn("all", |context: NativeCallContext, list: &mut Array, test: FnPtr| {
            matching(&context, list, &test, false).next().transpose().map(|found| found.is_none())
        });
    for name in ["sort", "sort_by"] {
        engine.register_fn(name, |context: NativeCallContext, list: &mut Array, by: FnPtr| {
            sorted(&context, std::mem::take(list), &by).map(|sorted| *list = sorted)
        });
    }
}

fn takes_other_arguments(error: &EvalAltResult, function: &FnPtr) -> bool {
    matches!(error, EvalAltResult::ErrorFunctionNotFound(call, _) if call.starts_with(function.fn_name()))
}

/// The elements for which `test`, given each and perhaps its index, says `wanted`.
fn matching<'a>(
    context: &'a NativeCallContext,
    list: &'a Array,
    test: &'a FnPtr,
    wanted: bool,
) -> impl Iterator<Item = Outcome<&'a Dynamic>> {
    let passes = move |element: &Dynamic, index: i64| {
        let answer = match test.call_raw(context, None, [element.clone()]) {
            Err(error) if takes_other_arguments(&error, test) => {
                test.call_raw(context, None, [element.clone(), index.into()])
            }
            answer => answer,
        };
        let answer = to_known_value(&answer?)?;
        Outcome::Ok(as_bool(&answer).ok_or_else(|| {
            format!(
                "the test gave {}, not true or false; compare it with something, as in `!= null`",
                answer.describe()
            )
        })?)
    };
    list.iter().zip(0..).filter_map(move |(element, index)| {
        passes(element, index).map(|answer| (answer == wanted).then_some(element)).transpose()
    })
}

/// `by` compares two elements, or gives one element's key.
fn sorted(context: &NativeCallContext, list: Array, by: &FnPtr) -> Outcome<Array> {
    let compare = |a: &Dynamic, b: &Dynamic| {
        let answer = to_known_value(&by.call_raw(context, None, [a.clone(), b.clone()])?)?;
        let number = Number::of(&answer).ok_or_else(|| {
            format!(
                "the comparison gave {}, not a number; write `|a, b| a - b`, or `|a| a.name` to sort by a value",
                answer.describe()
            )
        })?;
        Ok(number.compare(Number::Whole(0)))
    };
    match list.first().map(|first| compare(first, first)) {
        Some(Err::<_, Box<EvalAltResult>>(error)) if takes_other_arguments(&error, by) => {
            let mut keys = SortKeys::default();
            list.iter().try_for_each(|element| {
                Outcome::Ok(keys.push(&to_known_value(&by.call_raw(context, None, [element.clone()])?)?)?)
            })?;
            Ok(keys.order(false).into_iter().map(|index| list[index].clone()).collect())
        }
        _ => merge_sort(list, &compare),
    }
}

/// The standard sort may panic where a comparison contradicts itself, and cannot stop at an error.
fn merge_sort(mut list: Array, compare: &impl Fn(&Dynamic, &Dynamic) -> Outcome<Ordering>) -> Outcome<Array> {
    if list.len() < 2 {
        return Ok(list);
    }
    let second_half = list.split_off(list.len() / 2);
    let mut left = merge_sort(list, compare)?.into_iter().peekable();
    let mut right = merge_sort(second_half, compare)?.into_iter().peekable();
    let mut merged = Array::with_capacity(left.len() + right.len());
    while let (Some(a), Some(b)) = (left.peek(), right.peek()) {
        merged.extend(if compare(a, b)?.is_gt() { right.next() } else { left.next() });
    }
    Ok(merged.into_iter().chain(left).chain(right).collect())
}
