//! Arrays that several points may write, because the nest only folds values into their elements, or only stores.

use super::history::{Event, History, Subject};
use crate::ReductionOp;
use crate::outline::Outline;
use crate::scalar::{Fold, Id, Term};
use acc_ir::{ArrayId, Check, ExprKind, Op, SiteId, Stmt, Ty, Value, walk};

#[derive(Clone, Debug, PartialEq)]
pub struct Scatter {
    pub array: ArrayId,
    pub writing: Writing,
    /// The overflow checks of a sum. They test a total that no thread has, so a kernel makes others.
    pub checks: Vec<SiteId>,
    /// If there are such checks: for each store in source order, whether it subtracts.
    pub subtracts: Vec<bool>,
    pub overflow: Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writing {
    /// With the identity in place of each load, a store gives what is to be folded into the element.
    Fold(ReductionOp),
    /// Every store writes this constant, and nothing is loaded.
    Mark(Value),
    /// Nothing is loaded, and the last store in source order wins.
    Last,
}

/// How a checked sum can overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Unchecked,
    /// Elements only rise, so they overflow in any order or in none.
    Upwards,
    Downwards,
    EitherWay,
}

impl Scatter {
    pub(super) fn of(outline: &Outline, array: ArrayId) -> Option<Scatter> {
        let ty = outline.nest.arrays[array.0].ty;
        let mut history = History::of(outline, Subject::Array(array)).filter(|_| ty.bits() <= 64)?;
        let events = std::mem::take(&mut history.events);
        let (stores, checks): (Vec<_>, Vec<_>) = events.iter().partition(|it| matches!(it.stmt, Stmt::Store { .. }));
        let values: Vec<Id> = stores.iter().map(|store| unconditional(&mut history, store)).collect();
        let scatter =
            |writing| Scatter { array, writing, checks: vec![], subtracts: vec![], overflow: Overflow::Unchecked };
        if checks.is_empty() && !values.iter().any(|value| history.terms.is_tainted(*value)) {
            return match history.terms.get(*values.first()?) {
                Term::Const(mark) if values.iter().all(|value| *value == values[0]) => {
                    Some(scatter(Writing::Mark(*mark)))
                }
                _ => loads_ignore_stores(outline).then(|| scatter(Writing::Last)),
            };
        }
        // At build time the array's type is a guess, but that of `true` or of a comparison is not.
        let takes_bools = stores.iter().any(|store| store.stmt.exprs()[1].ty == Ty::Bool);
        let mut fold = Fold::new(if takes_bools { Ty::Bool } else { ty });
        for (store, value) in stores.iter().zip(&values) {
            history.terms.is_tainted(*value).then_some(())?;
            fold.accept(&history.terms, store.before[0], *value)?;
        }
        let mut scatter = scatter(Writing::Fold(fold.op?));
        if !checks.is_empty() {
            scatter.add_checks(&mut history, ty, &stores, &checks)?;
        }
        Some(scatter)
    }

    /// Each store has to be one checked addition or subtraction, and there may be no other check.
    fn add_checks(&mut self, history: &mut History, ty: Ty, stores: &[&Event], checks: &[&Event]) -> Option<()> {
        let (terms, mut expected, mut rises) = (&mut history.terms, vec![], vec![]);
        for store in stores {
            let Term::Op(op @ (Op::Add | Op::Sub), operands) = terms.get(store.value).clone() else { return None };
            let amount = operands[1 - operands.iter().position(|operand| *operand == store.before[0])?];
            let is_negative = match terms.get(amount) {
                Term::Const(amount) => Some(amount.as_i128() < 0),
                _ => (!ty.is_signed()).then_some(false),
            };
            rises.push(is_negative.map(|is_negative| is_negative == (op == Op::Sub)));
            self.subtracts.push(op == Op::Sub);
            let overflows =
                terms.add(Term::Op(if op == Op::Add { Op::AddOverflows } else { Op::SubOverflows }, operands));
            let holds = terms.add(Term::Op(Op::Not, vec![overflows]));
            let is_steered = store.path.iter().any(|(condition, _)| terms.is_tainted(*condition));
            (store.proven.contains(&holds) && !is_steered)
                .then(|| expected.push((holds, &store.path, store.stretch)))?;
        }
        for check in checks {
            let Stmt::Check { kind: Check::Overflow, site, .. } = check.stmt else { return None };
            expected.contains(&(check.value, &check.path, check.stretch)).then(|| self.checks.push(*site))?;
        }
        self.overflow = match rises[0].filter(|_| rises.iter().all(|it| *it == rises[0])) {
            Some(true) => Overflow::Upwards,
            Some(false) => Overflow::Downwards,
            None => Overflow::EitherWay,
        };
        Some(())
    }
}

/// The element after a store that its own value may decide to skip.
fn unconditional(history: &mut History, store: &Event) -> Id {
    let (terms, kept) = (&mut history.terms, store.before[0]);
    store.path.iter().rfold(store.value, |value, &(condition, side)| match side {
        _ if !terms.is_tainted(condition) => value,
        true => terms.select(condition, value, kept),
        false => terms.select(condition, kept, value),
    })
}

/// Whether a point loads the same if its stores are left out, as they are while it finds out which of them are last.
fn loads_ignore_stores(outline: &Outline) -> bool {
    fn visit(body: &[Stmt], stored: &mut Vec<ArrayId>, is_clear: &mut bool) {
        for stmt in body {
            let loads =
                |node: &acc_ir::Expr| matches!(node.kind, ExprKind::Load { array, .. } if stored.contains(&array));
            *is_clear &= !stmt.exprs().iter().any(|expr| expr.any(&loads));
            match stmt {
                Stmt::Store { array, .. } => stored.push(*array),
                Stmt::For(_) | Stmt::Loop(_) => walk(stmt.bodies()[0], &mut |inner| {
                    stored.extend(if let Stmt::Store { array, .. } = inner { Some(*array) } else { None });
                }),
                _ => {}
            }
            stmt.bodies().into_iter().for_each(|inner| visit(inner, stored, is_clear));
        }
    }
    let (Some(Stmt::For(outermost)), mut is_clear) = (outline.nest.body.last(), true) else { return false };
    visit(&outermost.body, &mut vec![], &mut is_clear);
    is_clear
}
