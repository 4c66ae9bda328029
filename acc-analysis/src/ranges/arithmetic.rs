//! The operations on abstract values.

use super::facts::{Facts, Remainder};
use super::value::Abstract;
use super::{Affine, Interval};
use acc_ir::{Op, Ty, Value};

impl Facts {
    /// `from` is the type of the first operand, and `to` that of the result. A unary operand is given twice.
    pub fn apply(&mut self, op: Op, operands: [Abstract; 2], from: Ty, to: Ty) -> Abstract {
        let result = match (op, operands) {
            (_, [Abstract::Exact(a), Abstract::Exact(b)]) => Some(Abstract::Exact(op.apply(&[a, b]))),
            (Op::Not, [a, _]) if from == Ty::Bool => Some(a.not()),
            (Op::And, [a, b]) if from == Ty::Bool => Some(a.and(b)),
            (Op::Or, [a, b]) if from == Ty::Bool => Some(a.or(b)),
            (Op::Cast(_), _) if from == Ty::Bool => self.ranging(Interval::below(2)).and_then(|bit| self.fit(bit, to)),
            (_, [a, b]) => a.form().zip(b.form()).and_then(|(a, b)| self.on_integers(op, &a, &b, from, to)),
        };
        result.unwrap_or_else(|| self.unknown(to))
    }

    fn on_integers(&mut self, op: Op, a: &Affine, b: &Affine, from: Ty, to: Ty) -> Option<Abstract> {
        let mut overflows = |op| {
            let result = self.unwrapped(op, a, b, from)?;
            Interval::of(from)?.contains(self.range(&result)).then_some(Abstract::Exact(Value::bool(false)))
        };
        match op {
            Op::AddOverflows => overflows(Op::Add),
            Op::SubOverflows => overflows(Op::Sub),
            Op::MulOverflows => overflows(Op::Mul),
            Op::PowOverflows => overflows(Op::Pow),
            Op::Ge => self.not_negative(a.minus(b)?),
            Op::Le => self.not_negative(b.minus(a)?),
            Op::Gt => self.not_negative(a.minus(b)?.offset(-1)),
            Op::Lt => self.not_negative(b.minus(a)?.offset(-1)),
            Op::Eq => self.is_zero(a.minus(b)?),
            Op::Ne => self.is_zero(a.minus(b)?).map(Abstract::not),
            _ => self.unwrapped(op, a, b, from).and_then(|result| self.fit(result, to)),
        }
    }

    fn not_negative(&self, form: Affine) -> Option<Abstract> {
        Some(match self.range(&form) {
            Interval { lo: 0.., .. } => Abstract::Exact(Value::bool(true)),
            Interval { hi: ..0, .. } => Abstract::Exact(Value::bool(false)),
            _ => Abstract::Test([vec![form.scaled(-1)?.offset(-1)], vec![form]]),
        })
    }

    /// Where zero is an end of the range, the test is a single inequality, and its failure says something too.
    fn is_zero(&self, form: Affine) -> Option<Abstract> {
        if let Interval { lo: ..0, hi: 1.. } = self.range(&form) {
            return Some(Abstract::Differs(form, false));
        }
        let at_most = self.not_negative(form.scaled(-1)?)?;
        Some(self.not_negative(form)?.and(at_most))
    }

    /// The value that a mathematical integer has in this type, if all points wrap it alike.
    fn fit(&mut self, form: Affine, ty: Ty) -> Option<Abstract> {
        let (values, range) = (Interval::of(ty)?, self.range(&form));
        if values.contains(range) {
            return Some(form.as_constant().map_or(Abstract::Integer(form), |n| Abstract::Exact(Value::int(ty, n))));
        }
        let turns = |value: i128| value.checked_sub(values.lo).map(|above| above >> ty.bits());
        let turns = turns(range.lo).filter(|first| Some(*first) == turns(range.hi))?;
        self.has_wrapped = true;
        form.plus(-turns, &values.count().into()).map(Abstract::Integer)
    }

