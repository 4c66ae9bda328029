//! Field-less enums. A value is its tag: a kernel copies and compares tags, and never makes one up.

use crate::emit::{Linker, Linking, binary, select};
use crate::symbolic::{Record, Sym};
use crate::{AreEqual, Constant, Fact, InputSource, Tag, Type};
use acc_ir::syntax::{Slot, Term};
use acc_ir::{Expr, Op, Pos, Ty, Value};
use std::rc::Rc;

/// What the run time has to know of a nest's enums.
#[derive(Clone, Debug, Default)]
pub struct Enums {
    /// The variants that the nest and its routines name.
    pub named: Vec<(Tag, Value)>,
    pub comparisons: Vec<Comparison>,
}

/// An `==` or a `!=` that has become a comparison of tags. Nothing shows whether it is derived, so the run time tries it.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub tag: Tag,
    /// How many references lead to each operand.
    pub depths: [usize; 2],
    pub are_equal: AreEqual,
}

impl Sym {
    pub fn variant(ty: Type, tag: Tag, value: Expr) -> Sym {
        Sym::Record(Rc::new(Record { ty, is_complete: true, tag: Some(tag) }), vec![value.into()])
    }

    /// The enum that this is or refers to, with its tag.
    pub fn tagged(&self) -> Option<(Tag, Expr)> {
        match self.clone().peeled() {
            Sym::Record(record, parts) => match &*parts {
                [Sym::Scalar(value)] => Some((record.tag?, value.clone())),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Linker<'_> {
    pub fn named_variant(&mut self, tag: Tag, value: Value) -> Expr {
        self.enums.named.push((tag, value));
        value.into()
    }

    /// Whether a value is the variant that a pattern names. None unless it names one.
    pub fn is_variant(&mut self, value: &Sym, name: &Term) -> Option<Expr> {
        let Term::Constant(_, slot) = name else { return None };
        let Fact::Constant(Constant::Variant(tag, variant)) = self.scope.facts[*slot] else { return None };
        Some(binary(&value.tagged()?.1, Op::Eq, &self.named_variant(tag, variant)))
    }

    pub fn equality(&mut self, function: Slot, comparison: &Term) -> Linking<Sym> {
        let Term::Binary(at, operator, left, right) = comparison else { unreachable!("the macro wraps a comparison") };
        let operands = self.in_order(&[left, right], |linker, term| linker.value(term))?;
        if let (Some((tag, left)), Some((_, right))) = (operands[0].tagged(), operands[1].tagged())
            && let Fact::Equality(ids, are_equal) = self.scope.facts[function]
            && let [Some(a), Some(b)] = ids.map(|id| (tag.ids)().iter().position(|it| *it == id))
        {
            self.enums.comparisons.push(Comparison { tag, depths: [a, b], are_equal });
            return Ok(binary(&left, operator.op(), &right).into());
        }
        self.apply(*at, *operator, &operands)
    }

    /// `value as to`. A tag is the low bits of a discriminant, whose sign its type does not show.
    pub fn converted(&mut self, at: Pos, value: Sym, to: Ty) -> Linking<Expr> {
        let Some((tag, value)) = value.tagged() else { return Ok(self.scalar(at, value)?.cast(to)) };
        let is_positive = value.as_const().is_some_and(|known| known.bits() >> (tag.ty.bits() - 1) == 0);
        if is_positive || to.bits() <= tag.ty.bits() {
            return Ok(value.cast(to));
        }
        let signed = [Ty::I8, Ty::I16, Ty::I32].into_iter().find(|ty| ty.bits() == tag.ty.bits()).unwrap_or(Ty::I64);
        let (is_signed, value) = (self.input("is_signed", Ty::Bool, InputSource::IsSigned(tag)), self.share(value));
        Ok(select(is_signed, value.clone().cast(signed).cast(to), value.cast(to)))
    }
}
