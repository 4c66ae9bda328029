//! Gives each block its own copy of a small histogram in shared memory, which it folds into the array at its end.

use super::scatter::{atomic, is_touched};
use crate::build::{Arithmetic, Declarations, counted, thread, when};
use crate::pass::Draft;
use crate::reduction::identity;
use acc_analysis::{Scatter, Writing};
use acc_ir::{Bank, Expr, Kernel, Op, Stmt, ThreadStmt, Ty};

const BARRIER: Stmt = Stmt::Thread(ThreadStmt::Barrier);

pub fn bins(draft: &mut Draft) {
    if draft.bins.is_empty() {
        return;
    }
    let (kernel, mut before, mut after) = (&mut draft.kernel, vec![], vec![BARRIER]);
    for &(array, shared) in &draft.bins {
        let Some(&Scatter { writing: Writing::Fold(op), overflow, .. }) = draft.plan.scatter_of(array) else {
            unreachable!("only a fold has bins")
        };
        let ty = kernel.shared[shared].ty;
        before.push(each_bin(kernel, shared, |_, index| {
            vec![Stmt::Thread(ThreadStmt::StoreShared { shared, index, value: identity(op, ty).into() })]
        }));
        after.push(each_bin(kernel, shared, |kernel, index| {
            let (mut body, mut fold) = (vec![], vec![]);
            let into = kernel.declare(&mut body, "total", Expr::int(ty, 0));
            body.push(Stmt::Thread(ThreadStmt::LoadShared { into, shared, index: index.clone() }));
            let total = kernel.read(into);
            atomic(kernel, &mut fold, (op, overflow), Bank::Global(array), [index.cast(Ty::USIZE), total.clone()]);
            // The bins past the end of the array stay untouched.
            body.push(when(is_touched(op, total), fold));
            body
        }));
    }
    kernel.body.splice(0..0, before.into_iter().chain([BARRIER]));
    kernel.body.extend(after);
}

/// Shares the elements of a shared array among the threads of the block.
fn each_bin(kernel: &mut Kernel, shared: usize, visit: impl FnOnce(&mut Kernel, Expr) -> Vec<Stmt>) -> Stmt {
    let (len, threads, mut body) = (kernel.shared[shared].len, kernel.block[0], vec![]);
    let round = kernel.add_var("round", Ty::U32);
    let bin = kernel.bind(&mut body, "bin", kernel.read(round).with(Op::Mul, threads).plus(thread()));
    body.push(when(bin.clone().with(Op::Lt, len), visit(kernel, bin)));
    Stmt::For(Box::new(counted(round, Expr::int(Ty::U32, len.div_ceil(threads).into()), body)))
}
