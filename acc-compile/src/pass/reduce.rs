//! Starts each thread's accumulators before the sweep, and leaves the block's totals in scratch memory after it.

use super::Draft;
use crate::build::{Arithmetic, Declarations, coordinate};
use crate::reduction::across_block;
use acc_ir::{ArrayId, Coordinate, Expr, Op, Stmt, Ty};

pub fn reduce(draft: &mut Draft) {
    if draft.accumulators.is_empty() {
        return;
    }
    let (mut starts, mut deliver) = (vec![], vec![]);
    for k in 0..draft.accumulators.len() {
        let (partial, array) = (draft.partials[k], ArrayId(draft.nest.arrays.len() + k));
        starts.push(draft.define(partial, draft.accumulators[k].start(draft.nest)));
        let site = draft.kernel.add_site(draft.kernel.buffers[array.0].name.clone());
        let index = block_number(draft.positions.len().min(3)).cast(Ty::USIZE);
        deliver.push(Stmt::Store { array, index, value: draft.kernel.read(partial), site });
    }
    draft.kernel.body.splice(0..0, starts);
    across_block(&mut draft.kernel, &draft.accumulators, &draft.partials, deliver);
}

fn block_number(rank: usize) -> Expr {
    (0..rank - 1).rev().fold(coordinate(Coordinate::Block, rank - 1), |slower, dimension| {
        slower.binary(Op::Mul, coordinate(Coordinate::Blocks, dimension)).plus(coordinate(Coordinate::Block, dimension))
    })
}
