//! Finds inner loops in which every thread loads the same elements, as all pairs of particles do.

use super::accesses::Accesses;
use acc_analysis::Survey;
use acc_ir::{ArrayId, Expr, ExprKind, For, Kernel, Nest, SiteId, Stmt, VarId, walk};
use std::collections::{BTreeMap, BTreeSet};

/// Fewer elements than this do not pay for the barriers.
const LEAST_ELEMENTS: usize = 128;
const MOST_SHARED_BYTES: usize = 32 << 10;
/// Of an index, once the variables in it are written out.
const MOST_NODES: usize = 32;
const UNROLLED_INSTRUCTIONS: u32 = 1024;
const MOST_UNROLLING: u32 = 16;

/// A sequential loop that a block runs in step, a stretch at a time, with its common loads in shared memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub var: VarId,
    /// The loop's bounds, over inputs only.
    pub lo: Expr,
    pub hi: Expr,
    pub streams: Vec<Stream>,
    pub unroll: u32,
}

/// One element of one array for each iteration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub array: ArrayId,
    /// Over inputs and the loop's variable only.
    pub index: Expr,
    pub sites: Vec<SiteId>,
}

pub fn find(nest: &Nest, point: &[Stmt], survey: &Survey, threads: u32) -> Vec<Stage> {
    // Threads that only fill up a warp take no points, and would miss the barriers.
    if !threads.is_multiple_of(Kernel::WARP) {
        return vec![];
    }
    let mut assigned = BTreeSet::new();
    walk(point, &mut |stmt| assigned.extend(if let Stmt::Assign(var, _) = stmt { Some(*var) } else { None }));
    let accesses = Accesses::of(point, &BTreeSet::new());
    let mut finder = Finder { survey, accesses, assigned, common: BTreeMap::new(), stages: vec![] };
    finder.visit(point);
    let mut bytes = 0;
    let fits = |stage: &Stage| {
        bytes += stage.streams.iter().map(|stream| nest.arrays[stream.array.0].ty.bytes()).sum::<usize>();
        bytes * threads as usize <= MOST_SHARED_BYTES
    };
    finder.stages.into_iter().take_while(fits).collect()
}

struct Finder<'a> {
    survey: &'a Survey,
    accesses: Accesses,
    assigned: BTreeSet<VarId>,
    /// The variables that are the same in every thread, with their values.
    common: BTreeMap<VarId, Expr>,
    stages: Vec<Stage>,
}

impl Finder<'_> {
    /// A loop under a condition is left alone: most threads may skip it.
    fn visit(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Block(_, inner) => self.visit(inner),
                Stmt::For(counted) => {
                    let stage = self.stage(counted);
                    self.stages.extend(stage);
                }
                _ => self.learn(stmt),
            }
        }
    }

    fn learn(&mut self, stmt: &Stmt) {
        if let Stmt::Let(var, value) = stmt
            && !self.assigned.contains(var)
            && let Some(value) = self.written_out(value)
        {
            self.common.insert(*var, value);
        }
    }

    /// None if threads may differ in it.
    fn written_out(&self, expr: &Expr) -> Option<Expr> {
        let (mut whole, mut is_common, mut nodes) = (expr.clone(), true, 0);
        whole.walk_mut(&mut |node| match &node.kind {
            ExprKind::Var(var) if let Some(value) = self.common.get(var) => *node = value.clone(),
            ExprKind::Var(_) | ExprKind::Load { .. } => is_common = false,
            _ => {}
        });
        whole.walk(&mut |_| nodes += 1);
        (is_common && nodes <= MOST_NODES).then_some(whole)
    }

    fn stage(&mut self, counted: &For) -> Option<Stage> {
        let (lo, hi) = (self.written_out(&counted.lo)?, self.written_out(&counted.hi)?);
        if counted.reverse || lo.ty.bits() > 64 {
            return None;
        }
        self.common.insert(counted.var, Expr::var(counted.var, lo.ty));
        let (mut streams, mut others) = (Vec::<Stream>::new(), 0);
        let mut varying = BTreeSet::from([counted.var]);
        walk(&counted.body, &mut |stmt| {
            let varies = |expr: &Expr| expr.any(&|it| matches!(it.kind, ExprKind::Var(var) if varying.contains(&var)));
            let mut load = |node: &Expr| {
                let ExprKind::Load { array, ref index, site } = node.kind else { return };
                if !varies(index) {
                    return;
                }
                let Some(index) = self.written_out(index).filter(|_| self.can_stream(array)) else {
                    return others += 1;
                };
                match streams.iter_mut().find(|stream| stream.array == array && stream.index == index) {
                    Some(stream) => stream.sites.push(site),
                    None => streams.push(Stream { array, index, sites: vec![site] }),
                }
            };
            stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut load));
            match stmt {
                Stmt::Let(var, value) if varies(value) || self.assigned.contains(var) => drop(varying.insert(*var)),
                Stmt::For(inner) => drop(varying.insert(inner.var)),
                _ => {}
            }
            self.learn(stmt);
        });
        let size = Accesses::of(&counted.body, &BTreeSet::new()).size;
        let unroll = 1 << (UNROLLED_INSTRUCTIONS / size.max(1)).clamp(1, MOST_UNROLLING).ilog2();
        let unroll = counted.clauses.unroll.unwrap_or(unroll);
        (streams.len() > others).then_some(Stage { var: counted.var, lo, hi, streams, unroll })
    }

    fn can_stream(&self, array: ArrayId) -> bool {
        !self.accesses.ever_stores(array) && self.survey.footprints[array.0].needs.count() >= LEAST_ELEMENTS
    }
}
