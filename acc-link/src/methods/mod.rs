//! The methods that kernels have.

mod float;
mod integer;
mod option;
mod slice;

pub use option::OPTION;

use crate::emit::{Linker, Linking, binary, select};
use crate::symbolic::{Slice, Sym};
use crate::{Fact, iterate};
use acc_ir::syntax::{Slot, Term};
use acc_ir::{Check, Expr, Math, Op, Pos};

/// How the macro has to ask rustc about a method call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    /// A method of numbers. A user's trait can take its place on a reference or a type parameter.
    Numeric,
    /// A method that changes a slice. A user's trait can take its place on a `Vec` or an array.
    Mutating,
    /// Its result has whichever type the context wants.
    Converting,
    /// A method of `Option`.
    Optional,
    /// A method of slices, ranges or iterators that needs no question.
    Structural,
}

const SHARED_BY_NUMBERS: &[&str] = &["min", "max", "clamp", "abs", "signum", "rem_euclid", "div_euclid"];

pub fn method_kind(name: &str) -> Option<MethodKind> {
    let among = |lists: &[&[&str]]| lists.iter().any(|list| list.contains(&name));
    if among(&[SHARED_BY_NUMBERS, float::NAMES, integer::NAMES])
        || Math::ALL.iter().any(|math| math.name() == name)
        || option::CHECKED.iter().any(|(known, _)| *known == name)
    {
        Some(MethodKind::Numeric)
    } else if among(&[option::NAMES]) {
        Some(MethodKind::Optional)
    } else if among(&[slice::MUTATING]) {
        Some(MethodKind::Mutating)
    } else if among(&[&["into", "try_into", "sum", "product", "cmp", "partial_cmp", "total_cmp"]]) {
        Some(MethodKind::Converting)
    } else {
        among(&[slice::READING, slice::LENDING, iterate::ADAPTORS, iterate::CONSUMERS, iterate::SEARCHES])
            .then_some(MethodKind::Structural)
    }
}

/// Whether a method of slices gives mutable references to their elements.
pub fn lends_mutably(name: &str) -> bool {
    slice::LENDING.contains(&name)
}

/// Whether it is a method of slices that takes `&self`.
pub fn reads_slice(name: &str) -> bool {
    slice::READING.contains(&name)
}

