//! Backward slices: the statements that decide what some variables hold at the end.

use acc_ir::{ArrayId, Expr, ExprKind, Label, SiteId, Stmt, VarId, walk};
use std::collections::BTreeSet;

/// It holds no stores, and only the checks that were asked for.
pub struct Slice {
    pub body: Vec<Stmt>,
    /// The variables that were asked for, and all that the slice reads.
    pub vars: BTreeSet<VarId>,
}

impl Slice {
    pub fn of(body: &[Stmt], vars: &[VarId], checks: &[SiteId]) -> Slice {
        let mut slicer = Slicer { checks, vars: vars.iter().copied().collect(), blocks: vec![] };
        loop {
            let known = slicer.vars.len();
            let body = slicer.cut(body);
            if slicer.vars.len() == known {
                return Slice { body, vars: slicer.vars };
            }
        }
    }

    pub fn loads_at(&self, sites: &BTreeSet<SiteId>) -> bool {
        let is_listed = |node: &Expr| matches!(node.kind, ExprKind::Load { site, .. } if sites.contains(&site));
        let mut found = false;
        walk(&self.body, &mut |stmt| found |= stmt.exprs().iter().any(|expr| expr.any(&is_listed)));
        found
    }
}

struct Slicer<'a> {
    checks: &'a [SiteId],
    vars: BTreeSet<VarId>,
    /// The blocks around, each with whether leaving it here would skip a statement of the slice.
    blocks: Vec<(Label, bool)>,
}

impl Slicer<'_> {
    fn cut(&mut self, body: &[Stmt]) -> Vec<Stmt> {
        let mut kept = vec![];
        for stmt in body.iter().rev() {
            let Some(stmt) = self.keep(stmt) else { continue };
            self.blocks.iter_mut().for_each(|(_, skips)| *skips = true);
            for expr in stmt.exprs() {
                expr.walk(&mut |node| {
                    if let ExprKind::Var(var) = node.kind {
                        self.vars.insert(var);
                    }
                });
            }
            kept.push(stmt);
        }
        kept.reverse();
        kept
    }

    fn keep(&mut self, stmt: &Stmt) -> Option<Stmt> {
        let is_kept = match stmt {
            Stmt::Let(var, _) | Stmt::Assign(var, _) => self.vars.contains(var),
            Stmt::Check { site, .. } => self.checks.contains(site),
            Stmt::Exit(label) => self.blocks.contains(&(*label, true)),
            Stmt::Store { .. } | Stmt::Thread(_) => false,
            Stmt::If { condition, then, otherwise } => {
                let after = self.blocks.clone();
                let then = self.cut(then);
                self.blocks = after;
                let (condition, otherwise) = (condition.clone(), self.cut(otherwise));
                return (then.len() + otherwise.len() > 0).then_some(Stmt::If { condition, then, otherwise });
            }
            Stmt::Block(label, body) => {
                self.blocks.push((*label, false));
                let body = self.cut(body);
                self.blocks.pop();
                return (!body.is_empty()).then_some(Stmt::Block(*label, body));
            }
            Stmt::For(_) | Stmt::Loop(_) => {
                let skipped_nothing = self.blocks.iter().any(|(_, skips)| !skips);
                let mut body = self.cut(stmt.bodies()[0]);
                if body.is_empty() {
                    return None;
                }
                // An exit at the end of the body skips the later iterations.
                if skipped_nothing {
                    body = self.cut(stmt.bodies()[0]);
                }
                let mut stmt = stmt.clone();
                *stmt.bodies_mut()[0] = body;
                return Some(stmt);
            }
        };
        is_kept.then(|| stmt.clone())
    }
}

/// The loads that may come after a store to their array. A slice would miss what was stored.
pub fn loads_after_stores(body: &[Stmt]) -> BTreeSet<SiteId> {
    fn visit(body: &[Stmt], stored: &mut BTreeSet<ArrayId>, found: &mut BTreeSet<SiteId>) {
        for stmt in body {
            for expr in stmt.exprs() {
                expr.walk(&mut |node| match node.kind {
                    ExprKind::Load { array, site, .. } if stored.contains(&array) => _ = found.insert(site),
                    _ => {}
                });
            }
            if let Stmt::If { then, otherwise, .. } = stmt {
                let mut taken = stored.clone();
                visit(then, &mut taken, found);
                visit(otherwise, stored, found);
                stored.append(&mut taken);
                continue;
            }
            if !matches!(stmt, Stmt::Block(..)) {
                walk(std::slice::from_ref(stmt), &mut |inner| {
                    if let Stmt::Store { array, .. } = inner {
                        stored.insert(*array);
                    }
                });
            }
            stmt.bodies().into_iter().for_each(|inner| visit(inner, stored, found));
        }
    }
    let mut found = BTreeSet::new();
    visit(body, &mut BTreeSet::new(), &mut found);
    found
}
