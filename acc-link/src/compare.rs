//! Comparisons of tuples, arrays and options, and those that give an `Ordering`.

use crate::emit::{Linker, Linking, binary, boolean, not, select, with};
use crate::symbolic::Sym;
use crate::{Shape, Tag, Type};
use acc_ir::syntax::Operator;
use acc_ir::{Expr, Op, Pos, Site, Ty};
use std::any::{TypeId, type_name};
use std::cmp::Ordering;

fn tag_of(ordering: Ordering) -> Expr {
    Expr::int(Ty::U8, (ordering as u8).into())
}

impl Linker<'_> {
    /// None if both operands are numbers.
    pub fn compare_parts(&mut self, at: Pos, operator: Operator, operands: &[Sym]) -> Option<Linking<Expr>> {
        let [left, right] = [0, 1].map(|k| operands[k].clone().peeled());
        let is_number = |side: &Sym| matches!(side, Sym::Scalar(_) | Sym::Never);
        (!is_number(&left) || !is_number(&right)).then(|| self.compared(at, operator, left, right))
    }

    pub fn compared(&mut self, at: Pos, operator: Operator, left: Sym, right: Sym) -> Linking<Expr> {
        let site = Site { at, text: operator.symbol().into() };
        match (self.by_value(&site, left.peeled())?, self.by_value(&site, right.peeled())?) {
            (Sym::Scalar(left), Sym::Scalar(right)) => Ok(binary(&left, operator.op(), &right)),
            (left, right) if operator == Operator::Ne => self.compared(at, Operator::Eq, left, right).map(not),
            (Sym::Aggregate(left), Sym::Aggregate(right)) if left.len() == right.len() => {
                // The first pair that differs decides.
                let mut verdict = boolean(matches!(operator, Operator::Eq | Operator::Le | Operator::Ge));
                for (left, right) in left.into_iter().zip(right).rev() {
                    let are_equal = self.compared(at, Operator::Eq, left.clone(), right.clone())?;
                    verdict = match operator {
                        Operator::Eq => binary(&are_equal, Op::And, &verdict),
                        _ => select(are_equal, verdict, self.compared(at, operator, left, right)?),
                    };
                }
                Ok(verdict)
            }
            (left @ Sym::Optional { .. }, right @ Sym::Optional { .. }) if operator == Operator::Eq => {
                let ((has_left, left), (has_right, right)) = (self.opened(at, left)?, self.opened(at, right)?);
                let same = left.zip(right).map_or(Ok(boolean(true)), |(a, b)| self.compared(at, operator, a, b))?;
                Ok(binary(&binary(&has_left, Op::Eq, &has_right), Op::And, &binary(&not(has_left), Op::Or, &same)))
            }
            (left, right) if self.options.is_guessing => {
                let unknown = self.unlinked(&site, vec![left, right]);
                Ok(with(&self.scalar(at, unknown)?, Op::Ne, 0))
            }
            _ => self.refuse(at, format!("this `{}`", site.text), "compare the parts one by one"),
        }
    }

    /// `cmp`, `partial_cmp` or `total_cmp` of two numbers, whose result has the given type.
    pub fn ordered(&mut self, at: Pos, name: &str, operands: Vec<Sym>, result: Type) -> Linking<Sym> {
        let is_total = name != "partial_cmp";
        let wanted = if is_total { TypeId::of::<Ordering>() } else { TypeId::of::<Option<Ordering>>() };
        let (Ok([left, right]), true) =
            (<[Sym; 2]>::try_from(operands), result.id == wanted || self.options.is_guessing)
        else {
            return self.unknown_call(at, name);
        };
        let [left, right] = [self.scalar(at, left)?, self.scalar(at, right)?].map(|side| self.hold("t", side));
        if is_total && left.ty.is_float() != (name == "total_cmp") && !self.options.is_guessing {
            // Only a user's trait has this method.
            return self.unknown_call(at, name);
        } else if name == "total_cmp" {
            return Ok(self.total_order([&left, &right]));
        }
        let [less, at_most, greater] = [Op::Lt, Op::Le, Op::Gt].map(|op| binary(&left, op, &right));
        let exists = binary(&at_most, Op::Or, &greater);
        let ordering = self.ordering(less, greater);
        Ok(if is_total { ordering } else { Sym::optional(exists, ordering) })
    }

    /// Floats are in the order of their bits, once those of the negative ones are flipped.
    pub fn total_order(&mut self, operands: [&Expr; 2]) -> Sym {
        let [left, right] = operands.map(|x| {
            let bits = self.share(x.clone().unary(Op::Bitcast(x.ty.unsigned())));
            let sign = Expr::int(bits.ty, 1 << (bits.ty.bits().min(64) - 1));
            self.share(select(binary(&bits, Op::Ge, &sign), not(bits.clone()), binary(&bits, Op::Or, &sign)))
        });
        self.ordering(binary(&left, Op::Lt, &right), binary(&left, Op::Gt, &right))
    }

    fn ordering(&mut self, is_less: Expr, is_greater: Expr) -> Sym {
        let all = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(tag_of);
        let value = select(is_less, all[0].clone(), select(is_greater, all[2].clone(), all[1].clone()));
        if self.options.is_guessing {
            return value.cast(Ty::I64).into();
        }
        let ids = || [TypeId::of::<Ordering>(), TypeId::of::<&Ordering>(), TypeId::of::<&&Ordering>()];
        // SAFETY: whoever calls this through `Tag::is_negative` passes the address of an `Ordering`.
        let tag = Tag { ty: Ty::U8, ids, is_negative: |value| unsafe { *value.cast::<Ordering>() }.is_lt() };
        self.enums.named.extend(all.iter().filter_map(Expr::as_const).map(|variant| (tag, variant)));
        let (id, name) = (ids()[0], type_name::<Ordering>());
        Sym::variant(Type { id, name, size: 1, shape: Shape::Other, needs_drop: false, tag: Some(tag) }, tag, value)
    }

    pub fn is_greater(&mut self, at: Pos, ordering: Sym) -> Linking<Expr> {
        match ordering.tagged() {
            Some((_, tag)) => Ok(binary(&tag, Op::Eq, &tag_of(Ordering::Greater))),
            None => Ok(with(&self.scalar(at, ordering)?, Op::Eq, 1)),
        }
    }
}