    /// The result in integers without limits.
    fn unwrapped(&mut self, op: Op, a: &Affine, b: &Affine, ty: Ty) -> Option<Affine> {
        let power_of_two = || b.as_constant().map(|amount| 1 << amount.rem_euclid(ty.bits().into()));
        match (op, a.as_constant(), b.as_constant()) {
            (Op::Cast(_) | Op::Bitcast(_), ..) => Some(a.clone()),
            (Op::Add, ..) => self.recombine(a.clone().plus(1, b)?),
            (Op::Sub, ..) => a.minus(b),
            (Op::Neg, ..) => a.scaled(-1),
            (Op::Mul, Some(factor), _) => b.scaled(factor),
            (Op::Mul, _, Some(factor)) => a.scaled(factor),
            (Op::Shl, ..) => a.scaled(power_of_two()?),
            (Op::Shr, ..) if self.range(a).lo >= 0 => self.unwrapped(Op::Div, a, &power_of_two()?.into(), ty),
            (Op::And, _, Some(mask @ 0..)) if (mask + 1).count_ones() == 1 && self.range(a).lo >= 0 => {
                self.unwrapped(Op::Rem, a, &(mask + 1).into(), ty)
            }
            (Op::Div | Op::Rem, _, Some(1)) => a.scaled((op == Op::Div).into()),
            (Op::Div, _, Some(divisor @ 2..)) if self.range(a).lo >= 0 => {
                self.once(op, [a, b], |facts| facts.quotient(a, divisor))
            }
            (Op::Rem, _, Some(divisor @ 2..)) => self.once(op, [a, b], |facts| facts.remainder(a, divisor, ty)),
            // These depend on the type as well as the value, so equal operands do not make equal results.
            (Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes, ..) => {
                self.ranging(Interval { lo: 0, hi: ty.bits().into() })
            }
            (Op::Min | Op::Max, ..) => self.once(op, [a, b], |facts| facts.extreme(op, a, b)),
            _ => self.once(op, [a, b], |facts| facts.ranging(bounds(op, facts.range(a), facts.range(b))?)),
        }
    }

    fn quotient(&mut self, dividend: &Affine, divisor: i128) -> Option<Affine> {
        let quotient = self.ranging(bounds(Op::Div, self.range(dividend), Interval { lo: divisor, hi: divisor })?)?;
        self.confine(&dividend.clone().plus(-divisor, &quotient)?, Interval::below(divisor));
        Some(quotient)
    }

    fn remainder(&mut self, dividend: &Affine, divisor: i128, ty: Ty) -> Option<Affine> {
        let quotient = self.unwrapped(Op::Div, dividend, &divisor.into(), ty)?;
        let [(quotient, _)] = *quotient.terms() else { return dividend.clone().plus(-divisor, &quotient) };
        let atom = self.atom(bounds(Op::Rem, self.range(dividend), Interval { lo: divisor, hi: divisor })?);
        let zero = dividend.minus(&atom.into())?.plus(-divisor, &quotient.into())?;
        self.confine(&zero, Interval::below(1));
        self.define(Remainder { atom, dividend: dividend.clone(), divisor, quotient });
        Some(atom.into())
    }

    fn extreme(&mut self, op: Op, a: &Affine, b: &Affine) -> Option<Affine> {
        let (lead, sign) = (self.range(&a.minus(b)?), if op == Op::Max { 1 } else { -1 });
        if lead.lo >= 0 || lead.hi <= 0 {
            return Some(if (lead.lo >= 0) == (op == Op::Max) { a } else { b }.clone());
        }
        let pick = |a: i128, b: i128| Some(if op == Op::Max { a.max(b) } else { a.min(b) });
        let result = self.ranging(self.range(a).corners(self.range(b), pick))?;
        for operand in [a, b] {
            self.assume(&result.minus(operand)?.scaled(sign)?);
        }
        Some(result)
    }

    /// Some value in a range, unless that is too wide to be of use.
    fn ranging(&mut self, range: Interval) -> Option<Affine> {
        let useful = Interval { lo: -1 << 80, hi: 1 << 80 }.contains(range);
        useful.then(|| if range.lo == range.hi { range.lo.into() } else { self.atom(range).into() })
    }
}

/// The range of a result without limits, from those of the operands.
fn bounds(op: Op, a: Interval, b: Interval) -> Option<Interval> {
    Some(match op {
        Op::Mul => a.corners(b, i128::checked_mul),
        Op::Div if b.lo > 0 => a.corners(b, i128::checked_div),
        Op::Rem if b.lo >= 0 && b.hi > 0 => Interval { lo: a.lo.clamp(1 - b.hi, 0), hi: a.hi.clamp(0, b.hi - 1) },
        Op::Pow if a.lo >= 0 && b.lo >= 0 => a.corners(b, |base, exponent| base.checked_pow(exponent.try_into().ok()?)),
        Op::Abs => Interval { lo: 0, hi: a.hi.max(-a.lo) },
        Op::And => Interval { lo: 0, hi: [a, b].into_iter().filter(|it| it.lo >= 0).map(|it| it.hi).min()? },
        Op::Or | Op::Xor if a.lo >= 0 && b.lo >= 0 => {
            Interval { lo: 0, hi: i128::MAX >> ((a.hi | b.hi).leading_zeros() - 1) }
        }
        _ => return None,
    })
}
