//! Turns the stores to a scattered array into atomic updates.
//!
//! A checked sum that only rises, or only falls, overflows in some order just if it does in all. For any other, each
//! total that the plain loop could see lies within the sum of all magnitudes, the *swing*, of one that a thread saw.

use super::{FAULT, expand, last};
use crate::build::{Arithmetic, Declarations, rewrite, when};
use crate::pass::Draft;
use crate::reduction::{Accumulator, Merge, Source, combined, identity};
use acc_analysis::{Overflow, Plan, ReductionOp, Scatter, Writing};
use acc_ir::{
    ArrayId, Bank, Expr, ExprKind, Kernel, Nest, Op, Stmt, ThreadStmt, Ty, Update, Value, VarId, walk, walk_mut,
};
use std::collections::BTreeMap;

/// More accumulators than this would take too many registers.
const MOST_CELLS: usize = 16;
/// Of an index, once the variables in it are written out.
const MOST_NODES: usize = 32;

/// An element that is the same for all points, and that threads therefore reduce as they would a scalar.
#[derive(Clone, Debug, PartialEq)]
struct Cell {
    array: ArrayId,
    op: ReductionOp,
    /// Over inputs only.
    index: Expr,
}

/// The distinct cells, and for each store to a scattered array in source order, its own if it has one.
fn cells(nest: &Nest, plan: &Plan) -> (Vec<Cell>, Vec<Option<usize>>) {
    let (mut assigned, mut uniform) = (vec![], BTreeMap::<VarId, Expr>::new());
    let (mut cells, mut stores) = (vec![], vec![]);
    walk(&nest.body, &mut |stmt| assigned.extend(if let Stmt::Assign(var, _) = stmt { Some(*var) } else { None }));
    walk(&nest.body, &mut |stmt| match stmt {
        Stmt::Let(var, value) if !assigned.contains(var) => {
            uniform.extend(written_out(value, &uniform).map(|value| (*var, value)));
        }
        Stmt::Store { array, index, .. } if let Some(scatter) = plan.scatter_of(*array) => {
            if let (Writing::Fold(op), Overflow::Unchecked) = (scatter.writing, scatter.overflow)
                && let Some(index) = written_out(index, &uniform)
            {
                let cell = Cell { array: *array, op, index };
                cells.extend((cells.len() < MOST_CELLS && !cells.contains(&cell)).then(|| cell.clone()));
                return stores.push(cells.iter().position(|it| *it == cell));
            }
            stores.push(None);
        }
        _ => {}
    });
    (cells, stores)
}

fn written_out(expr: &Expr, uniform: &BTreeMap<VarId, Expr>) -> Option<Expr> {
    let (mut whole, mut is_uniform, mut nodes) = (expr.clone(), true, 0);
    whole.walk_mut(&mut |node| match &node.kind {
        ExprKind::Var(var) if let Some(value) = uniform.get(var) => *node = value.clone(),
        ExprKind::Var(_) | ExprKind::Load { .. } => is_uniform = false,
        _ => {}
    });
    whole.walk(&mut |_| nodes += 1);
    (is_uniform && nodes <= MOST_NODES).then_some(whole)
}

/// The cells; then for each sum that can overflow either way, its swing and the least room that a total had.
pub fn accumulators(nest: &Nest, plan: &Plan) -> Vec<Accumulator> {
    let accumulator =
        |name, op, ty, source| Accumulator { name, merge: Merge::By(op), ty, slot: None, sources: vec![source] };
    let mut accumulators = vec![];
    for (k, Cell { array, op, .. }) in cells(nest, plan).0.into_iter().enumerate() {
        let array = &nest.arrays[array.0];
        accumulators.push(accumulator(format!("{}_cell", array.name), op, array.ty, Source::Cell(k)));
    }
    for scatter in plan.scatters.iter().filter(|scatter| scatter.overflow == Overflow::EitherWay) {
        accumulators.push(accumulator("swing".into(), ReductionOp::Sum, Ty::F64, Source::Swing(scatter.array)));
        accumulators.push(accumulator("room".into(), ReductionOp::Least, Ty::F64, Source::Room(scatter.array)));
    }
    accumulators
}

/// Folds the total of a cell into its array. One that no point has updated may lie outside that.
pub fn deliver_cell(nest: &Nest, plan: &Plan, cell: usize, total: Expr) -> Stmt {
    let Cell { array, op, index } = cells(nest, plan).0.swap_remove(cell);
    let fold =
        ThreadStmt::Atomic { update: update(op), bank: Bank::Global(array), index, value: total.clone(), old: None };
    when(is_touched(op, total), vec![Stmt::Thread(fold)])
}

