//! Follows at run time whether a scan has restarted: whether its value still depends on the one that it began with.

use crate::build::Declarations;
use acc_ir::{Expr, ExprKind, Kernel, Op, Stmt, Ty, Value, VarId, walk};
use std::collections::BTreeMap;

/// Makes the statements keep `flag` up to date.
pub fn track(kernel: &mut Kernel, body: &mut Vec<Stmt>, scalar: VarId, flag: VarId) {
    Tracker { kernel, flags: BTreeMap::from([(scalar, flag)]) }.visit(body);
}

/// Gives each variable a flag. Those that stay unread are pruned.
struct Tracker<'a> {
    kernel: &'a mut Kernel,
    flags: BTreeMap<VarId, VarId>,
}

impl Tracker<'_> {
    fn visit(&mut self, body: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(body) {
            let mut after = vec![];
            match &stmt {
                Stmt::Let(var, value) => {
                    let (name, depends) = (format!("{}_continues", self.kernel.vars[var.0].name), self.depends(value));
                    self.flags.insert(*var, self.kernel.declare(body, name, depends));
                }
                Stmt::Assign(var, value) => {
                    body.extend(self.flags.get(var).map(|&flag| Stmt::Assign(flag, self.depends(value))))
                }
                // What a branch might have assigned depends on its condition, whichever way that goes.
                Stmt::If { condition, .. } if self.depends(condition).as_const().is_none() => {
                    let steered = self.kernel.bind(body, "steered", self.depends(condition));
                    walk(std::slice::from_ref(&stmt), &mut |inner| {
                        if let Stmt::Assign(var, _) = inner
                            && let Some(&flag) = self.flags.get(var)
                        {
                            after.push(Stmt::Assign(flag, either(Expr::var(flag, Ty::Bool), steered.clone())));
                        }
                    });
                }
                _ => {}
            }
            stmt.bodies_mut().into_iter().for_each(|inner| self.visit(inner));
            body.push(stmt);
            body.extend(after);
        }
    }

    fn depends(&self, expr: &Expr) -> Expr {
        match (&expr.kind, expr.children()) {
            (ExprKind::Var(var), _) if let Some(&flag) = self.flags.get(var) => Expr::var(flag, Ty::Bool),
            (ExprKind::Op(Op::Select, _), [condition, then, otherwise]) => {
                let (then, otherwise) = (self.depends(then), self.depends(otherwise));
                let chosen = if then == otherwise { then } else { condition.clone().select(then, otherwise) };
                either(self.depends(condition), chosen)
            }
            (_, operands) => operands.iter().map(|it| self.depends(it)).fold(Value::bool(false).into(), either),
        }
    }
}

fn either(a: Expr, b: Expr) -> Expr {
    match [&a, &b].map(|it| it.as_const() == Some(Value::bool(false))) {
        [true, _] => b,
        [_, true] => a,
        _ => a.binary(Op::Or, b),
    }
}
