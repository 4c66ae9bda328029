//! Abstract values, and how they meet where paths join.

use super::facts::{Facts, MOST_FACTS};
use super::{Affine, Interval};
use acc_ir::{Ty, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Abstract {
    Exact(Value),
    /// Of up to 64 bits.
    Integer(Affine),
    /// A `bool`, with the forms that are not negative if it is false, and those if it is true.
    Test([Vec<Affine>; 2]),
    /// A `bool` that has this value just if the form is not zero.
    Differs(Affine, bool),
    Unknown,
}

/// A value that has left its path, with the range that it had there if it is an integer.
#[derive(Clone)]
pub struct Bounded {
    pub value: Abstract,
    range: Option<Interval>,
}

impl Abstract {
    pub fn form(&self) -> Option<Affine> {
        match self {
            Abstract::Exact(value) => Interval::of(value.ty()).map(|_| value.as_i128().into()),
            Abstract::Integer(form) => Some(form.clone()),
            _ => None,
        }
    }

    pub fn not(self) -> Abstract {
        match self {
            Abstract::Exact(value) => Abstract::Exact(Value::bool(!value.is_true())),
            Abstract::Test([if_false, if_true]) => Abstract::Test([if_true, if_false]),
            Abstract::Differs(form, side) => Abstract::Differs(form, !side),
            _ => Abstract::Unknown,
        }
    }

    pub fn and(self, other: Abstract) -> Abstract {
        match (self, other) {
            (Abstract::Exact(known), other) | (other, Abstract::Exact(known)) if known.is_true() => other,
            (known @ Abstract::Exact(_), _) | (_, known @ Abstract::Exact(_)) => known,
            (left, right) => {
                let both = left.implied(true).into_iter().chain(right.implied(true));
                Abstract::Test([vec![], both.take(MOST_FACTS).collect()])
            }
        }
    }

    pub fn or(self, other: Abstract) -> Abstract {
        self.not().and(other.not()).not()
    }

    fn implied(&self, side: bool) -> Vec<Affine> {
        match self {
            Abstract::Test(implied) => implied[usize::from(side)].clone(),
            Abstract::Differs(form, differs) if *differs != side => {
                form.scaled(-1).into_iter().chain([form.clone()]).collect()
            }
            _ => vec![],
        }
    }
}

impl Facts {
    /// Any value of the type.
    pub fn unknown(&mut self, ty: Ty) -> Abstract {
        self.within(Interval::of(ty))
    }

    /// Learns the value of a condition, or returns false if it cannot have that value.
    pub fn suppose(&mut self, condition: &Abstract, side: bool) -> bool {
        match condition {
            Abstract::Exact(value) => value.is_true() == side,
            Abstract::Differs(form, differs) if *differs == side => {
                self.exclude_zero(form);
                true
            }
            _ => condition.implied(side).iter().all(|form| self.assume(form)),
        }
    }

    pub fn bound(&self, value: Abstract) -> Bounded {
        Bounded { range: value.form().map(|form| self.range(&form)), value }
    }

    /// The same value without its atoms, for use outside the loop in which they vary.
    pub fn blur(&mut self, bounded: &mut Bounded) {
        if !matches!(bounded.value, Abstract::Exact(_)) {
            bounded.value = self.within(bounded.range);
        }
    }

    /// `then` where the condition holds, and `otherwise` elsewhere.
    pub fn choose(&mut self, condition: &Abstract, then: Bounded, otherwise: Bounded) -> Bounded {
        let range = then.range.zip(otherwise.range).map(|(a, b)| a.hull(b));
        let truth = |arm: &Abstract| match arm {
            Abstract::Exact(value) if value.ty() == Ty::Bool => Some(value.is_true()),
            _ => None,
        };
        let value = match (truth(&then.value), truth(&otherwise.value)) {
            _ if then.value == otherwise.value => then.value,
            (_, Some(false)) => condition.clone().and(then.value),
            (Some(true), _) => condition.clone().or(otherwise.value),
            (Some(false), _) => condition.clone().not().and(otherwise.value),
            (_, Some(true)) => condition.clone().not().or(then.value),
            (None, None) => self.within(range),
        };
        Bounded { value, range }
    }

    fn within(&mut self, range: Option<Interval>) -> Abstract {
        range.map_or(Abstract::Unknown, |range| Abstract::Integer(self.atom(range).into()))
    }
}