pub fn is_touched(op: ReductionOp, value: Expr) -> Expr {
    let bits = |it: Expr| if it.ty.is_float() { it.clone().unary(Op::Bitcast(it.ty.unsigned())) } else { it };
    let untouched = identity(op, value.ty).into();
    bits(value).binary(Op::Ne, bits(untouched))
}

pub fn scatter(draft: &mut Draft) {
    let plan = draft.plan;
    if plan.scatters.is_empty() {
        return;
    }
    let mut body = std::mem::take(&mut draft.kernel.body);
    walk_mut(&mut body, &mut |stmt| {
        rewrite(stmt, &mut |node| {
            if let ExprKind::Load { array, .. } = node.kind
                && let Some(Scatter { writing, .. }) = plan.scatter_of(array)
            {
                *node =
                    if let Writing::Fold(op) = *writing { identity(op, node.ty) } else { Value::zero(node.ty) }.into();
            }
        });
    });
    let (stamps, mut cells) = (last::Stamps::declare(draft), cells(draft.nest, plan).1.into_iter());
    let mut subtracts: BTreeMap<_, _> = plan.scatters.iter().map(|it| (it.array, it.subtracts.iter())).collect();
    expand(&mut body, &mut |stmt| match stmt {
        Stmt::Store { array, index, value, site } if let Some(scatter) = plan.scatter_of(array) => {
            let subtracts = subtracts.get_mut(&array).and_then(Iterator::next) == Some(&true);
            match (scatter.writing, cells.next().flatten()) {
                (Writing::Fold(op), Some(cell)) => vec![draft.accumulate(Source::Cell(cell), op, value)],
                (Writing::Fold(op), None) => fold(draft, scatter, op, [index, value], subtracts),
                (Writing::Mark(_), _) => {
                    vec![Stmt::Thread(ThreadStmt::AtomicStore { array, index, value, release: false })]
                }
                (Writing::Last, _) => vec![stamps.guard(draft, Stmt::Store { array, index, value, site })],
            }
        }
        other => vec![other],
    });
    draft.kernel.body = body;
}

fn fold(
    draft: &mut Draft,
    scatter: &Scatter,
    op: ReductionOp,
    [index, value]: [Expr; 2],
    subtracts: bool,
) -> Vec<Stmt> {
    let (array, mut body) = (scatter.array, vec![]);
    let (bank, index) = match draft.bins.iter().find(|(binned, _)| *binned == array) {
        Some(&(_, shared)) => (Bank::Shared(shared), index.cast(Ty::U32)),
        None => (Bank::Global(array), index),
    };
    let Some((old, amount)) = atomic(&mut draft.kernel, &mut body, (op, scatter.overflow), bank, [index, value]) else {
        return body;
    };
    let magnitude = if subtracts { amount.unary(Op::Neg) } else { amount }.cast(Ty::F64).unary(Op::Abs);
    let distance = |from: Expr, to: Expr| to.minus(from).cast(old.ty.unsigned()).cast(Ty::F64);
    let room =
        distance(old.ty.lowest().into(), old.clone()).binary(Op::Min, distance(old.clone(), old.ty.highest().into()));
    body.push(draft.accumulate(Source::Swing(array), ReductionOp::Sum, magnitude));
    body.push(draft.accumulate(Source::Room(array), ReductionOp::Least, room));
    body
}

/// Appends an update and its check. Gives the old value and the amount, if that check is left to the caller.
pub fn atomic(
    kernel: &mut Kernel,
    body: &mut Vec<Stmt>,
    (op, overflow): (ReductionOp, Overflow),
    bank: Bank,
    [index, value]: [Expr; 2],
) -> Option<(Expr, Expr)> {
    let step = |value, old| Stmt::Thread(ThreadStmt::Atomic { update: update(op), bank, index, value, old });
    if overflow == Overflow::Unchecked {
        body.push(step(value, None));
        return None;
    }
    let old = kernel.declare(body, "old", Expr::int(value.ty, 0));
    let amount = kernel.bind(body, "amount", value);
    body.push(step(amount.clone(), Some(old)));
    let old = kernel.read(old);
    let backwards = match overflow {
        Overflow::Upwards => Op::Lt,
        Overflow::Downwards => Op::Gt,
        _ => return Some((old, amount)),
    };
    body.push(when(combined(op, old.clone(), amount).binary(backwards, old), vec![FAULT]));
    None
}

fn update(op: ReductionOp) -> Update {
    match crate::reduction::combiner(op) {
        crate::reduction::Combiner::Apply(op) => Update::Combine(op),
        crate::reduction::Combiner::ReplaceIf(beats) => Update::ReplaceIf(beats),
    }
}
