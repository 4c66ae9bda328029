//! What the macro can expect of a nest, whose sizes it has to make up.

use crate::syntax::Vars;
use crate::{Recipe, rewrite_with};
use acc_analysis::survey_in_order;
use acc_ir::{Expr, ExprKind, InputId, Nest, Stmt, Value, walk};
use std::collections::BTreeSet;

/// The macro runs unoptimised. The largest of the PolyBench kernels takes under a tenth of this.
const MOST_STEPS: usize = 500_000;

const BOUND: i128 = 1000;
/// Any other number may be the length of a row.
const STRIDE: i128 = 4096;

/// The recipe for typical sizes. It only serves to tell what to expect.
pub fn foresee(nest: &Nest) -> Option<Recipe> {
    acc_analysis::with_budget(MOST_STEPS, || with_typical_sizes(nest))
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
