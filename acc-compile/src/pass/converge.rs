//! Keeps all the threads of a block on the way to a barrier. One that would jump past it idles instead.

use super::Draft;
use crate::build::{Arithmetic, Declarations, when};
use acc_ir::{Expr, ExprKind, Label, Op, Stmt, Ty, VarId};

/// The values of the state that name no block.
const RUNNING: i128 = -1;
const NO_POINT: i128 = -2;

/// A thread's state: running, without a point, or on its way out of the block with that label.
#[derive(Clone, Copy)]
pub struct Convergence(VarId);

impl Convergence {
    pub fn declare(draft: &mut Draft, has_point: Expr, body: &mut Vec<Stmt>) -> Convergence {
        let state = has_point.select(Expr::int(Ty::I32, RUNNING), Expr::int(Ty::I32, NO_POINT));
        Convergence(draft.kernel.declare(body, "leaving", state))
    }

    fn is(self, state: i128) -> Expr {
        Expr::var(self.0, Ty::I32).with(Op::Eq, state)
    }

    fn set(self, state: i128) -> Stmt {
        Stmt::Assign(self.0, Expr::int(Ty::I32, state))
    }

    /// Rewrites `body` so that every thread reaches each statement that `is_joint`, which `join` then replaces.
    /// Only blocks may lie around those.
    pub fn lift(
        self,
        draft: &mut Draft,
        body: Vec<Stmt>,
        is_joint: &impl Fn(&Stmt) -> bool,
        join: &impl Fn(&mut Draft, Stmt) -> Vec<Stmt>,
    ) -> Vec<Stmt> {
        let (mut lifted, mut own) = (vec![], vec![]);
        for stmt in body {
            match stmt {
                // Without a load, a value can be computed from anything.
                Stmt::Let(_, ref value) if own.is_empty() && !loads(value) => lifted.push(stmt),
                Stmt::Let(var, value) => {
                    lifted.push(Stmt::Let(var, Expr::int(value.ty, 0)));
                    own.push(Stmt::Assign(var, value));
                }
                stmt if holds(&stmt, is_joint) => {
                    lifted.push(self.if_running(draft, std::mem::take(&mut own)));
                    if let Stmt::Block(label, inner) = stmt {
                        lifted.extend(self.lift(draft, inner, is_joint, join));
                        lifted.push(when(self.is(label.0 as i128), vec![self.set(RUNNING)]));
                    } else {
                        lifted.extend(join(draft, stmt));
                    }
                }
                stmt => own.push(stmt),
            }
        }
        lifted.push(self.if_running(draft, own));
        lifted
    }

    /// Runs statements with no barrier in them. An exit from a block around them only changes the state.
    pub fn if_running(self, draft: &mut Draft, body: Vec<Stmt>) -> Stmt {
        let end = draft.add_label();
        when(self.is(RUNNING), vec![Stmt::Block(end, self.redirect(body, &mut vec![], end))])
    }

    fn redirect(self, body: Vec<Stmt>, inside: &mut Vec<Label>, end: Label) -> Vec<Stmt> {
        let redirect = |mut stmt| {
            let depth = inside.len();
            match stmt {
                Stmt::Exit(label) if !inside.contains(&label) => {
                    return vec![self.set(label.0 as i128), Stmt::Exit(end)];
                }
                Stmt::Block(label, _) => inside.push(label),
                _ => {}
            }
            stmt.bodies_mut().into_iter().for_each(|inner| *inner = self.redirect(std::mem::take(inner), inside, end));
            inside.truncate(depth);
            vec![stmt]
        };
        body.into_iter().flat_map(redirect).collect()
    }
}

fn loads(expr: &Expr) -> bool {
    expr.any(&|node| matches!(node.kind, ExprKind::Load { .. }))
}

fn holds(stmt: &Stmt, is_joint: &impl Fn(&Stmt) -> bool) -> bool {
    is_joint(stmt) || matches!(stmt, Stmt::Block(_, inner) if inner.iter().any(|stmt| holds(stmt, is_joint)))
}
