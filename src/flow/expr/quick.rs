//! Paths and operators, which are most expressions, evaluated without the interpreter.
//!
//! It gives up on anything unusual, errors and unknown values included, and the interpreter answers instead.

use std::borrow::Cow;

use rhai::{AST, ASTFlags, Expr, Stmt};

use super::Scope;
use super::operators::Operator;
use crate::{Text, Value};

#[derive(Debug)]
pub(super) enum Quick {
    Literal(Value),
    Path(Root, Vec<Step>),
    Binary(Operator, Box<[Quick; 2]>),
    /// `&&` and `||`: the first operand equal to `stop_at` decides.
    Logic {
        stop_at: bool,
        operands: Vec<Quick>,
    },
    FirstNotNull(Vec<Quick>),
}

#[derive(Debug)]
pub(super) enum Root {
    Item,
    Trigger,
    Ancestor(Text),
    Secret(Text),
}

#[derive(Debug)]
pub(super) enum Step {
    Field(Text),
    Index(usize),
}

impl Quick {
    pub fn from_ast(ast: &AST) -> Option<Self> {
        match ast.statements() {
            [Stmt::Expr(expr)] => Self::from_expr(expr),
            [Stmt::FnCall(call, _)] => Self::from_call(call),
            _ => None,
        }
    }

    fn from_expr(expr: &Expr) -> Option<Self> {
        let all = |operands: &[Expr]| operands.iter().map(Self::from_expr).collect::<Option<Vec<_>>>();
        Some(match expr {
            Expr::Unit(_) => Self::Literal(Value::Null),
            Expr::BoolConstant(flag, _) => Self::Literal((*flag).into()),
            Expr::IntegerConstant(number, _) => Self::Literal((*number).into()),
            Expr::FloatConstant(number, _) if number.is_finite() => Self::Literal(Value::number(**number)),
            Expr::StringConstant(text, _) => Self::Literal(text.as_str().into()),
            Expr::FnCall(call, _) => Self::from_call(call)?,
            Expr::And(operands, _) => Self::Logic { stop_at: false, operands: all(operands)? },
            Expr::Or(operands, _) => Self::Logic { stop_at: true, operands: all(operands)? },
            Expr::Coalesce(operands, _) => Self::FirstNotNull(all(operands)?),
            Expr::Variable(..) => Self::path(expr, Vec::new())?,
            Expr::Dot(chain, ..) | Expr::Index(chain, ..) => Self::path(&chain.lhs, steps_after(expr)?)?,
            _ => return None,
        })
    }

    fn from_call(call: &rhai::FnCallExpr) -> Option<Self> {
        let (_, operator) = Operator::ALL.into_iter().find(|(symbol, _)| call.name == *symbol)?;
        let [left, right] = &call.args[..] else { return None };
        Some(Self::Binary(operator, Box::new([Self::from_expr(left)?, Self::from_expr(right)?])))
    }

    fn path(variable: &Expr, mut steps: Vec<Step>) -> Option<Self> {
        let Expr::Variable(variable, ..) = variable else { return None };
        let mut first_name = || match (!steps.is_empty()).then(|| steps.remove(0)) {
            Some(Step::Field(name)) => Some(name),
            _ => None,
        };
        let root = match variable.1.as_str() {
            "item" => Root::Item,
            "trigger" => Root::Trigger,
            "nodes" => Root::Ancestor(first_name()?),
            "secrets" => Root::Secret(first_name()?),
            _ => return None,
        };
        Some(Self::Path(root, steps))
    }

    pub fn eval<'a>(&'a self, scope: &'a Scope) -> Option<Cow<'a, Value>> {
        match self {
            Self::Literal(value) => Some(Cow::Borrowed(value)),
            Self::Path(root, steps) => {
                let start = match root {
                    Root::Item => return follow(scope.item(), steps).map(Cow::Borrowed),
                    Root::Trigger => scope.trigger().ok()?,
                    Root::Ancestor(node) => scope.ancestor(node).ok()?,
                    Root::Secret(name) => scope.secret(name),
                };
                follow(&start, steps).cloned().map(Cow::Owned)
            }
            Self::Binary(operator, operands) => {
                let (left, right) = (operands[0].eval(scope)?, operands[1].eval(scope)?);
                let is_plain = |value: &Value| !matches!(value, Value::List(_) | Value::Object(_));
                (is_plain(&left) && is_plain(&right)).then(|| operator.apply(&left, &right).ok().map(Cow::Owned))?
            }
            Self::Logic { stop_at, operands } => {
                for operand in operands {
                    let Value::Bool(flag) = *operand.eval(scope)? else { return None };
                    if flag == *stop_at {
                        return Some(Cow::Owned(flag.into()));
                    }
                }
                Some(Cow::Owned((!stop_at).into()))
            }
            Self::FirstNotNull(operands) => operands
                .iter()
                .map(|operand| operand.eval(scope))
                .find(|value| !matches!(value.as_deref(), Some(Value::Null)))
                .unwrap_or(Some(Cow::Borrowed(&Value::Null))),
        }
    }
}

/// Rhai nests a chain to the right: `a.b[0].c` is `Dot(a, Index(b, Dot(0, c)))`.
fn steps_after(mut link: &Expr) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    loop {
        let (Expr::Dot(chain, flags, _) | Expr::Index(chain, flags, _)) = link else { return None };
        let rest = match &chain.rhs {
            Expr::Dot(rest, ..) | Expr::Index(rest, ..) if !flags.contains(ASTFlags::BREAK) => Some(rest),
            _ => None,
        };
        steps.push(match rest.map_or(&chain.rhs, |rest| &rest.lhs) {
            Expr::Property(property, _) => Step::Field(property.2.as_str().into()),
            Expr::StringConstant(name, _) => Step::Field(name.as_str().into()),
            Expr::IntegerConstant(index, _) => Step::Index((*index).try_into().ok()?),
            _ => return None,
        });
        if rest.is_none() {
            return Some(steps);
        }
        link = &chain.rhs;
    }
}

fn follow<'a>(mut value: &'a Value, steps: &[Step]) -> Option<&'a Value> {
    for step in steps {
        value = match (value, step) {
            (Value::Object(object), Step::Field(name)) => object.get(name),
            (Value::List(list), Step::Index(index)) => list.get(*index),
            (Value::Null, _) => None,
            _ => return None,
        }
        .unwrap_or(&Value::Null);
    }
    (!matches!(value, Value::Unknown(_))).then_some(value)
}
