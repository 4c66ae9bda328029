//! From the chosen draft to a recipe: a survey for each piece, and tables without what other drafts have left.

use crate::recipe::{evaluate, extents};
use crate::search::{Draft, Extents, Outline};
use crate::syntax::each_node_mut;
use crate::workspace::Workspace;
use crate::{Piece, Recipe, Step};
use acc_analysis::{Cells, Footprint, Survey, sketch};
use acc_ir::{ArrayId, Expr, ExprKind, InputId, Nest, Stmt, Value, walk_mut};
use std::collections::BTreeSet;

pub fn finish(mut workspace: Workspace, nest: &Nest, draft: Draft, survey: Survey) -> Option<Recipe> {
    let results: Vec<InputId> = nest.carried.iter().map(|carried| workspace.slot(carried.var)).collect();
    let start = |(carried, result): (&acc_ir::Carried, &InputId)| {
        Step::Set(*result, Expr::input(carried.start, nest.inputs[carried.start.0].ty))
    };
    let mut steps: Vec<Step> = nest.carried.iter().zip(&results).map(start).chain(draft.steps).collect();
    let (known, typical) = (workspace.known.clone(), workspace.values.clone());
    let mut walker = Walker {
        workspace: &workspace,
        whole: &survey,
        known,
        typical,
        outlines: draft.outlines.into_iter(),
        pieces: vec![],
    };
    walker.walk(&mut steps)?;

    let mut rewrites = draft.rewrites;
    rewrites.sort();
    rewrites.dedup();
    let (pieces, estimate) = (walker.pieces, draft.costs.actual);
    let mut recipe = Recipe { steps, pieces, values: vec![], temporaries: vec![], results, survey, estimate, rewrites };
    compact(&mut recipe, &workspace, nest);
    Some(recipe)
}

/// Goes through the steps once, halfway through each loop.
struct Walker<'a> {
    workspace: &'a Workspace,
    whole: &'a Survey,
    /// The values that are the same at each launch.
    known: Vec<Option<Value>>,
    typical: Vec<Value>,
    outlines: std::vec::IntoIter<Outline>,
    pieces: Vec<Piece>,
}

impl Walker<'_> {
    fn walk(&mut self, steps: &mut [Step]) -> Option<()> {
        for step in steps {
            match step {
                Step::Set(input, value) => {
                    self.typical[input.0] = evaluate(value, &self.typical);
                    let is_known = self.is_known(value) && !self.workspace.is_variable(*input);
                    self.known[input.0] = is_known.then_some(self.typical[input.0]);
                }
                Step::Check(_) => {}
                Step::When { then, otherwise, .. } => self.walk(then).and(self.walk(otherwise))?,
                Step::Repeat { counter, lo, hi, steps, .. } => {
                    let [first, end] = [&*lo, &*hi].map(|bound| evaluate(bound, &self.typical).as_i128());
                    self.typical[counter.0] = Value::int(lo.ty, first.midpoint(end));
                    self.walk(steps)?;
                }
                Step::Launch(number) => {
                    let piece = self.outlines.next().and_then(|outline| self.piece(outline))?;
                    *number = self.pieces.len();
                    self.pieces.push(piece);
                }
            }
        }
        Some(())
    }

    fn is_known(&self, expr: &Expr) -> bool {
        !expr.any(&|node| matches!(node.kind, ExprKind::Input(input) if self.known[input.0].is_none()))
    }

    fn piece(&self, Outline { nest, plan, extents: given }: Outline) -> Option<Piece> {
        let tables = &self.workspace.tables;
        let nest = Nest { arrays: tables.arrays.clone(), inputs: tables.inputs.clone(), ..nest };
        let whole = |array: &acc_ir::Array| Cells::range(0..self.typical[array.len.0].bits() as usize);
        let temporaries = nest.arrays[self.whole.footprints.len()..].iter().map(whole);
        let temporaries = temporaries.map(|cells| Footprint { needs: cells.clone(), writes: cells });
        let footprints = self.whole.footprints.iter().cloned().chain(temporaries).collect();
        let counts = match given {
            Extents::Surveyed(survey) => {
                return Some(Piece { nest, plan, survey: Survey { footprints, ..survey }, is_moving: false });
            }
            Extents::Within(counts) => counts,
        };
        let mut is_moving = false;
        acc_ir::walk(&nest.body, &mut |stmt| match stmt {
            Stmt::For(counted) if plan.axes.iter().any(|axis| axis.var == counted.var) => {
                is_moving |= !self.is_known(&counted.lo) || !self.is_known(&counted.hi);
            }
            _ => {}
        });
        let extents = extents(&nest, counts.iter().copied(), &self.typical);
        let mut survey =
            sketch(&nest, &plan, &extents, &self.typical, Some(&self.known[..]).filter(|_| !is_moving)).ok()?;
        survey.footprints = footprints;
        survey.extents.iter_mut().zip(counts).filter(|_| is_moving).for_each(|(extent, most)| extent.count = most);
        Some(Piece { nest, plan, survey, is_moving })
    }
}

