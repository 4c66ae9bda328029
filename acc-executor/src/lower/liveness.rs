//! How long each variable needs its register.

use acc_ir::{ExprKind, Kernel, Stmt, walk};
use std::slice;

pub(super) struct Liveness {
    /// For each variable, how many statements there are in source order, up to the last that mentions it.
    pub last_mention: Vec<usize>,
    /// For each variable, whether it changes after its declaration.
    pub assigned: Vec<bool>,
}

impl Liveness {
    pub fn of(kernel: &Kernel) -> Liveness {
        let mut last_mention = vec![0; kernel.vars.len()];
        let mut assigned = vec![false; kernel.vars.len()];
        let mut statements_seen = 0;
        walk(&kernel.body, &mut |stmt| {
            statements_seen += 1;
            let targets = match stmt {
                Stmt::Assign(into, _) => slice::from_ref(into),
                Stmt::Thread(stmt) => stmt.filled(),
                _ => &[],
            };
            for var in targets {
                assigned[var.0] = true;
                last_mention[var.0] = statements_seen;
            }
            let mut pending = stmt.exprs();
            while let Some(expr) = pending.pop() {
                if let ExprKind::Var(var) = expr.kind {
                    last_mention[var.0] = statements_seen;
                }
                pending.extend(expr.children());
            }
        });
        Liveness { last_mention, assigned }
    }
}
