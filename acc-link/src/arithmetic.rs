//! Rust's operators, with a check wherever one can panic.

use crate::emit::{Linker, Linking, binary, fold, not, with};
use crate::symbolic::Sym;
use acc_ir::syntax::{Operator, Term};
use acc_ir::{Check, Expr, Op, Pos, Ty};

impl Linker<'_> {
    pub fn operation(&mut self, at: Pos, operator: Operator, left: &Term, right: &Term) -> Linking<Sym> {
        let operands = self.in_order(&[left, right], |linker, term| linker.value(term))?;
        self.apply(at, operator, &operands)
    }

    pub fn apply(&mut self, at: Pos, operator: Operator, operands: &[Sym]) -> Linking<Sym> {
        if let Some(result) = self.overloaded(at, crate::overload::trait_method(operator), operands) {
            return result;
        }
        if matches!(operator, Operator::Eq | Operator::Ne | Operator::Lt | Operator::Le | Operator::Gt | Operator::Ge)
            && let Some(verdict) = self.compare_parts(at, operator, operands)
        {
            return verdict.map(Sym::from);
        }
        let [left, right] = [0, 1].map(|k| self.scalar(at, operands[k].clone()));
        Ok(self.operate(at, operator, left?, right?).into())
    }

    pub fn operate(&mut self, at: Pos, operator: Operator, left: Expr, right: Expr) -> Expr {
        let (op, text) = (operator.op(), operator.symbol());
        match op {
            _ if !left.ty.is_integer() => Expr::op(op, vec![left, right]),
            Op::Add | Op::Sub | Op::Mul if self.options.overflow_checks => {
                let (left, right) = (self.share(left), self.share(right));
                self.check(Check::Overflow, not(binary(&left, overflows(op), &right)), at, text);
                binary(&left, op, &right)
            }
            Op::Div | Op::Rem => {
                let (left, right) = self.divisible(at, text, left, right);
                binary(&left, op, &right)
            }
            Op::Shl | Op::Shr if self.options.overflow_checks => {
                let amount = self.share(right);
                let in_range = with(&amount.clone().cast(amount.ty.unsigned()), Op::Lt, left.ty.bits().into());
                self.check(Check::Overflow, in_range, at, text);
                binary(&left, op, &amount.cast(Ty::U32))
            }
            Op::Shl | Op::Shr => binary(&left, op, &right.cast(Ty::U32)),
            _ => fold(op, vec![left, right]),
        }
    }

    /// Checks the operands of an integer division, which panics in every build.
    pub fn divisible(&mut self, at: Pos, text: &str, mut left: Expr, right: Expr) -> (Expr, Expr) {
        let right = self.share(right);
        self.check(Check::Panic, with(&right, Op::Ne, 0), at, text);
        let other_divisor = with(&right, Op::Ne, -1);
        if left.ty.is_signed() && other_divisor.as_const().is_none_or(|holds| !holds.is_true()) {
            left = self.share(left);
            let other_dividend = binary(&left, Op::Ne, &left.ty.lowest().into());
            self.check(Check::Panic, binary(&other_dividend, Op::Or, &other_divisor), at, text);
        }
        (left, right)
    }

    pub fn negate(&mut self, at: Pos, operand: Expr) -> Expr {
        let operand = self.negatable(at, "-", operand);
        fold(Op::Neg, vec![operand])
    }

    /// Checks that an integer is not the one whose negation overflows.
    pub fn negatable(&mut self, at: Pos, text: &str, operand: Expr) -> Expr {
        if !(operand.ty.is_signed() && self.options.overflow_checks) {
            return operand;
        }
        let operand = self.share(operand);
        self.check(Check::Overflow, binary(&operand, Op::Ne, &operand.ty.lowest().into()), at, text);
        operand
    }
}

/// The test for the overflow of an operation.
pub fn overflows(op: Op) -> Op {
    match op {
        Op::Add => Op::AddOverflows,
        Op::Sub => Op::SubOverflows,
        Op::Mul => Op::MulOverflows,
        _ => Op::PowOverflows,
    }
}
