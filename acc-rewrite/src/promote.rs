//! Keeps an array cell in a variable during a loop, so that its updates can be a reduction.

use crate::Rewrite;
use crate::band::Band;
use crate::syntax::{each_node_mut, holds, when};
use crate::workspace::Workspace;
use acc_analysis::FixedCell;
use acc_ir::{Check, Expr, ExprKind, Op, SiteId, Stmt, walk_mut};
use std::slice::from_ref;

pub fn promote(workspace: &mut Workspace, band: &Band, proofs: &[FixedCell]) -> Option<(Vec<Stmt>, Vec<Rewrite>)> {
    // The cell is loaded and stored whenever the loop runs, so the loop itself must be sure to touch it.
    let may_skip = |stmt: &Stmt| matches!(stmt, Stmt::Exit(_) | Stmt::Check { kind: Check::Bounds | Check::Limit, .. });
    let outermost = band.outermost();
    if holds(from_ref(band.whole), may_skip) {
        return None;
    }
    let (mut before, mut whole, mut after, mut rewrites) = (vec![], vec![band.whole.clone()], vec![], vec![]);
    for cell in proofs {
        let Some((index, site)) = sure_store(band, &outermost.body, cell) else { continue };
        let Some(index) = band.hoisted(index) else { continue };
        let (array, name) = (cell.array, workspace.tables.sites[site.0].text.clone());
        let ty = workspace.tables.arrays[array.0].ty;
        let var = workspace.tables.add_var(&name, ty);
        workspace.mutable.insert(var);
        before.push(Stmt::Let(var, Expr { ty, kind: ExprKind::Load { array, index: Box::new(index.clone()), site } }));
        after.push(Stmt::Store { array, index, value: workspace.read(var), site });
        each_node_mut(&mut whole, &mut |node| match node.kind {
            ExprKind::Load { site, .. } if cell.sites.contains(&site) => node.kind = ExprKind::Var(var),
            _ => {}
        });
        walk_mut(&mut whole, &mut |stmt| match stmt {
            Stmt::Store { value, site, .. } if cell.sites.contains(site) => *stmt = Stmt::Assign(var, value.clone()),
            _ => {}
        });
        rewrites.push(Rewrite::Promoted(name));
    }
    let runs = outermost.lo.clone().binary(Op::Lt, outermost.hi.clone());
    (!rewrites.is_empty()).then(|| (workspace.freshened(vec![when(runs, [before, whole, after].concat())]), rewrites))
}

fn sure_store<'a>(band: &Band, body: &'a [Stmt], cell: &FixedCell) -> Option<(&'a Expr, SiteId)> {
    body.iter().find_map(|stmt| match stmt {
        Stmt::Store { index, site, .. } if cell.sites.contains(site) => Some((index, *site)),
        Stmt::For(inner) if band.order.iterations(inner.var)?.is_rectangular => sure_store(band, &inner.body, cell),
        _ => None,
    })
}
