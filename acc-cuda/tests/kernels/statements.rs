//! Kernels that exercise statements.

use super::{Builder, coordinate, store, with};
use acc_ir::{
    Bank, Coordinate, Expr, For, Kernel, Label, LoopClauses, Op, Pos, SharedArray, Stmt, ThreadStmt, Ty, Update, Value,
    VarId,
};

pub const THREADS: usize = 64;
pub const LANE_MASK: usize = 5;

pub fn vector_widths(ty: Ty) -> Vec<usize> {
    [1, 2, 4, 8, 16].into_iter().filter(|width| width * ty.bytes() <= 16).collect()
}

fn when(condition: Expr, then: Vec<Stmt>) -> Stmt {
    Stmt::If { condition, then, otherwise: vec![] }
}

fn counted(var: VarId, lo: Expr, hi: Expr, body: Vec<Stmt>) -> Box<For> {
    Box::new(For { var, lo, hi, reverse: false, body, at: Pos::default(), clauses: LoopClauses::default() })
}

/// One block reads the first buffer, of `16 * THREADS` elements, and fills the others: the values after a shuffle, the
/// values reversed through shared memory, and for each vector width the vectors reversed. It publishes its last input
/// in the last slot, and reports a fault if its first input is true.
pub fn exchange(ty: Ty) -> Kernel {
    let mut kernel = Builder::new(&format!("exchange of {ty}"), THREADS as u32);
    let (fails, message) = (kernel.input("fails", Ty::Bool), kernel.input("self.message", ty));
    let source = kernel.buffer("source", ty, false);
    let (_, lane) = kernel.declare("threadIdx", coordinate(Coordinate::Thread));
    let (_, i) = kernel.declare("i", lane.clone().cast(Ty::USIZE));
    let (_, own) = kernel.declare("float", kernel.load(source, i.clone()));
    let (into, other) = kernel.declare("other", Value::zero(ty).into());

    let shuffled = kernel.buffer("shuffled", ty, true);
    kernel.push(Stmt::Thread(ThreadStmt::ShuffleXor { into, value: own.clone(), mask: LANE_MASK as u32 }));
    kernel.push(store(shuffled, i.clone(), other.clone()));

    let reversed = kernel.buffer("reversed", ty, true);
    kernel.0.shared.push(SharedArray { name: "tile".into(), ty, len: THREADS as u32 });
    kernel.push(Stmt::Thread(ThreadStmt::StoreShared { shared: 0, index: lane.clone(), value: own }));
    kernel.push(Stmt::Thread(ThreadStmt::Barrier));
    kernel.push(Stmt::Thread(ThreadStmt::LoadShared { into, shared: 0, index: with(&lane, Op::Xor, THREADS - 1) }));
    kernel.push(store(reversed, i.clone(), other));

    for width in vector_widths(ty) {
        let (array, index) = (kernel.buffer(&format!("by {width}"), ty, true), with(&i, Op::Mul, width));
        let (into, mut values): (_, Vec<_>) = (0..width).map(|_| kernel.declare("x", Value::zero(ty).into())).unzip();
        kernel.push(Stmt::Thread(ThreadStmt::LoadAhead { into, array: source, index: index.clone() }));
        values.reverse();
        kernel.push(match width {
            1 => store(array, index, values.remove(0)),
            _ => Stmt::Thread(ThreadStmt::StoreVector { array, index, values }),
        });
    }

    let publish = ThreadStmt::Publish { slot: Kernel::RESULT_SLOTS - 1, value: message };
    kernel.push(when(with(&lane, Op::Eq, 0), vec![Stmt::Thread(publish)]));
    kernel.push(when(fails, vec![Stmt::Thread(ThreadStmt::Fault)]));
    kernel.0
}

