//! Reduces across the threads of one block: shuffles within each warp, then across the warps.

use super::Accumulator;
use super::merge::merge;
use crate::build::{Arithmetic, Declarations, thread, when};
use acc_ir::{Expr, Kernel, Op, SharedArray, Stmt, ThreadStmt, VarId};

/// Appends statements after which the first thread's `vars` hold the block's totals, and that thread runs `deliver`.
/// The block is a row of whole warps.
pub fn across_block(kernel: &mut Kernel, accumulators: &[Accumulator], vars: &[VarId], deliver: Vec<Stmt>) {
    let warps = kernel.block[0] / Kernel::WARP;
    let mut body = butterfly(kernel, accumulators, vars, Kernel::WARP);
    if warps > 1 {
        let (mut scatter, mut gather) = (vec![], vec![]);
        for (accumulator, &var) in accumulators.iter().zip(vars) {
            let (shared, name) = (kernel.shared.len(), format!("{}_of_warp", accumulator.name));
            kernel.shared.push(SharedArray { name, ty: accumulator.ty, len: warps });
            let (index, value) = (thread().with(Op::Div, Kernel::WARP), kernel.read(var));
            scatter.push(Stmt::Thread(ThreadStmt::StoreShared { shared, index, value }));
            gather.push(Stmt::Thread(ThreadStmt::LoadShared { into: var, shared, index: thread() }));
        }
        let mut across_warps = butterfly(kernel, accumulators, vars, warps.next_power_of_two());
        let reset = accumulators.iter().zip(vars).map(|(accumulator, &var)| Stmt::Assign(var, accumulator.identity()));
        let gather = Stmt::If { condition: thread().with(Op::Lt, warps), then: gather, otherwise: reset.collect() };
        across_warps.insert(0, gather);
        body.push(when(thread().with(Op::Rem, Kernel::WARP).with(Op::Eq, 0), scatter));
        body.push(Stmt::Thread(ThreadStmt::Barrier));
        body.push(when(thread().with(Op::Lt, Kernel::WARP), across_warps));
    }
    body.push(when(thread().with(Op::Eq, 0), deliver));
    kernel.body.extend(body);
}

/// Combines the first `lanes` lanes of a warp, a power of two.
fn butterfly(kernel: &mut Kernel, accumulators: &[Accumulator], vars: &[VarId], lanes: u32) -> Vec<Stmt> {
    let mut body = vec![];
    let others: Vec<VarId> =
        accumulators.iter().map(|it| kernel.declare(&mut body, "other", Expr::int(it.ty, 0))).collect();
    let theirs: Vec<Expr> = others.iter().map(|&other| kernel.read(other)).collect();
    for mask in (0..lanes.ilog2()).rev().map(|bit| 1 << bit) {
        let shuffle = |(&into, &var)| Stmt::Thread(ThreadStmt::ShuffleXor { into, value: kernel.read(var), mask });
        body.extend(others.iter().zip(vars).map(shuffle));
        body.extend(merge(kernel, accumulators, vars, &theirs));
    }
    body
}