/// Keeps the temporaries and values that are used.
fn compact(recipe: &mut Recipe, workspace: &Workspace, nest: &Nest) {
    let (tables, mut arrays) = (&workspace.tables, BTreeSet::from_iter(0..nest.arrays.len()));
    each_array(recipe, &mut |array| _ = arrays.insert(array.0));
    let mut inputs: BTreeSet<usize> =
        (0..nest.inputs.len()).chain(arrays.iter().map(|&k| tables.arrays[k].len.0)).collect();
    each_input(recipe, &mut |input| _ = inputs.insert(input.0));

    let rank = |kept: &BTreeSet<usize>, old: usize| kept.range(..old).count();
    each_array(recipe, &mut |array| array.0 = rank(&arrays, array.0));
    each_input(recipe, &mut |input| input.0 = rank(&inputs, input.0));
    for Piece { nest, survey, plan, .. } in &mut recipe.pieces {
        let array = |&k: &usize| acc_ir::Array {
            len: InputId(rank(&inputs, tables.arrays[k].len.0)),
            ..tables.arrays[k].clone()
        };
        nest.arrays = arrays.iter().map(array).collect();
        nest.inputs = inputs.iter().map(|&k| tables.inputs[k].clone()).collect();
        survey.footprints = arrays.iter().map(|&k| survey.footprints[k].clone()).collect();
        plan.copy = None;
    }
    recipe.values = inputs.range(nest.inputs.len()..).map(|&k| workspace.values[k]).collect();
    let bytes = |array: &acc_ir::Array| workspace.values[array.len.0].bits() as usize * array.ty.bytes();
    recipe.temporaries = arrays.range(nest.arrays.len()..).map(|&k| bytes(&tables.arrays[k])).collect();
}

fn each_array(recipe: &mut Recipe, visit: &mut impl FnMut(&mut ArrayId)) {
    for piece in &mut recipe.pieces {
        walk_mut(&mut piece.nest.body, &mut |stmt| {
            if let Stmt::Store { array, .. } = stmt {
                visit(array);
            }
        });
        each_node_mut(&mut piece.nest.body, &mut |node| {
            if let ExprKind::Load { array, .. } = &mut node.kind {
                visit(array);
            }
        });
    }
}

fn each_input(recipe: &mut Recipe, visit: &mut dyn FnMut(&mut InputId)) {
    fn in_node(node: &mut Expr, visit: &mut dyn FnMut(&mut InputId)) {
        if let ExprKind::Input(input) = &mut node.kind {
            visit(input);
        }
    }
    fn in_steps(steps: &mut [Step], visit: &mut dyn FnMut(&mut InputId)) {
        for step in steps {
            let (input, exprs, lists) = match step {
                Step::Set(input, value) => (Some(input), vec![value], vec![]),
                Step::Check(holds) => (None, vec![holds], vec![]),
                Step::When { condition, then, otherwise } => (None, vec![condition], vec![then, otherwise]),
                Step::Repeat { counter, lo, hi, steps, .. } => (Some(counter), vec![lo, hi], vec![steps]),
                Step::Launch(_) => continue,
            };
            input.into_iter().for_each(&mut *visit);
            exprs.into_iter().for_each(|expr| expr.walk_mut(&mut |node| in_node(node, visit)));
            lists.into_iter().for_each(|list| in_steps(list, visit));
        }
    }
    in_steps(&mut recipe.steps, visit);
    recipe.results.iter_mut().for_each(&mut *visit);
    for piece in &mut recipe.pieces {
        each_node_mut(&mut piece.nest.body, &mut |node| in_node(node, visit));
        piece.nest.carried.iter_mut().for_each(|carried| visit(&mut carried.start));
    }
}
