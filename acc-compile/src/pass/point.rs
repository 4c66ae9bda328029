//! Makes the kernel run the one point at the thread's position.

use super::Draft;
use crate::build::{Arithmetic, Declarations, all, when};
use crate::reduction::{Movement, movements};
use crate::schedule::{Parameter, loops, without_axes};
use acc_analysis::{ReductionOp, Role};
use acc_ir::{Expr, Label, Op, Stmt, ThreadStmt, Ty};

pub fn point(draft: &mut Draft) {
    let (nest, plan) = (draft.nest, draft.plan);
    let mut body = vec![];
    for (index, dimension) in draft.schedule.dimensions.iter().enumerate() {
        let lo = draft.parameter(Parameter::Lo(index));
        let offset = ordinal(draft, index).cast(lo.ty);
        body.push(Stmt::Let(plan.axes[dimension.axis].var, lo.plus(offset)));
    }
    let mut publish = vec![];
    for (slot, (carried, role)) in nest.carried.iter().zip(&plan.roles).enumerate() {
        if matches!(role, Role::Private | Role::Last) {
            body.push(Stmt::Let(carried.var, draft.input(carried.start)));
        }
        if *role == Role::Last || matches!(role, Role::Scan(_)) && carried.live_after {
            publish.push(Stmt::Thread(ThreadStmt::Publish { slot, value: draft.kernel.read(carried.var) }));
        }
    }

    let movements = movements(nest, plan);
    let keep = |site| draft.schedule.checks.contains(&site) || movements.iter().any(|movement| movement.site == site);
    let statements = without_axes(nest, plan, &keep);
    let end = draft.add_label();
    body.push(Stmt::Block(end, lower_checks(draft, statements, &movements, end)));
    body.push(when(is_last(draft), publish));
    draft.kernel.body = body;
}

/// How far the point's value of a dimension's axis lies above the least. A selection takes them in source order.
pub fn ordinal(draft: &Draft, dimension: usize) -> Expr {
    let position = draft.position(dimension).minus(draft.start(dimension));
    let axis = &draft.plan.axes[draft.schedule.dimensions[dimension].axis];
    match !draft.plan.selections.is_empty() && loops(draft.nest)[axis.depth].reverse {
        true => draft.parameter(Parameter::Count(dimension)).offset(-1).minus(position),
        false => position,
    }
}

/// Whether the plain loops reach this point last.
fn is_last(draft: &Draft) -> Expr {
    let loops = loops(draft.nest);
    all(draft.schedule.dimensions.iter().enumerate().map(|(index, dimension)| {
        let reverse = loops[draft.plan.axes[dimension.axis].depth].reverse;
        let last = if reverse { Expr::int(Ty::U64, 0) } else { draft.parameter(Parameter::Count(index)).offset(-1) };
        ordinal(draft, index).binary(Op::Eq, last)
    }))
}

/// A failed check leaves only the point, at `end`: the thread has to stay for its block's reductions.
fn lower_checks(draft: &Draft, body: Vec<Stmt>, movements: &[Movement], end: Label) -> Vec<Stmt> {
    let lower = |stmt| match stmt {
        Stmt::Check { holds, site, .. } if draft.schedule.checks.contains(&site) => {
            vec![when(holds.unary(Op::Not), vec![Stmt::Thread(ThreadStmt::Fault), Stmt::Exit(end)])]
        }
        Stmt::Check { site, .. } => {
            movements.iter().filter(|movement| movement.site == site).map(|movement| record(draft, movement)).collect()
        }
        mut stmt => {
            for inner in stmt.bodies_mut() {
                *inner = lower_checks(draft, std::mem::take(inner), movements, end);
            }
            vec![stmt]
        }
    };
    body.into_iter().flat_map(lower).collect()
}

fn record(draft: &Draft, movement: &Movement) -> Stmt {
    draft.accumulate(movement.source, ReductionOp::Sum, movement.distance.clone())
}
