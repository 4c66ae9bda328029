//! Scans: scalars that would be reductions if nothing read them.
//!
//! A thread first runs only the scalar's [slice](Slice), from the identity, to learn what its points add. So the slice
//! alone has to be a reduction. It may also assign values that owe nothing to the scalar, which restarts the scan.

use super::slice::{Slice, loads_after_stores};
use super::{Scalar, trace};
use crate::outline::{Level, Outline};
use crate::{Obstacle, Plan, Role, Scan};
use acc_ir::{Nest, SiteId, Stmt, VarId, walk};

/// The role of each carried scalar, where the loops at these depths are the axes.
pub fn roles(outline: &Outline, scalars: &[Scalar], band: &[Level], axes: &[usize]) -> Result<Vec<Role>, Obstacle> {
    let mut roles: Vec<_> = scalars.iter().map(|scalar| scalar.role(band, axes)).collect();
    // Any other loop around an axis would interleave the points.
    if roles.iter().any(Result::is_err) && axes.iter().copied().eq(0..axes.len()) {
        let unknowable = loads_after_stores(&band[axes.len() - 1].counted.body);
        let slices = scalars.iter().zip(&roles).map(|(scalar, role)| {
            let slice = role.is_err().then(|| Slice::of(&outline.nest.body, &[scalar.var], &[]));
            slice.filter(|slice| !slice.loads_at(&unknowable))
        });
        let mut slices: Vec<Option<Slice>> = slices.collect();
        // Each round finds the scans that need only those of earlier rounds.
        for stage in 0..scalars.len() {
            let is_known = |k: usize| !scalars[k].is_exposed || matches!(roles[k], Ok(Role::Scan(_)));
            let mut found = vec![];
            for (k, slice) in slices.iter_mut().enumerate() {
                let is_ready = |slice: &mut Slice| {
                    (0..scalars.len())
                        .all(|other| other == k || is_known(other) || !slice.vars.contains(&scalars[other].var))
                };
                let Some(slice) = slice.take_if(is_ready) else { continue };
                found.extend(scan(outline.nest, slice, scalars[k].var, stage).map(|scan| (k, scan)));
            }
            found.into_iter().for_each(|(k, scan)| roles[k] = Ok(Role::Scan(scan)));
        }
    }
    roles.into_iter().collect()
}

fn scan(nest: &Nest, slice: Slice, var: VarId, stage: usize) -> Option<Scan> {
    let sliced = Nest { body: slice.body, ..nest.clone() };
    let outline = Outline::of(&sliced);
    [false, true].into_iter().find_map(|restarts| {
        let op = trace::operator(&outline, var, restarts)?;
        (op.is_some() || restarts).then_some(Scan { op, restarts, stage })
    })
}

/// The part of a point that computes the scans of one stage, given those of earlier stages.
///
/// It may lack the checks of its loads. It keeps those that it can make, if a loop in it might need them to end.
pub fn scan_slice(nest: &Nest, plan: &Plan, point: &[Stmt], stage: usize) -> Vec<Stmt> {
    let carried = |is_chosen: &dyn Fn(&Role) -> bool| -> Vec<VarId> {
        nest.carried.iter().zip(&plan.roles).filter(|(_, role)| is_chosen(role)).map(|(it, _)| it.var).collect()
    };
    let scans = carried(&|role| matches!(role, Role::Scan(scan) if scan.stage == stage));
    let unknown = carried(&|role| match role {
        Role::Scan(scan) => scan.stage >= stage,
        _ => !matches!(role, Role::Private | Role::Last),
    });
    let (bare, mut has_loops) = (Slice::of(point, &scans, &[]), false);
    walk(&bare.body, &mut |stmt| has_loops |= matches!(stmt, Stmt::For(_) | Stmt::Loop(_)));
    if !has_loops {
        return bare.body;
    }
    let (unknowable, mut checks) = (loads_after_stores(point), Vec::<SiteId>::new());
    walk(point, &mut |stmt| {
        let Stmt::Check { site, .. } = stmt else { return };
        let slice = Slice::of(point, &[], &[*site]);
        if !slice.loads_at(&unknowable) && !unknown.iter().any(|var| slice.vars.contains(var)) {
            checks.push(*site);
        }
    });
    Slice::of(point, &scans, &checks).body
}

/// Whether a point may see other bits than in the plain loop, and so fail a check that the plain loop passes.
pub fn scans_floats(nest: &Nest, plan: &Plan) -> bool {
    nest.carried.iter().zip(&plan.roles).any(|(carried, role)| {
        matches!(role, Role::Scan(Scan { op: Some(_), .. })) && nest.vars[carried.var.0].ty.is_float()
    })
}

/// For the feedback: a line for each scan, and for each array that one of them packs.
pub fn describe_scans(nest: &Nest, plan: &Plan) -> Vec<String> {
    let name = |k: usize| &nest.vars[nest.carried[k].var.0].name;
    let describe = |(k, role): (usize, &Role)| {
        let Role::Scan(Scan { op, restarts, .. }) = role else { return None };
        let symbol = op.map(|op| op.symbol(nest.vars[nest.carried[k].var.0].ty));
        Some(match (symbol, restarts) {
            (None, _) => format!("scan for the latest value of `{}`", name(k)),
            (Some(symbol), false) => format!("{symbol} scan of `{}`", name(k)),
            (Some(symbol), true) => format!("{symbol} scan of `{}`, in segments", name(k)),
        })
    };
    let packings = if plan.has_scans() { super::packings(&Outline::of(nest)) } else { vec![] };
    let packed = packings
        .iter()
        .map(|it| format!("compaction into `{}`, counted by `{}`", nest.arrays[it.array.0].name, name(it.counter)));
    plan.roles.iter().enumerate().filter_map(describe).chain(packed).collect()
}
