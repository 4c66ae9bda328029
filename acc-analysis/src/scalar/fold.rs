//! Recognises a term as `own ⊕ e`, where `e` owes nothing to the scalar.

use super::terms::{Id, Taint, Term, Terms};
use crate::ReductionOp;
use acc_ir::{Math, Op, Ty};
use std::collections::HashSet;

/// What all the updates of one scalar so far have in common.
pub struct Fold {
    ty: Ty,
    pub op: Option<ReductionOp>,
    /// The partial results.
    pub spine: HashSet<Id>,
    /// An update may also be a value that owes nothing to the scalar.
    pub may_restart: bool,
}

impl Fold {
    pub fn new(ty: Ty) -> Fold {
        Fold { ty, op: None, spine: HashSet::new(), may_restart: false }
    }

    /// Accepts `value` as the scalar's next, where `own` was its last.
    pub fn accept(&mut self, terms: &Terms, own: Id, value: Id) -> Option<()> {
        if ![Taint::None, Taint::One(own)].contains(&terms.taint(value)) {
            return None;
        }
        // However it is written, a function that keeps `true` is `own | e`, and one that keeps `false` is `own & e`.
        match [false, true].map(|scalar| self.ty == Ty::Bool && terms.given(value, scalar) == Some(scalar)) {
            [true, true] => Some(()),
            _ if self.may_restart && !terms.is_tainted(value) => Some(()),
            _ if self.may_restart
                && matches!(terms.get(value), Term::Op(Op::Select, it) if !terms.is_tainted(it[0])) =>
            {
                self.descend(terms, value)
            }
            [false, true] => self.agree(ReductionOp::Or),
            [true, false] => self.agree(ReductionOp::And),
            [false, false] => self.descend(terms, value),
        }
    }

    fn descend(&mut self, terms: &Terms, value: Id) -> Option<()> {
        let (op, operands) = match terms.get(value) {
            Term::Own(_) => return Some(()),
            _ if self.may_restart && !terms.is_tainted(value) => return Some(()),
            _ if !self.spine.insert(value) => return Some(()),
            Term::Op(op, operands) => (*op, &operands[..]),
            _ => return None,
        };
        let tainted: Vec<_> = operands.iter().map(|operand| terms.is_tainted(*operand)).collect();
        let (op, partial) = match (op, &tainted[..]) {
            (Op::Select, [false, _, _]) => return operands[1..].iter().try_for_each(|arm| self.descend(terms, *arm)),
            (Op::Select, [true, _, _]) => {
                [true, false].into_iter().find_map(|side| self.extremum(terms, operands, side))?
            }
            (Op::Sub, [true, false]) => (ReductionOp::Sum, operands[0]),
            (Op::Math(Math::MulAdd), [false, false, true]) => (ReductionOp::Sum, operands[2]),
            (Op::Not, [true]) => (ReductionOp::Xor, operands[0]),
            (_, [left, right]) if left != right => (self.commutative(op)?, operands[usize::from(*right)]),
            _ => return None,
        };
        self.agree(op)?;
        self.descend(terms, partial)
    }

    fn commutative(&self, op: Op) -> Option<ReductionOp> {
        Some(match op {
            Op::Add => ReductionOp::Sum,
            Op::Mul => ReductionOp::Product,
            Op::Min => ReductionOp::Min,
            Op::Max => ReductionOp::Max,
            Op::And => ReductionOp::And,
            Op::Or => ReductionOp::Or,
            Op::Xor => ReductionOp::Xor,
            Op::Ne if self.ty == Ty::Bool => ReductionOp::Xor,
            _ => return None,
        })
    }

    /// Matches a select that, on this side of its condition, takes a candidate which beats the partial result.
    fn extremum(&self, terms: &Terms, select: &[Id], side: bool) -> Option<(ReductionOp, Id)> {
        let (mut candidate, partial) = if side { (select[1], select[2]) } else { (select[2], select[1]) };
        let mut literals = vec![];
        terms.split((select[0], side), &mut literals);
        while let Term::Op(Op::Select, inner) = terms.get(candidate)
            && let [condition, then, otherwise] = inner[..]
            && [then, otherwise].contains(&partial)
        {
            terms.split((condition, otherwise == partial), &mut literals);
            candidate = if otherwise == partial { then } else { otherwise };
        }
        literals.retain(|(condition, _)| terms.is_tainted(*condition));
        let [(comparison, holds)] = literals[..] else { return None };
        let Term::Op(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), operands) = terms.get(comparison) else { return None };
        let is_first = operands[..] == [candidate, partial];
        // A comparison that fails lets a NaN in, and the next candidate then replaces it.
        let lets_nan_in = !holds && self.ty.is_float();
        if terms.is_tainted(candidate) || lets_nan_in || !is_first && operands[..] != [partial, candidate] {
            return None;
        }
        let op = match (matches!(op, Op::Gt | Op::Ge) ^ is_first ^ holds, self.ty.is_float()) {
            (true, true) => ReductionOp::Greatest,
            (false, true) => ReductionOp::Least,
            (true, false) => ReductionOp::Max,
            (false, false) => ReductionOp::Min,
        };
        Some((op, partial))
    }

    fn agree(&mut self, op: ReductionOp) -> Option<()> {
        (*self.op.get_or_insert(op) == op).then_some(())
    }
}
