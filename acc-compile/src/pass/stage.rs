//! Runs each staged loop a stretch at a time: each thread fetches one iteration's elements for the whole block.

use super::Draft;
use super::converge::Convergence;
use crate::build::{Arithmetic, Declarations, counted, rewrite, thread};
use crate::schedule::{Stage, Stream};
use acc_ir::{Expr, ExprKind, For, LoopClauses, Op, SharedArray, Stmt, ThreadStmt, Ty, walk_mut};

pub fn stage(draft: &mut Draft) {
    let stages = &draft.schedule.stages;
    if stages.is_empty() {
        return;
    }
    let stage_of = |stmt: &Stmt| stages.iter().find(|stage| matches!(stmt, Stmt::For(it) if it.var == stage.var));
    let (point, mut body) = (std::mem::take(&mut draft.kernel.body), vec![]);
    let threads = Convergence::declare(draft, draft.is_inside(), &mut body);
    body.extend(threads.lift(draft, point, &|stmt| stage_of(stmt).is_some(), &|draft, stmt| {
        let (Some(stage), Stmt::For(inner)) = (stage_of(&stmt), stmt) else { unreachable!("the loop is staged") };
        stretches(draft, threads, stage, *inner)
    }));
    draft.kernel.body = body;
}

fn stretches(draft: &mut Draft, threads: Convergence, stage: &Stage, inner: For) -> Vec<Stmt> {
    let (width, ty, name) = (draft.schedule.threads(), stage.lo.ty, draft.kernel.vars[stage.var.0].name.clone());
    let (mut body, mut round) = (vec![], vec![Stmt::Thread(ThreadStmt::Barrier)]);
    let span = stage.hi.clone().binary(Op::Max, stage.lo.clone()).minus(stage.lo.clone());
    let count = draft.kernel.bind(&mut body, format!("{name}_count"), span.cast(ty.unsigned()).cast(Ty::U64));
    let stretch = draft.kernel.add_var(format!("{name}_stretch"), Ty::U64);
    let before = draft.kernel.read(stretch).with(Op::Mul, width);
    let before = draft.kernel.bind(&mut round, format!("{name}_before"), before);
    let iteration = |place: Expr| stage.lo.clone().plus(before.clone().plus(place.cast(Ty::U64)).cast(ty));

    let shelves = Shelves::declare(draft, stage);
    let fetched = draft.kernel.bind(&mut round, format!("{name}_fetched"), iteration(thread()));
    for (k, stream) in stage.streams.iter().enumerate() {
        let value = fetch(draft, stage, stream, &fetched, &mut round);
        let (shared, index) = shelves.place(k, thread());
        round.push(Stmt::Thread(ThreadStmt::StoreShared { shared, index, value }));
    }
    round.push(Stmt::Thread(ThreadStmt::Barrier));

    let place = draft.kernel.add_var(format!("{name}_place"), Ty::U32);
    let mut steps = vec![Stmt::Let(stage.var, iteration(draft.kernel.read(place)))];
    let mut rest = inner.body;
    for (k, stream) in stage.streams.iter().enumerate() {
        let array = &draft.nest.arrays[stream.array.0];
        let into = draft.kernel.declare(&mut steps, format!("{}_{name}", array.name), Expr::int(array.ty, 0));
        let (shared, index) = shelves.place(k, draft.kernel.read(place));
        steps.push(Stmt::Thread(ThreadStmt::LoadShared { into, shared, index }));
        serve(&mut rest, stream, &draft.kernel.read(into));
    }
    steps.extend(rest);
    let places = count.clone().minus(before.clone()).with(Op::Min, width).cast(Ty::U32);
    let clauses = LoopClauses { unroll: Some(stage.unroll), ..LoopClauses::default() };
    round.push(threads.if_running(draft, vec![Stmt::For(Box::new(For { clauses, ..counted(place, places, steps) }))]));

    let has_rest = count.clone().with(Op::Rem, width).with(Op::Ne, 0).cast(Ty::U64);
    body.push(Stmt::For(Box::new(counted(stretch, count.with(Op::Div, width).plus(has_rest), round))));
    body
}

/// The plain loop may never make this load, so its index may be out of range. The value is then not used.
fn fetch(draft: &mut Draft, stage: &Stage, stream: &Stream, iteration: &Expr, body: &mut Vec<Stmt>) -> Expr {
    let (array, mut index) = (&draft.nest.arrays[stream.array.0], stream.index.clone());
    index.walk_mut(&mut |node| {
        if node.kind == ExprKind::Var(stage.var) {
            *node = iteration.clone();
        }
    });
    let index = index.binary(Op::Min, draft.input(array.len).offset(-1));
    let into = draft.kernel.declare(body, format!("{}_fetched", array.name), Expr::int(array.ty, 0));
    body.push(Stmt::Thread(ThreadStmt::LoadAhead { into: vec![into], array: stream.array, index }));
    draft.kernel.read(into)
}

fn serve(body: &mut [Stmt], stream: &Stream, value: &Expr) {
    walk_mut(body, &mut |stmt| {
        rewrite(stmt, &mut |node| {
            if matches!(node.kind, ExprKind::Load { array, site, .. } if array == stream.array && stream.sites.contains(&site))
            {
                *node = value.clone();
            }
        });
    });
}

/// The streams of one type are interleaved in one shared array, so that an iteration gets them in one wide load.
struct Shelves {
    /// For each stream: its shared array, how many streams that holds, and how many of them come before.
    places: Vec<(usize, u32, u32)>,
}

impl Shelves {
    fn declare(draft: &mut Draft, stage: &Stage) -> Shelves {
        let types: Vec<Ty> = stage.streams.iter().map(|stream| draft.nest.arrays[stream.array.0].ty).collect();
        let mut places: Vec<(usize, u32, u32)> = vec![];
        for (k, &ty) in types.iter().enumerate() {
            if let Some(previous) = types[..k].iter().rposition(|&other| other == ty) {
                let (shared, stride, offset) = places[previous];
                places.push((shared, stride, offset + 1));
            } else {
                let stride = types.iter().filter(|&&other| other == ty).count() as u32;
                places.push((draft.kernel.shared.len(), stride, 0));
                draft.kernel.shared.push(SharedArray {
                    name: "staged".into(),
                    ty,
                    len: stride * draft.schedule.threads(),
                });
            }
        }
        Shelves { places }
    }

    fn place(&self, stream: usize, iteration: Expr) -> (usize, Expr) {
        let (shared, stride, offset) = self.places[stream];
        (shared, iteration.with(Op::Mul, stride).offset(offset))
    }
}
