//! Kernels whose points compete: for the elements of a histogram or a scatter, for an argmin, or for the first hit.

mod bins;
mod last;
mod scatter;
mod search;
mod select;

pub use bins::bins;
pub use last::claiming;
pub use scatter::{accumulators as scatter_accumulators, deliver_cell, scatter};
pub use search::{BOARD_WORDS as SEARCH_WORDS, search};
pub use select::{accumulators as selection_accumulators, select, weigh};

use crate::build::Arithmetic;
use crate::pass::{Draft, ordinal};
use crate::schedule::{Parameter, loops};
use acc_ir::{ArrayId, Buffer, Expr, Op, Stmt, Ty};

/// The place of the thread's point in source order, from 1.
fn rank(draft: &Draft) -> Expr {
    let (loops, dimensions) = (loops(draft.nest), &draft.schedule.dimensions);
    let before = draft.plan.axes.iter().enumerate().fold(None, |outer: Option<Expr>, (k, axis)| {
        let dimension = dimensions.iter().position(|it| it.axis == k).expect("each axis has a dimension");
        let (count, ordinal) = (draft.parameter(Parameter::Count(dimension)), ordinal(draft, dimension));
        let own = if loops[axis.depth].reverse { count.clone().offset(-1).minus(ordinal) } else { ordinal };
        Some(outer.map_or(own.clone(), |outer| outer.binary(Op::Mul, count).plus(own)))
    });
    before.expect("a plan has an axis").offset(1)
}

/// Adds the last buffer: words that start at zero.
fn add_board(draft: &mut Draft, name: &str) -> ArrayId {
    draft.kernel.buffers.push(Buffer { name: name.into(), ty: Ty::U64, written: true });
    ArrayId(draft.kernel.buffers.len() - 1)
}

/// Replaces each statement, in source order but after those inside it, by any number of others.
fn expand(body: &mut Vec<Stmt>, replace: &mut dyn FnMut(Stmt) -> Vec<Stmt>) {
    for mut stmt in std::mem::take(body) {
        stmt.bodies_mut().into_iter().for_each(|inner| expand(inner, replace));
        body.extend(replace(stmt));
    }
}

const FAULT: Stmt = Stmt::Thread(acc_ir::ThreadStmt::Fault);
