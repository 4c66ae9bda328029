//! A loop, with the loops and conditions that are perfectly nested in it.

use crate::estimate::MOST_TRIPS;
use crate::syntax::{Vars, assigned, counter, is_pure, sites, written};
use crate::workspace::Workspace;
use acc_analysis::{Iterations, Order, Sites};
use acc_ir::{ArrayId, Expr, ExprKind, For, Op, Stmt, Ty, VarId};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// Of a bound, once the variables in it are written out.
const MOST_NODES: usize = 64;

/// Between its loops there are only conditions and *repeatable* statements: checks and `Let`s that use nothing which
/// the band changes, and so may run any number of times.
#[derive(Clone)]
pub struct Band<'a> {
    pub whole: &'a Stmt,
    pub order: &'a Order,
    /// Outermost first, and never empty. Each may run, and has a count that can be told.
    pub loops: Vec<(&'a For, Iterations)>,
    /// What the innermost loop or condition holds.
    pub body: &'a [Stmt],
    pub sites: Sites,
    pub has_checks: bool,
    pub has_conditions: bool,
    /// How many loops and conditions lie around the body.
    levels: usize,
    changes: Changes,
}

/// What differs from one statement of a band to the next.
#[derive(Clone)]
pub struct Changes {
    pub vars: Vars,
    arrays: BTreeSet<ArrayId>,
}

impl Changes {
    pub fn spare(&self, expr: &Expr) -> bool {
        !expr.any(&|node| match node.kind {
            ExprKind::Var(var) => self.vars.contains(&var),
            ExprKind::Load { array, .. } => self.arrays.contains(&array),
            _ => false,
        })
    }

    pub fn is_repeatable(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Let(var, value) => !self.vars.contains(var) && self.spare(value),
            Stmt::Check { holds, .. } => self.spare(holds),
            _ => false,
        }
    }
}

impl<'a> Band<'a> {
    pub fn of(whole: &'a Stmt, order: &'a Order) -> Option<Band<'a>> {
        let body = from_ref(whole);
        let changes = Changes { vars: assigned(body), arrays: written(body) };
        let (loops, has_checks, has_conditions, levels) = Default::default();
        let mut band =
            Band { whole, order, loops, body, sites: sites(body), has_checks, has_conditions, levels, changes };
        while band.descend().is_some() {}
        (!band.loops.is_empty()).then_some(band)
    }

    fn descend(&mut self) -> Option<()> {
        let (last, before) = self.body.split_last()?;
        let is_steady = before.iter().all(|stmt| self.changes.is_repeatable(stmt))
            && last.exprs().into_iter().all(|expr| self.changes.spare(expr));
        self.body = match last {
            Stmt::For(counted) if is_steady => {
                let iterations = self.order.iterations(counted.var).filter(|it| it.count <= MOST_TRIPS)?;
                self.loops.push((counted, iterations));
                &counted.body
            }
            Stmt::If { then, otherwise, .. } if is_steady && otherwise.is_empty() => {
                self.has_conditions = true;
                then
            }
            _ => return None,
        };
        self.has_checks |= before.iter().any(|stmt| matches!(stmt, Stmt::Check { .. }));
        self.levels += 1;
        Some(())
    }

    pub fn outermost(&self) -> &'a For {
        self.loops[0].0
    }

    pub fn vars(&self) -> Vec<VarId> {
        self.loops.iter().map(|(counted, _)| counted.var).collect()
    }

    pub fn changes(&self) -> Changes {
        self.changes.clone()
    }

    /// For a body that makes the same accesses and assignments. The `whole` keeps the old one.
    pub fn with_body(&self, body: &'a [Stmt]) -> Band<'a> {
        Band { body, ..self.clone() }
    }

    /// The band around other statements.
    pub fn around(&self, body: Vec<Stmt>) -> Stmt {
        let mut whole = vec![self.whole.clone()];
        let innermost = (0..self.levels).fold(&mut whole, |list, _| {
            list.last_mut().expect("a level ends in a loop or a condition").bodies_mut().remove(0)
        });
        *innermost = body;
        whole.remove(0)
    }

    /// The position of a loop, as a `usize`, for use in the body.
    pub fn position(&self, workspace: &mut Workspace, depth: usize) -> Expr {
        let wide = |expr: Expr| expr.cast(Ty::USIZE);
        wide(counter(self.loops[depth].0)).binary(Op::Sub, wide(self.origin(workspace, depth)))
    }

    /// The value of a loop's variable at position 0.
    pub fn origin(&self, workspace: &mut Workspace, depth: usize) -> Expr {
        let (counted, iterations) = self.loops[depth];
        match iterations.origin {
            Some(origin) => workspace.size(format!("{}_first", workspace.name(counted.var)), counted.lo.ty, origin),
            None => counted.lo.clone(),
        }
    }

    pub fn count(&self, workspace: &mut Workspace, depth: usize) -> Expr {
        let (counted, iterations) = self.loops[depth];
        workspace.size(format!("{}_most", workspace.name(counted.var)), Ty::USIZE, iterations.count as i128)
    }

    /// A number for the iteration, for use in the body, and how many there are.
    pub fn numbering(&self, workspace: &mut Workspace) -> Option<(Expr, u128)> {
        let total = self.loops.iter().try_fold(1u128, |total, (_, iterations)| total.checked_mul(iterations.count))?;
        let number = (1..self.loops.len()).fold(self.position(workspace, 0), |outer, depth| {
            outer.binary(Op::Mul, self.count(workspace, depth)).binary(Op::Add, self.position(workspace, depth))
        });
        Some((number, total))
    }

    /// An expression in the band as the host would compute it before the band, if it could.
    pub fn hoisted(&self, expr: &Expr) -> Option<Expr> {
        let mut values = BTreeMap::<VarId, Option<Expr>>::new();
        acc_ir::walk(from_ref(self.whole), &mut |stmt| match stmt {
            Stmt::Let(var, value) => drop(values.insert(*var, self.written_out(value, &values))),
            Stmt::For(counted) => drop(values.insert(counted.var, None)),
            _ => {}
        });
        self.written_out(expr, &values)
    }

    fn written_out(&self, expr: &Expr, values: &BTreeMap<VarId, Option<Expr>>) -> Option<Expr> {
        let (mut whole, mut is_outer, mut nodes) = (expr.clone(), is_pure(expr) && self.changes.spare(expr), 0);
        whole.walk_mut(&mut |node| match node.kind {
            ExprKind::Var(var) if let Some(value) = values.get(&var) => match value {
                Some(value) => *node = value.clone(),
                None => is_outer = false,
            },
            _ => {}
        });
        whole.walk(&mut |_| nodes += 1);
        (is_outer && nodes <= MOST_NODES).then_some(whole)
    }
}
