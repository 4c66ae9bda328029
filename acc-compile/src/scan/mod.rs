//! Scans, in one pass over memory.
//!
//! A block loads its stretch of points and runs only the statements that update the scans, to learn what it adds. It
//! posts that on a [`Board`], and reads there what the blocks before it have added. Each thread then knows the values
//! that the plain loop has at its points, and runs those whole. So it also makes just the plain loop's checks.

mod block;
mod board;
mod effect;
mod restart;
mod round;

pub use board::Board;
pub use effect::Scanned;

use crate::build::{Arithmetic, Declarations, coordinate, rewrite, thread, when};
use crate::pass::Draft;
use crate::schedule::without_axes;
use acc_analysis::scan_slice;
use acc_ir::{Coordinate, Expr, ExprKind, Label, Op, SharedArray, Stmt, ThreadStmt, Ty, VarId, walk_mut};
use effect::Effect;
use round::Round;

/// Makes a kernel of the point.
pub fn scan(draft: &mut Draft) {
    let point = std::mem::take(&mut draft.kernel.body);
    let scans = Scanned::all(draft.nest, draft.plan);
    let mut body: Vec<Stmt> = scans.iter().map(|scan| draft.define(scan.var, draft.input(scan.start))).collect();
    let rounds = Round::load_all(draft, &mut body);
    let board = Board::declare(draft);

    // For each round, the assignments that give the scans their values at its start.
    let mut resumptions: Vec<Vec<Stmt>> = vec![vec![]; rounds.len()];
    for stage in scans.chunk_by(|a, b| a.stage == b.stage) {
        let flags: Vec<Option<VarId>> =
            stage.iter().map(|scan| scan.declare_flag(&mut draft.kernel, &mut body)).collect();
        let slice = slice(draft, &point, stage, &flags);
        let mut of_warp: Vec<Effect> = stage.iter().map(Scanned::nothing).collect();
        let mut before_rounds = vec![];
        for (round, resumption) in rounds.iter().zip(&resumptions) {
            body.extend(resumption.iter().cloned());
            body.extend(stage.iter().zip(&flags).flat_map(|(scan, &flag)| scan.reset(flag)));
            body.extend(round.run(draft, &slice));
            let mut before = vec![];
            for ((scan, &flag), so_far) in stage.iter().zip(&flags).zip(&mut of_warp) {
                let (kernel, own) = (&mut draft.kernel, scan.current(flag));
                let (earlier, all) = block::across_warp(kernel, &mut body, own, acc_ir::Kernel::WARP);
                before.push(so_far.then(&earlier).bind(kernel, &mut body));
                *so_far = so_far.then(&all).bind(kernel, &mut body);
            }
            before_rounds.push(before);
        }
        let starts = block::warp_starts(draft, &mut body, &board, &of_warp);
        for (resumption, before) in resumptions.iter_mut().zip(before_rounds) {
            let resume = |(before, start): (Effect, &Expr)| Stmt::Assign(before.scan.var, before.on(start.clone()));
            resumption.extend(before.into_iter().zip(&starts).map(resume));
        }
    }
    for (round, resumption) in rounds.iter().zip(resumptions) {
        body.extend(resumption);
        body.extend(round.run(draft, &point));
        body.extend(round.store());
    }
    draft.kernel.body = body;
}

/// The part of the point that updates one stage's scans, and keeps their flags.
fn slice(draft: &mut Draft, point: &[Stmt], stage: &[Scanned], flags: &[Option<VarId>]) -> Vec<Stmt> {
    let (nest, plan, checks) = (draft.nest, draft.plan, &draft.schedule.checks);
    let mut statements =
        scan_slice(nest, plan, &without_axes(nest, plan, &|site| checks.contains(&site)), stage[0].stage);
    let end = draft.add_label();
    if !checks.is_empty() {
        leave_before_faults(draft, &mut statements, end);
    }
    let mut body: Vec<Stmt> = point.iter().take_while(|stmt| matches!(stmt, Stmt::Let(..))).cloned().collect();
    body.push(Stmt::Block(end, statements));
    for (scan, flag) in stage.iter().zip(flags) {
        flag.iter().for_each(|&flag| restart::track(&mut draft.kernel, &mut body, scan.var, flag));
    }
    body
}

/// The whole point reports the fault later. Until then, the thread only has to stay in bounds.
fn leave_before_faults(draft: &Draft, body: &mut Vec<Stmt>, end: Label) {
    let leave_unless = |holds: Expr| when(holds.unary(Op::Not), vec![Stmt::Exit(end)]);
    for mut stmt in std::mem::take(body) {
        stmt.bodies_mut().into_iter().for_each(|inner| leave_before_faults(draft, inner, end));
        rewrite(&mut stmt, &mut |node| {
            if let ExprKind::Load { array, index, .. } = &node.kind {
                body.push(leave_unless(index.as_ref().clone().below(draft.input(draft.nest.arrays[array.0].len))));
            }
        });
        body.push(if let Stmt::Check { holds, .. } = stmt { leave_unless(holds) } else { stmt });
    }
}

/// Numbers the blocks in the order in which they start, where that may not be the grid's.
pub fn ticket(draft: &mut Draft) {
    if !draft.schedule.look_back.is_some_and(|look_back| look_back.takes_tickets) {
        return;
    }
    let (kernel, mut head) = (&mut draft.kernel, vec![]);
    let (ticket, shared, index) = (kernel.add_var("ticket", Ty::U64), kernel.shared.len(), Expr::int(Ty::U32, 0));
    kernel.shared.push(SharedArray { name: "tickets".into(), ty: Ty::U64, len: 1 });
    let share = ThreadStmt::StoreShared { shared, index: index.clone(), value: kernel.read(ticket) };
    head.push(Stmt::Let(ticket, Expr::int(Ty::U64, 0)));
    head.push(when(thread().with(Op::Eq, 0), vec![Board::draw_ticket(kernel, ticket), Stmt::Thread(share)]));
    head.extend([ThreadStmt::Barrier, ThreadStmt::LoadShared { into: ticket, shared, index }].map(Stmt::Thread));
    let number = kernel.bind(&mut head, "block", kernel.read(ticket).cast(Ty::U32));
    walk_mut(&mut kernel.body, &mut |stmt| {
        rewrite(stmt, &mut |node| {
            if *node == coordinate(Coordinate::Block, 0) {
                *node = number.clone();
            }
        });
    });
    kernel.body.splice(0..0, head);
}