/// One thread publishes a `u32` in slot 0, given the `u32` input `n`. The plain code is in the test that runs it.
pub fn control_flow() -> Kernel {
    let mut kernel = Builder::new("control flow", 1);
    let n = kernel.input("n", Ty::U32);
    let zero = || Expr::int(Ty::U32, 0);
    let (sum_var, sum) = kernel.declare("Σ", n.clone());
    let [(i_var, i), (j_var, j), (k_var, k), (step_var, step)] =
        ["i", "j", "i", "do"].map(|name| kernel.var(name, Ty::U32));
    let [search, row, cell, halving, all] = [0, 1, 2, 3, 4].map(Label);
    let exit_if = |condition, label| when(condition, vec![Stmt::Exit(label)]);
    let add = |term: Expr| Stmt::Assign(sum_var, sum.clone().binary(Op::Add, term));

    let cell_body = vec![
        exit_if(with(&j, Op::Eq, 1), cell),
        exit_if(j.clone().binary(Op::Gt, i.clone()), row),
        exit_if(with(&sum, Op::Gt, 300), search),
        Stmt::Let(step_var, i.clone().binary(Op::Mul, j)),
        add(step),
    ];
    let cells = counted(j_var, zero(), with(&sum, Op::Rem, 7), vec![Stmt::Block(cell, cell_body)]);
    let row_body = vec![Stmt::For(cells), add(i)];
    let mut rows = counted(i_var, zero(), n.clone(), vec![Stmt::Block(row, row_body)]);
    rows.clauses.unroll = Some(2);

    let halve = Stmt::Assign(sum_var, with(&sum, Op::Div, 2));
    let even = Stmt::If { condition: with(&sum, Op::Gt, 9), then: vec![halve], otherwise: vec![Stmt::Exit(halving)] };
    let is_odd = with(&with(&sum, Op::And, 1), Op::Eq, 1);
    let halvings =
        Stmt::Loop(vec![Stmt::If { condition: is_odd, then: vec![add(Expr::int(Ty::U32, 1))], otherwise: vec![even] }]);

    let digit = Stmt::Assign(sum_var, with(&sum, Op::Mul, 10).binary(Op::Add, k));
    let mut countdown = counted(k_var, zero(), with(&n, Op::Rem, 4), vec![digit]);
    countdown.reverse = true;

    let publish = || Stmt::Thread(ThreadStmt::Publish { slot: 0, value: sum.clone() });
    let body = vec![
        Stmt::Block(search, vec![Stmt::For(rows)]),
        when(with(&with(&n, Op::Rem, 3), Op::Ne, 0), vec![publish(), Stmt::Exit(all)]),
        Stmt::Block(halving, vec![halvings]),
        Stmt::For(countdown),
        publish(),
    ];
    kernel.push(Stmt::Block(all, body));
    kernel.0
}

pub fn updates(ty: Ty) -> Vec<Update> {
    let arithmetic = [Op::Add, Op::Mul].into_iter().filter(|_| ty != Ty::Bool);
    let bitwise = [Op::And, Op::Or, Op::Xor].into_iter().filter(|_| !ty.is_float());
    arithmetic
        .chain(bitwise)
        .chain([Op::Min, Op::Max])
        .map(Update::Combine)
        .chain([Update::ReplaceIf(Op::Lt), Update::Exchange])
        .collect()
}

/// Each thread applies its element of the first buffer to element `k` of the second by the `k`th of [`updates`], and
/// to shared memory likewise.
pub fn atomics(ty: Ty) -> Kernel {
    let mut kernel = Builder::new(&format!("atomics on {ty}"), THREADS as u32);
    let (source, cells) = (kernel.buffer("source", ty, false), kernel.buffer("cells", ty, true));
    let (_, lane) = kernel.declare("lane", coordinate(Coordinate::Thread));
    let (into, own) = kernel.declare("own", Value::zero(ty).into());
    let index = lane.clone().cast(Ty::USIZE);
    kernel.0.exchanges = true;
    kernel.0.shared.push(SharedArray { name: "tile".into(), ty, len: THREADS as u32 });
    kernel.push(Stmt::Thread(ThreadStmt::AtomicLoad { into, array: source, index, acquire: true }));
    kernel.push(Stmt::Thread(ThreadStmt::StoreShared { shared: 0, index: lane, value: own.clone() }));
    kernel.push(Stmt::Thread(ThreadStmt::Barrier));
    for (k, update) in updates(ty).into_iter().enumerate() {
        for (bank, index) in [(Bank::Global(cells), Ty::USIZE), (Bank::Shared(0), Ty::U32)] {
            let (index, value) = (Expr::int(index, k as i128), own.clone());
            kernel.push(Stmt::Thread(ThreadStmt::Atomic { update, bank, index, value, old: None }));
        }
    }
    let index = Value::usize(updates(ty).len()).into();
    kernel.push(Stmt::Thread(ThreadStmt::AtomicStore { array: cells, index, value: own, release: true }));
    kernel.0
}
