//! Clears away what would tie statements together for no reason.

use crate::spelling::Spelling;
use crate::syntax::{each_list, each_node, each_node_mut, holds, is_pure, mentioned, prune, read, when};
use crate::workspace::Workspace;
use acc_analysis::is_exposed;
use acc_ir::{Expr, ExprKind, Label, Nest, Op, SiteId, Stmt, Value, VarId, walk_mut};
use std::collections::BTreeSet;
use std::slice::from_ref;

/// The nest's statements with only the checks that may fail, and a site of its own for each access.
pub fn normalise(workspace: &mut Workspace, nest: &Nest, unproven: &BTreeSet<SiteId>) -> Vec<Stmt> {
    let mut body = nest.body.clone();
    each_list(&mut body, &mut |list| {
        list.retain(|stmt| !matches!(stmt, Stmt::Check { site, .. } if !unproven.contains(site)));
        *list = std::mem::take(list).into_iter().flat_map(without_block).collect();
    });
    prune(&mut body);
    let spelling = Spelling::of(&body);
    share_loads(workspace, &spelling, &mut body, vec![]);
    each_list(&mut body, &mut choose_values);
    for carried in nest.carried.iter().filter(|carried| !carried.live_after) {
        let mut local = body.clone();
        if localise(workspace, &mut local, carried.var) {
            body = local;
        }
    }
    workspace.mutable = crate::syntax::assigned(&body);
    workspace.mutable.extend(nest.carried.iter().map(|carried| carried.var));
    workspace.freshened(body)
}

/// Keeps each integer that a condition loads in a variable, which later loads of it use. So `w[i] <= c` tells the
/// analysis something about `c - w[i]`. What is `known` is each such load, written out, with its variable.
fn share_loads(workspace: &mut Workspace, spelling: &Spelling, body: &mut Vec<Stmt>, mut known: Vec<(Expr, Expr)>) {
    for mut stmt in std::mem::take(body) {
        let mut guarded = vec![];
        if let Stmt::If { then, otherwise, .. } = &stmt {
            for arm in [then, otherwise] {
                each_node(arm, &mut |node| guarded.extend(spelt_load(spelling, node)));
            }
        }
        for expr in stmt.exprs_mut() {
            let original = expr.clone();
            let mut loads = vec![];
            original.walk(&mut |node| loads.extend(spelt_load(spelling, node).map(|spelt| (node, spelt))));
            for (load, spelt) in loads {
                if guarded.contains(&spelt) && known.iter().all(|it| it.0 != spelt) {
                    known.push((spelt.clone(), workspace.bind(body, "element", load.clone())));
                }
                if let Some((_, var)) = known.iter().find(|it| it.0 == spelt) {
                    expr.walk_mut(&mut |node| {
                        if node == load {
                            *node = var.clone();
                        }
                    });
                }
            }
        }
        if let Stmt::Let(var, value) = &stmt
            && !workspace.mutable.contains(var)
        {
            known.extend(spelt_load(spelling, value).map(|spelt| (spelt, workspace.read(*var))));
        }
        stmt.bodies_mut().into_iter().for_each(|inner| share_loads(workspace, spelling, inner, known.clone()));
        body.push(stmt);
    }
}

fn spelt_load(spelling: &Spelling, node: &Expr) -> Option<Expr> {
    (node.ty.is_integer() && matches!(node.kind, ExprKind::Load { .. })).then(|| spelling.spell(node))?
}

/// Turns `continue` into a condition around the rest.
fn without_block(stmt: Stmt) -> Vec<Stmt> {
    match &stmt {
        Stmt::Block(label, body) if let Some(nested) = without_exits(body, *label) => nested,
        _ => vec![stmt],
    }
}

fn without_exits(body: &[Stmt], label: Label) -> Option<Vec<Stmt>> {
    let leaves = |body: &[Stmt]| holds(body, |stmt| *stmt == Stmt::Exit(label));
    let Some(first) = body.iter().position(|stmt| leaves(from_ref(stmt))) else { return Some(body.to_vec()) };
    let last = match &body[first] {
        Stmt::Exit(_) => None,
        Stmt::If { condition, then, otherwise } if then.last() == Some(&Stmt::Exit(label)) => {
            let rest = without_exits(&[otherwise, &body[first + 1..]].concat(), label)?;
            Some(match without_exits(then, label)? {
                then if then.is_empty() => when(condition.clone().unary(Op::Not), rest),
                then => Stmt::If { condition: condition.clone(), then, otherwise: rest },
            })
        }
        _ => return None,
    };
    Some(body[..first].iter().cloned().chain(last).collect())
}

/// Turns `let x; if c { x = a } else { x = b }` into one `Let`. Only checks had made a branch of it.
fn choose_values(list: &mut Vec<Stmt>) {
    let mut k = 0;
    while k + 1 < list.len() {
        match chosen(&list[k], &list[k + 1]) {
            Some(stmts) => drop(list.splice(k..k + 2, stmts)),
            None => k += 1,
        }
    }
}

fn chosen(first: &Stmt, second: &Stmt) -> Option<Vec<Stmt>> {
    let (Stmt::Let(var, start), Stmt::If { condition, then, otherwise }) = (first, second) else { return None };
    if read(from_ref(second)).contains(var) {
        return None;
    }
    let mut stmts = vec![];
    let mut value = |arm: &[Stmt]| match arm {
        [] => Some(start.clone()),
        [lets @ .., Stmt::Assign(target, value)] if target == var && is_pure(value) => {
            stmts.extend_from_slice(lets);
            lets.iter().all(|stmt| matches!(stmt, Stmt::Let(_, value) if is_pure(value))).then(|| value.clone())
        }
        _ => None,
    };
    let choice = condition.clone().select(value(then)?, value(otherwise)?);
    stmts.push(Stmt::Let(*var, choice));
    is_pure(start).then_some(stmts)
}

/// Declares a variable anew in each loop that assigns it before reading it. Returns whether that takes all its uses.
fn localise(workspace: &mut Workspace, body: &mut [Stmt], var: VarId) -> bool {
    let mut users = body.iter_mut().filter(|stmt| mentioned(from_ref(stmt)).contains(&var));
    users.all(|stmt| {
        let reads = |expr: &&Expr| expr.any(&|node| node.kind == ExprKind::Var(var));
        if matches!(stmt, Stmt::Assign(..)) || stmt.exprs().iter().any(reads) {
            return false;
        }
        let Stmt::For(counted) = stmt else {
            return stmt.bodies_mut().into_iter().all(|inner| localise(workspace, inner, var));
        };
        let mut deeper = counted.body.clone();
        if localise(workspace, &mut deeper, var) {
            counted.body = deeper;
            return true;
        }
        let ty = workspace.read(var).ty;
        let local = workspace.tables.add_var(workspace.name(var).to_owned(), ty);
        let is_private = !is_exposed(var, &counted.body);
        walk_mut(&mut counted.body, &mut |stmt| match stmt {
            Stmt::Assign(target, _) if *target == var => *target = local,
            _ => {}
        });
        each_node_mut(&mut counted.body, &mut |node| {
            if node.kind == ExprKind::Var(var) {
                node.kind = ExprKind::Var(local);
            }
        });
        counted.body.insert(0, Stmt::Let(local, Value::zero(ty).into()));
        is_private
    })
}