impl Linker<'_> {
    pub fn is_built_in(&self, resolution: Option<Slot>) -> bool {
        resolution.is_none_or(|slot| matches!(self.scope.facts[slot], Fact::BuiltIn(true)))
    }

    pub fn method_call(
        &mut self,
        at: Pos,
        name: &str,
        arguments: &[Term],
        resolution: Option<Slot>,
        result: Option<Slot>,
    ) -> Linking<Sym> {
        let is_variable = crate::place::is_place(&arguments[0]);
        let is_borrowed = |term| std::ptr::eq(term, &arguments[0]) && slice::is_method(name);
        let mut arguments = self.in_order(arguments, |linker, term| match is_borrowed(std::ptr::from_ref(term)) {
            true => linker.collection(term).map(Sym::reference),
            false => linker.value(term),
        })?;
        if self.options.is_guessing
            && matches!(method_kind(name), Some(MethodKind::Structural | MethodKind::Mutating))
            && let Sym::Scalar(owner) = arguments[0].clone().peeled()
            && let Some(row) = self.guess_row(&owner)
        {
            arguments[0] = row;
        }
        let built_in = self.is_built_in(resolution);
        let result = result.and_then(|slot| if let Fact::Type(ty) = self.scope.facts[slot] { Some(ty) } else { None });
        match &arguments[0] {
            Sym::Iter(_) | Sym::Range(_) if is_variable && iterate::RESUMABLE.contains(&name) => {
                return self.refuse(at, "an iterator that is used up in parts", "use it in one chain");
            }
            // Unlike that of slices, this one takes `self`.
            Sym::Reference(items) if name == "last" && matches!(**items, Sym::Iter(_) | Sym::Range(_)) => {
                arguments[0] = (**items).clone()
            }
            _ => {}
        }
        match (arguments[0].clone().peeled(), result) {
            (Sym::Scalar(_), Some(ty)) if built_in && name.ends_with("cmp") => self.ordered(at, name, arguments, ty),
            (Sym::Optional { .. }, _) if built_in => {
                self.option_method(at, name, arguments[0].clone().peeled(), &arguments[1..])
            }
            (guess @ Sym::Scalar(_), _) if self.options.is_guessing && option::NAMES.contains(&name) => {
                self.option_method(at, name, guess, &arguments[1..])
            }
            (Sym::Scalar(_), _) if !built_in => {
                let what = format!("`{name}`, which here comes from a trait,");
                self.refuse(at, what, "call the number's own method, or a function with `#[acc::routine]`")
            }
            (Sym::Scalar(value), Some(ty))
                if name == "into"
                    && let Some(ty) = ty.scalar() =>
            {
                Ok(value.cast(ty).into())
            }
            (Sym::Scalar(value), Some(ty))
                if name == "try_into"
                    && let Some(ty) = option::converts_to(ty.name) =>
            {
                Ok(self.narrowed(value, ty))
            }
            (Sym::Scalar(_), _) if method_kind(name) == Some(MethodKind::Numeric) => self.numeric(at, name, arguments),
            (Sym::Scalar(_), _) => self.unknown_call(at, name),
            (Sym::Range(range), _) if name == "contains" && arguments.len() == 2 => {
                let value = self.scalar(at, arguments.remove(1))?;
                let value = self.share(value);
                let below = if range.inclusive { Op::Le } else { Op::Lt };
                let tests =
                    [range.lo.map(|lo| binary(&lo, Op::Le, &value)), range.hi.map(|hi| binary(&value, below, &hi))];
                let all = tests.into_iter().flatten().reduce(|a, b| binary(&a, Op::And, &b));
                Ok(all.unwrap_or(crate::emit::boolean(true)).into())
            }
            (whole @ (Sym::Aggregate(_) | Sym::Slice(Slice { fixed_len: Some(_), .. })), _)
                if built_in && name == "map" && arguments.len() == 2 && self.loop_depth > 0 =>
            {
                self.mapped(at, whole, &arguments[1])
            }
            (whole @ (Sym::Slice(_) | Sym::Aggregate(_)), _) if built_in && name != "into_iter" => {
                self.slice_method(at, name, whole, &arguments[1..])
            }
            (Sym::Grid(grid), _) if built_in && name != "into_iter" => {
                self.grid_method(at, name, &grid, &arguments[1..])
            }
            _ if built_in => self.iterator_method(at, name, arguments, result),
            _ => self.unknown_call(at, name),
        }
    }

    pub fn numeric(&mut self, at: Pos, name: &str, arguments: Vec<Sym>) -> Linking<Sym> {
        let operands = arguments.into_iter().map(|argument| self.scalar(at, argument)).collect::<Linking<Vec<_>>>()?;
        if let Some(option) = self.checked(name, &operands) {
            return Ok(option);
        }
        let result = match (name, operands.as_slice()) {
            (_, []) => None,
            ("total_cmp", [a, b]) => return Ok(self.total_order([a, b])),
            ("sin_cos", [angle]) => {
                let angle = self.hold("angle", angle.clone());
                return Ok(Sym::Aggregate(
                    [Math::Sin, Math::Cos].map(|it| angle.clone().unary(Op::Math(it)).into()).into(),
                ));
            }
            ("min", [a, b]) => Some(binary(a, Op::Min, b)),
            ("max", [a, b]) => Some(binary(a, Op::Max, b)),
            ("clamp", [value, lo, hi]) => Some(self.clamp(at, [value, lo, hi].map(Expr::clone))),
            (_, [first, ..]) if first.ty.is_float() => self.float_method(name, &operands),
            // At build time, a float may have been guessed to be an integer.
            _ => self.integer_method(at, name, &operands).or_else(|| self.float_method(name, &operands)),
        };
        result.map_or_else(|| self.unknown_call(at, name), |expr| Ok(expr.into()))
    }

    fn clamp(&mut self, at: Pos, operands: [Expr; 3]) -> Expr {
        let [value, lo, hi] = operands.map(|operand| self.share(operand));
        self.check(Check::Panic, ordered(&lo, &hi), at, "clamp");
        if value.ty.is_float() {
            // Unlike `min` and `max`, `clamp` keeps a NaN.
            select(binary(&value, Op::Lt, &lo), lo, select(binary(&value, Op::Gt, &hi), hi, value))
        } else {
            binary(&binary(&value, Op::Max, &lo), Op::Min, &hi)
        }
    }
}

/// `lo <= hi`, decided now for constant floats, so that the usual `clamp(0.0, 1.0)` leaves no check.
fn ordered(lo: &Expr, hi: &Expr) -> Expr {
    match (lo.as_const(), hi.as_const()) {
        (Some(lo), Some(hi)) => Op::Le.apply(&[lo, hi]).into(),
        _ => binary(lo, Op::Le, hi),
    }
}
