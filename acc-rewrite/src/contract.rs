//! Array contraction: a temporary array of which each point uses only its own element becomes a variable.

use crate::syntax::{each_node, each_node_mut};
use acc_analysis::{Footprint, Plan, Survey};
use acc_ir::{ArrayId, ExprKind, Nest, Stmt, Value, walk, walk_mut};

/// The survey has shown the points independent with the arrays still in place. None if no array can go.
pub fn contract(
    nest: &Nest,
    plan: &Plan,
    survey: &Survey,
    is_temporary: impl Fn(ArrayId) -> bool,
) -> Option<(Nest, Survey)> {
    let (mut nest, mut survey, innermost) = (nest.clone(), survey.clone(), plan.axes.last()?.var);
    let arrays =
        (0..nest.arrays.len()).map(ArrayId).filter(|array| is_temporary(*array) && is_private(&nest, &survey, *array));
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

fn is_private(nest: &Nest, survey: &Survey, temporary: ArrayId) -> bool {
    let mut indices = vec![];
    walk(&nest.body, &mut |stmt| match stmt {
        Stmt::Store { array, site, .. } if *array == temporary => indices.push(survey.affine.get(site)),
        _ => {}
    });
    let is_written = !indices.is_empty();
    each_node(&nest.body, &mut |node| match &node.kind {
        ExprKind::Load { array, site, .. } if *array == temporary => indices.push(survey.affine.get(site)),
        _ => {}
    });
    is_written
        && survey.footprints[temporary.0].needs.is_empty()
        && indices.iter().all(|it| it.is_some() && *it == indices[0])
}
