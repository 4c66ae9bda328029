//! Scans across the threads of one block: shuffles within each warp, then across the warps.

use super::Board;
use super::effect::Effect;
use crate::build::{Arithmetic, Declarations, thread, when};
use crate::pass::Draft;
use acc_ir::{Expr, Kernel, Op, SharedArray, Stmt, ThreadStmt};

/// Gives the effect of the lanes before this one, and of all. They are the first `lanes` of the warp, a power of two.
pub fn across_warp(kernel: &mut Kernel, body: &mut Vec<Stmt>, own: Effect, lanes: u32) -> (Effect, Effect) {
    let (mut earlier, mut all) = (own.scan.nothing(), own);
    for mask in (0..lanes.ilog2()).map(|bit| 1 << bit) {
        let other = all.map(|value| {
            let into = kernel.declare(body, "other", Expr::int(value.ty, 0));
            body.push(Stmt::Thread(ThreadStmt::ShuffleXor { into, value, mask }));
            kernel.read(into)
        });
        let is_later = thread().with(Op::And, mask).with(Op::Ne, 0);
        earlier = other.then(&earlier).only_if(&is_later, &earlier).bind(kernel, body);
        let both = all.then(&other);
        all = if all.commutes() { both } else { other.then(&all).only_if(&is_later, &both) }.bind(kernel, body);
    }
    (earlier, all)
}

/// Gives the value of each scan before the first point of this thread's warp, from the effects of the warps.
pub fn warp_starts(draft: &mut Draft, body: &mut Vec<Stmt>, board: &Board, of_warp: &[Effect]) -> Vec<Expr> {
    let (warps, warp) = (draft.kernel.block[0] / Kernel::WARP, thread().with(Op::Div, Kernel::WARP));
    let (mut scatter, mut first_warp, mut earlier, mut of_block) = (vec![], vec![], vec![], vec![]);
    for effect in of_warp {
        let kernel = &mut draft.kernel;
        let mut nothing = effect.scan.nothing().parts();
        let gathered = effect.map(|value| {
            let shared = add_shared(kernel, "of_warp", &value, warps);
            scatter.push(Stmt::Thread(ThreadStmt::StoreShared { shared, index: warp.clone(), value }));
            let into = kernel.declare(&mut first_warp, "part", nothing.next().expect("it has the same parts"));
            let load = Stmt::Thread(ThreadStmt::LoadShared { into, shared, index: thread() });
            first_warp.push(when(thread().with(Op::Lt, warps), vec![load]));
            kernel.read(into)
        });
        let (before, all) = across_warp(kernel, &mut first_warp, gathered, warps.next_power_of_two());
        earlier.push(before);
        of_block.push(all);
    }
    let before_block = board.exchange(draft, &mut first_warp, of_block);
    let (mut gather, mut starts) = (vec![], vec![]);
    for (before_block, earlier) in before_block.iter().zip(earlier) {
        let (start, kernel) = (draft.input(earlier.scan.start), &mut draft.kernel);
        let of_block = kernel.bind(&mut first_warp, "block_start", before_block.on(start.clone()));
        let shared = add_shared(kernel, "warp_starts", &start, warps);
        let store = ThreadStmt::StoreShared { shared, index: thread(), value: earlier.on(of_block) };
        first_warp.push(when(thread().with(Op::Lt, warps), vec![Stmt::Thread(store)]));
        let into = kernel.declare(&mut gather, "warp_start", start);
        gather.push(Stmt::Thread(ThreadStmt::LoadShared { into, shared, index: warp.clone() }));
        starts.push(kernel.read(into));
    }
    let barrier = Stmt::Thread(ThreadStmt::Barrier);
    body.extend([when(thread().with(Op::Rem, Kernel::WARP).with(Op::Eq, 0), scatter), barrier.clone()]);
    body.extend([when(thread().with(Op::Lt, Kernel::WARP), first_warp), barrier]);
    body.extend(gather);
    starts
}

fn add_shared(kernel: &mut Kernel, name: &str, like: &Expr, len: u32) -> usize {
    kernel.shared.push(SharedArray { name: name.into(), ty: like.ty, len });
    kernel.shared.len() - 1
}
