//! Array contraction: a temporary array of which each point uses only its own element becomes a variable.

use crate::spelling::Spelling;
use crate::syntax::{each_node, each_node_mut};
use acc_analysis::{Footprint, Plan, Survey};
use acc_ir::{ArrayId, Expr, ExprKind, Nest, Stmt, Value, walk, walk_mut};

/// The survey has shown the points independent with the arrays still in place. None if no array can go.
pub fn contract(
    nest: &Nest,
    plan: &Plan,
    survey: &Survey,
    is_temporary: impl Fn(ArrayId) -> bool,
) -> Option<(Nest, Survey)> {
    let (mut nest, mut survey, innermost) = (nest.clone(), survey.clone(), plan.axes.last()?.var);
    let spelling = Spelling::of(&nest.body);
    let arrays = (0..nest.arrays.len())
        .map(ArrayId)
        .filter(|array| is_temporary(*array) && is_private(&nest, &spelling, *array));
    let arrays = Some(arrays.collect::<Vec<_>>()).filter(|arrays| !arrays.is_empty())?;
    for temporary in arrays {
        let acc_ir::Array { name, ty, .. } = nest.arrays[temporary.0].clone();
        let var = nest.add_var(name, ty);
        each_node_mut(&mut nest.body, &mut |node| match node.kind {
            ExprKind::Load { array, .. } if array == temporary => node.kind = ExprKind::Var(var),
            _ => {}
        });
        walk_mut(&mut nest.body, &mut |stmt| match stmt {
            Stmt::Store { array, value, .. } if *array == temporary => *stmt = Stmt::Assign(var, value.clone()),
            Stmt::For(counted) if counted.var == innermost => {
                counted.body.insert(0, Stmt::Let(var, Value::zero(ty).into()))
            }
            _ => {}
        });
        survey.footprints[temporary.0] = Footprint::default();
    }
    Some((nest, survey))
}

/// Whether each load gets what its own point has stored. That must hold for any inputs, since a later launch may have
/// others, and would then miss what this one has not stored.
fn is_private(nest: &Nest, spelling: &Spelling, temporary: ArrayId) -> bool {
    let mut indices = vec![];
    walk(&nest.body, &mut |stmt| match stmt {
        Stmt::Store { array, index, .. } if *array == temporary => indices.push(spelling.spell(index)),
        _ => {}
    });
    each_node(&nest.body, &mut |node| match &node.kind {
        ExprKind::Load { array, index, .. } if *array == temporary => indices.push(spelling.spell(index)),
        _ => {}
    });
    !indices.is_empty()
        && indices.iter().all(|it| it.is_some() && *it == indices[0])
        && is_stored_after(&nest.body, temporary, false).is_some()
}

/// Whether each path through the statements has stored to the array. None if one may load from it first.
fn is_stored_after(body: &[Stmt], temporary: ArrayId, before: bool) -> Option<bool> {
    let loads = |node: &Expr| matches!(node.kind, ExprKind::Load { array, .. } if array == temporary);
    body.iter().try_fold(before, |is_stored, stmt| {
        (is_stored || !stmt.exprs().iter().any(|expr| expr.any(&loads))).then_some(())?;
        let inner = stmt.bodies().into_iter().map(|inner| is_stored_after(inner, temporary, is_stored));
        let inner = inner.collect::<Option<Vec<bool>>>()?;
        Some(match stmt {
            Stmt::Store { array, .. } => is_stored || *array == temporary,
            Stmt::If { .. } => inner.into_iter().all(|it| it),
            _ => is_stored,
        })
    })
}
