//! Removes variables that nothing reads, branches that do nothing, and blocks that nothing leaves.

use acc_ir::{ExprKind, Kernel, Stmt, walk};

pub fn prune(kernel: &mut Kernel) {
    // Each removal may leave other variables unread.
    loop {
        let needed = needed(kernel);
        if !remove(&mut kernel.body, &needed) {
            return;
        }
    }
}

/// For each variable, whether an expression reads it or a thread statement fills it.
fn needed(kernel: &Kernel) -> Vec<bool> {
    let mut needed = vec![false; kernel.vars.len()];
    walk(&kernel.body, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk(&mut |node| {
                if let ExprKind::Var(var) = node.kind {
                    needed[var.0] = true;
                }
            });
        }
        if let Stmt::Thread(stmt) = stmt {
            stmt.filled().iter().for_each(|var| needed[var.0] = true);
        }
    });
    needed
}

/// Returns whether any statement went.
fn remove(body: &mut Vec<Stmt>, needed: &[bool]) -> bool {
    let mut removed = false;
    for mut stmt in std::mem::take(body) {
        stmt.bodies_mut().into_iter().for_each(|inner| removed |= remove(inner, needed));
        match stmt {
            Stmt::Let(var, _) | Stmt::Assign(var, _) if !needed[var.0] => removed = true,
            Stmt::If { then, otherwise, .. } if then.is_empty() && otherwise.is_empty() => removed = true,
            Stmt::Block(label, inner) if !contains(&inner, &Stmt::Exit(label)) => body.extend(inner),
            stmt => body.push(stmt),
        }
    }
    removed
}

fn contains(body: &[Stmt], wanted: &Stmt) -> bool {
    body.iter().any(|stmt| stmt == wanted || stmt.bodies().into_iter().any(|inner| contains(inner, wanted)))
}
