//! A search. Blocks take stretches of points in source order, by ticket, until the next lies past a hit. A check that
//! fails counts as a hit, and becomes a fault only if it is the first.

use super::{FAULT, add_board, expand, rank};
use crate::build::{Arithmetic, Declarations, all, counted, thread, when};
use crate::pass::Draft;
use crate::reduction::Source;
use crate::schedule::Parameter;
use acc_ir::{ArrayId, Bank, Expr, Op, SharedArray, Stmt, ThreadStmt, Ty, Update, Value};

pub const BOARD_WORDS: usize = 2;
const TICKETS: usize = 0;
/// The complement of the least rank of a hit, so that zero stands for none.
const EARLIEST: usize = 1;

/// A `while` past the first hit might never end. After this many rounds a point fails, which the plain loop settles.
const FUEL: u32 = 1 << 16;

const BARRIER: Stmt = Stmt::Thread(ThreadStmt::Barrier);

pub fn search(draft: &mut Draft) {
    let (board, own_rank) = (add_board(draft, "board"), draft.kernel.read(draft.partial(Source::Rank(0))));
    let (threads, rounds) = (draft.schedule.threads(), draft.schedule.dimensions[0].repeats);
    let counts: Vec<Expr> = (0..draft.positions.len()).map(|d| draft.parameter(Parameter::Count(d))).collect();
    let points = counts.iter().cloned().reduce(|a, b| a.binary(Op::Mul, b)).expect("a plan has an axis");

    let (done, mut stretch) = (draft.add_label(), vec![]);
    let first = take_ticket(draft, board, threads * rounds, points.clone(), &mut stretch);
    stretch.push(when(first.clone().binary(Op::Ge, points.clone()), vec![Stmt::Exit(done)]));

    let (round, mut each, mut point) = (draft.kernel.add_var("round", Ty::U32), vec![], vec![]);
    let offset = draft.kernel.read(round).with(Op::Mul, threads).plus(thread()).cast(Ty::U64);
    let number = draft.kernel.bind(&mut each, "point", first.plus(offset));
    let mut rest = number.clone();
    for (dimension, count) in counts.iter().cloned().enumerate() {
        let position =
            if dimension + 1 < counts.len() { rest.clone().binary(Op::Rem, count.clone()) } else { rest.clone() };
        point.push(draft.define(draft.positions[dimension], position));
        rest = rest.binary(Op::Div, count);
    }
    point.extend(with_hits(draft));
    let announcement = update(board, EARLIEST, Op::Max, own_rank.clone().unary(Op::Not), None);
    point.push(when(own_rank.clone().with(Op::Ne, 0), vec![announcement]));
    each.push(when(all([number.below(points), own_rank.with(Op::Eq, 0)]), point));
    stretch.push(Stmt::For(Box::new(counted(round, Expr::int(Ty::U32, rounds.into()), each))));
    draft.kernel.body = vec![Stmt::Block(done, vec![Stmt::Loop(stretch)])];
}

/// Gives the number of the first point of the block's next stretch; or `points` or more if it need take none.
fn take_ticket(draft: &mut Draft, board: ArrayId, width: u32, points: Expr, body: &mut Vec<Stmt>) -> Expr {
    let (kernel, mut take) = (&mut draft.kernel, vec![]);
    let (shared, index) = (kernel.shared.len(), Expr::int(Ty::U32, 0));
    kernel.shared.push(SharedArray { name: "next".into(), ty: Ty::U64, len: 1 });
    let [ticket, earliest] = ["ticket", "earliest"].map(|name| kernel.declare(&mut take, name, Expr::int(Ty::U64, 0)));
    take.push(update(board, TICKETS, Op::Add, Expr::int(Ty::U64, 1), Some(ticket)));
    let load =
        ThreadStmt::AtomicLoad { into: earliest, array: board, index: Value::usize(EARLIEST).into(), acquire: false };
    take.push(Stmt::Thread(load));
    let first = kernel.read(ticket).with(Op::Mul, width);
    let value = first.clone().below(kernel.read(earliest).unary(Op::Not)).select(first, points);
    take.push(Stmt::Thread(ThreadStmt::StoreShared { shared, index: index.clone(), value }));
    body.extend([BARRIER, when(thread().with(Op::Eq, 0), take), BARRIER]);
    let into = kernel.declare(body, "first", Expr::int(Ty::U64, 0));
    body.push(Stmt::Thread(ThreadStmt::LoadShared { into, shared, index }));
    kernel.read(into)
}

fn update(board: ArrayId, word: usize, op: Op, value: Expr, old: Option<acc_ir::VarId>) -> Stmt {
    let (update, index) = (Update::Combine(op), Value::usize(word).into());
    Stmt::Thread(ThreadStmt::Atomic { update, bank: Bank::Global(board), index, value, old })
}

/// The point, with each hit and each failure noted.
fn with_hits(draft: &mut Draft) -> Vec<Stmt> {
    let (mut point, mut body) = (std::mem::take(&mut draft.kernel.body), vec![]);
    let hit = Stmt::Assign(draft.partial(Source::Rank(0)), rank(draft));
    let failure = [Stmt::Assign(draft.partial(Source::Failed), Value::bool(true).into()), hit.clone()];
    let (exit, end) = (draft.plan.selections[0].exit, draft.add_label());
    let fuel = draft.kernel.declare(&mut body, "fuel", Expr::int(Ty::U32, FUEL.into()));
    let left = draft.kernel.read(fuel);
    expand(&mut point, &mut |stmt| match stmt {
        Stmt::Exit(label) if Some(label) == exit => vec![hit.clone(), stmt],
        Stmt::Loop(round) => {
            let give_up = when(left.clone().with(Op::Eq, 0), [&failure[..], &[Stmt::Exit(end)]].concat());
            vec![Stmt::Loop([vec![give_up, Stmt::Assign(fuel, left.clone().offset(-1))], round].concat())]
        }
        _ if stmt == FAULT => failure.to_vec(),
        _ => vec![stmt],
    });
    body.push(Stmt::Block(end, point));
    body
}
