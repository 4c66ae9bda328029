//! What a stretch of points does to a scan, and how two stretches join.

use crate::build::Declarations;
use crate::reduction::{combined, identity};
use acc_analysis::{Plan, ReductionOp, Role};
use acc_ir::{Expr, InputId, Kernel, Nest, Op, Stmt, Ty, Value, VarId};

/// A carried scalar that is a scan.
#[derive(Clone, Copy)]
pub struct Scanned {
    pub var: VarId,
    pub ty: Ty,
    pub start: InputId,
    pub stage: usize,
    op: Option<ReductionOp>,
    restarts: bool,
}

impl Scanned {
    /// In the order of their stages.
    pub fn all(nest: &Nest, plan: &Plan) -> Vec<Scanned> {
        let scanned = nest.carried.iter().zip(&plan.roles).filter_map(|(carried, role)| {
            let (Role::Scan(scan), var, start) = (role, carried.var, carried.start) else { return None };
            Some(Scanned {
                var,
                ty: nest.vars[var.0].ty,
                start,
                stage: scan.stage,
                op: scan.op,
                restarts: scan.restarts,
            })
        });
        let mut all: Vec<Scanned> = scanned.collect();
        all.sort_by_key(|scan| scan.stage);
        all
    }

    /// The effect of no points.
    pub fn nothing(&self) -> Effect {
        let value = self.op.map_or(Value::zero(self.ty), |op| identity(op, self.ty)).into();
        Effect { scan: *self, value, continues: self.restarts.then(|| Value::bool(true).into()) }
    }

    /// The variable that tells whether the scalar still depends on what it was at the last reset.
    pub fn declare_flag(&self, kernel: &mut Kernel, body: &mut Vec<Stmt>) -> Option<VarId> {
        let name = format!("{}_continues", kernel.vars[self.var.0].name);
        self.nothing().continues.map(|value| kernel.declare(body, name, value))
    }

    pub fn reset(&self, flag: Option<VarId>) -> Vec<Stmt> {
        [self.var]
            .into_iter()
            .chain(flag)
            .zip(self.nothing().parts())
            .map(|(var, value)| Stmt::Assign(var, value))
            .collect()
    }

    /// The effect of the points since the last reset.
    pub fn current(&self, flag: Option<VarId>) -> Effect {
        Effect {
            scan: *self,
            value: Expr::var(self.var, self.ty),
            continues: flag.map(|flag| Expr::var(flag, Ty::Bool)),
        }
    }
}

/// Combines the scalar with `value`, or replaces it by that.
#[derive(Clone)]
pub struct Effect {
    pub scan: Scanned,
    pub value: Expr,
    /// False if it replaces it. `None` for a scan that never restarts.
    pub continues: Option<Expr>,
}

impl Effect {
    /// The scalar after the stretch.
    pub fn on(&self, before: Expr) -> Expr {
        let continued = match self.scan.op {
            Some(op) => combined(op, before, self.value.clone()),
            None => before,
        };
        match &self.continues {
            Some(continues) => continues.clone().select(continued, self.value.clone()),
            None => continued,
        }
    }

    pub fn then(&self, later: &Effect) -> Effect {
        let continues = self.continues.clone().zip(later.continues.clone()).map(|(a, b)| a.binary(Op::And, b));
        Effect { scan: self.scan, value: later.on(self.value.clone()), continues }
    }

    /// Whether the order of two stretches makes no difference to any bit.
    pub fn commutes(&self) -> bool {
        let is_extreme = !matches!(self.scan.op, Some(ReductionOp::Sum | ReductionOp::Product));
        !(self.scan.restarts || is_extreme && self.scan.ty.is_float())
    }

    pub fn parts(&self) -> impl Iterator<Item = Expr> + use<> {
        [self.value.clone()].into_iter().chain(self.continues.clone())
    }

    /// Changes each of its parts, in order.
    pub fn map(&self, mut change: impl FnMut(Expr) -> Expr) -> Effect {
        Effect { scan: self.scan, value: change(self.value.clone()), continues: self.continues.clone().map(change) }
    }

    /// This one if the condition holds, and else the other.
    pub fn only_if(&self, condition: &Expr, otherwise: &Effect) -> Effect {
        let mut others = otherwise.parts();
        self.map(|part| condition.clone().select(part, others.next().expect("they are effects on one scan")))
    }

    pub fn bind(&self, kernel: &mut Kernel, body: &mut Vec<Stmt>) -> Effect {
        let name = format!("{}_part", kernel.vars[self.scan.var.0].name);
        self.map(|part| kernel.bind(body, &name, part))
    }
}
