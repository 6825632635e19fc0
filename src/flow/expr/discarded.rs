//! Finds what looks like a change or a value and is none, such as `name.trim();` on a line of its own.

use rhai::{AST, Expr, FnCallExpr, Position, ScriptFuncPayload, Stmt};

use super::{SyntaxError, library};

pub(super) fn check(ast: &AST) -> Result<(), SyntaxError> {
    for function in ast.iter_fn_def() {
        let ScriptFuncPayload::Statements(body) = &function.body;
        block(body.statements(), true)?;
    }
    if let Some((call, position)) = ast.statements().last().and_then(last_call)
        && library::CHANGES_IN_PLACE.contains(&call.name.as_str())
    {
        let message = format!(
            "`{}` changes its list and gives no value; end with the list itself, or write `list + [value]`",
            call.name
        );
        return Err(SyntaxError { message, line: position.line().unwrap_or(1) });
    }
    if let Some(assignment @ Stmt::Assignment(_)) = ast.statements().last() {
        let message = "`=` gives no value; compare with `==`, or end with the value to give, such as `item`".into();
        return Err(SyntaxError { message, line: assignment.position().line().unwrap_or(1) });
    }
    block(ast.statements(), true)
}

/// Whether the last thing that a loop's body does is to change its own copy of the element.
fn ends_by_changing(variable: &str, statements: &[Stmt]) -> bool {
    match statements.last() {
        Some(Stmt::If(flow, _)) => {
            [&flow.body, &flow.branch].iter().any(|branch| ends_by_changing(variable, branch.statements()))
        }
        Some(Stmt::Assignment(assignment)) => {
            matches!(&assignment.1.lhs, Expr::Dot(chain, ..) | Expr::Index(chain, ..) if matches!(&chain.lhs, Expr::Variable(root, ..) if root.1 == variable))
        }
        _ => false,
    }
}

fn block(statements: &[Stmt], is_used: bool) -> Result<(), SyntaxError> {
    statements
        .iter()
        .enumerate()
        .try_for_each(|(index, each)| statement(each, is_used && index + 1 == statements.len()))
}

fn statement(each: &Stmt, is_used: bool) -> Result<(), SyntaxError> {
    if !is_used
        && let Some((call, position)) = last_call(each)
        && let Some(name) = call.name.strip_prefix(library::NEW_VALUE_PREFIX)
    {
        let message =
            format!("`{name}` gives a new value, which is thrown away here; keep it, as in `x = x.{name}(…)`");
        return Err(SyntaxError { message, line: position.line().unwrap_or(1) });
    }
    match each {
        Stmt::If(flow, _) | Stmt::TryCatch(flow, _) => {
            block(flow.body.statements(), is_used).and_then(|()| block(flow.branch.statements(), is_used))
        }
        Stmt::While(flow, _) | Stmt::Do(flow, ..) => block(flow.body.statements(), false),
        Stmt::For(each, position) if ends_by_changing(&each.0.name, each.2.body.statements()) => {
            let name = &each.0.name;
            let message = format!(
                "`{name}` is a copy, so this change is thrown away; write `list = list.map(|{name}| {{ {name}.field = …; {name} }})`"
            );
            Err(SyntaxError { message, line: position.line().unwrap_or(1) })
        }
        Stmt::For(each, _) => block(each.2.body.statements(), false),
        Stmt::Block(inner) => block(inner.statements(), is_used),
        Stmt::Switch(switch, _) => {
            switch.1.expressions.iter().try_for_each(|case| statement(&Stmt::Expr(Box::new(case.rhs.clone())), is_used))
        }
        Stmt::Expr(expr) if let Expr::Stmt(inner) = &**expr => block(inner.statements(), is_used),
        _ => Ok(()),
    }
}

/// The call that gives a statement its value.
fn last_call(statement: &Stmt) -> Option<(&FnCallExpr, Position)> {
    let mut expr = match statement {
        Stmt::FnCall(call, position) => return Some((call, *position)),
        Stmt::Expr(expr) => &**expr,
        _ => return None,
    };
    loop {
        match expr {
            Expr::Dot(chain, ..) | Expr::Index(chain, ..) => expr = &chain.rhs,
            Expr::MethodCall(call, position) | Expr::FnCall(call, position) => return Some((call, *position)),
            _ => return None,
        }
    }
}
