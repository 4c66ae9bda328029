//! What the macro can expect of a nest, whose sizes it has to make up.

use crate::spelling::Spelling;
use crate::syntax::{Vars, each_node, each_node_mut};
use crate::{Recipe, rewrite_with};
use acc_analysis::survey_in_order;
use acc_ir::{ArrayId, Expr, ExprKind, InputId, Nest, Op, Stmt, Ty, Value, walk};
use std::collections::BTreeSet;

/// The macro runs unoptimised. The largest of the PolyBench kernels takes under a tenth of this.
const MOST_STEPS: usize = 500_000;

const BOUND: i128 = 1000;
/// Any other number may be the length of a row.
const STRIDE: i128 = 4096;

/// The recipe for typical sizes. It only serves to tell what to expect.
pub fn foresee(nest: &Nest) -> Option<Recipe> {
    acc_analysis::with_budget(MOST_STEPS, || with_typical_sizes(&with_unsigned_indices(nest)))
}

fn with_typical_sizes(nest: &Nest) -> Option<Recipe> {
    let bounds = inputs_in_bounds(nest);
    let is_length = |input: InputId| nest.arrays.iter().any(|array| array.len == input);
    let attempt = |length: i128| {
        let value = |(k, input): (usize, &acc_ir::Variable)| match InputId(k) {
            _ if input.ty.bits() < 32 => Value::int(input.ty, 64),
            id if is_length(id) => Value::int(input.ty, length),
            id => Value::int(input.ty, if bounds.contains(&id) { BOUND } else { STRIDE }),
        };
        let inputs: Vec<Value> = nest.inputs.iter().enumerate().map(value).collect();
        let mut survey = survey_in_order(nest, &inputs, false).ok()?;
        survey.unproven.clear();
        rewrite_with(nest, &inputs, survey, isize::MAX as u128)
    };
    // A length in a bound is either a side of a table, or that of a whole table.
    let has_work = |recipe: &Recipe| recipe.estimate.work > BOUND as f64;
    match attempt(BOUND) {
        found if found.as_ref().is_some_and(has_work) || !bounds.iter().copied().any(is_length) => found,
        _ => attempt(BOUND * BOUND),
    }
}

/// The macro guesses a signed type for elements, but one that is a term of an index is likely to be a `usize`.
fn with_unsigned_indices(nest: &Nest) -> Nest {
    fn note(term: &Expr, arrays: &mut BTreeSet<ArrayId>) {
        match &term.kind {
            ExprKind::Load { array, .. } => drop(arrays.insert(*array)),
            ExprKind::Op(Op::Add | Op::Sub | Op::Mul | Op::Cast(_), operands) => {
                operands.iter().for_each(|it| note(it, arrays))
            }
            _ => {}
        }
    }
    let (mut nest, mut arrays) = (nest.clone(), BTreeSet::new());
    let spelling = Spelling::of(&nest.body);
    each_node(&nest.body, &mut |node| {
        if let ExprKind::Load { index, .. } = &node.kind {
            spelling.spell(index).iter().for_each(|index| note(index, &mut arrays));
        }
    });
    each_node_mut(&mut nest.body, &mut |node| {
        if matches!(node.kind, ExprKind::Load { array, .. } if arrays.contains(&array)) {
            node.ty = Ty::USIZE;
        }
    });
    nest
}

fn inputs_in_bounds(nest: &Nest) -> BTreeSet<InputId> {
    let (mut all, mut vars, mut inputs) = (vec![], Vars::new(), BTreeSet::new());
    walk(&nest.body, &mut |stmt| all.push(stmt));
    for stmt in all.into_iter().rev() {
        if matches!(stmt, Stmt::For(_)) || matches!(stmt, Stmt::Let(var, _) if vars.contains(var)) {
            let mut note = |node: &Expr| match node.kind {
                ExprKind::Var(var) => drop(vars.insert(var)),
                ExprKind::Input(input) => drop(inputs.insert(input)),
                _ => {}
            };
            stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut note));
        }
    }
    inputs
}
