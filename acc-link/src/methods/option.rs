//! `Option`: its two constructors, and its methods. The `Result` of a conversion passes for one, since its error is empty.

use crate::Fact;
use crate::arithmetic::overflows;
use crate::control::Destination;
use crate::emit::{Linker, Linking, binary, boolean, not, select, with};
use crate::symbolic::Sym;
use acc_ir::syntax::{Slot, Term};
use acc_ir::{Check, Expr, ExprKind, Op, Pos, Ty, Value};

pub const NAMES: &[&str] = &[
    "is_some",
    "is_none",
    "is_some_and",
    "is_none_or",
    "unwrap",
    "expect",
    "unwrap_or",
    "unwrap_or_else",
    "unwrap_or_default",
    "map_or",
    "and_then",
    "or",
    "ok",
    "is_ok",
    "is_err",
];

/// How rustc's names for the type and for its constructor `Some` begin.
pub const OPTION: &str = "core::option::Option<";

/// The integer in the result of `try_into`, from the name of that type. A guess has none, and may be any.
pub fn converts_to(result: &str) -> Option<Ty> {
    let Some(inside) = result.strip_prefix("core::result::Result<") else { return (result == "_").then_some(Ty::I64) };
    let (value, error) = inside.split_once(", ")?;
    Ty::from_name(value).filter(|ty| ty.is_integer() && error.starts_with("core::"))
}

impl Linker<'_> {
    /// `Some(value)` or `None`. The slot holds the type of `Some` or `None` itself.
    pub fn construct_option(&mut self, at: Pos, slot: Slot, value: Option<&Term>) -> Linking<Sym> {
        let (name, blank) = match self.scope.facts[slot] {
            Fact::Type(found) => (found.name, self.blank(found)),
            _ => ("", None),
        };
        let Some(payload) = name.strip_prefix(OPTION) else {
            return self.refuse(at, "a `Some` or `None` of another type", "use the standard `Option`");
        };
        Ok(match (value.map(|value| self.value(value)).transpose()?, Ty::from_name(payload.trim_end_matches('>'))) {
            (Some(Sym::Never), _) => Sym::Never,
            (Some(value), _) => Sym::optional(boolean(true), value),
            // A variable that starts as `None` needs room for what it is given later.
            (None, Some(ty)) => Sym::optional(boolean(false), Expr::from(Value::zero(ty)).into()),
            (None, None) => blank.unwrap_or(Sym::none()),
        })
    }

    /// `option?`, in a routine or a closure.
    pub fn attempt(&mut self, at: Pos, option: &Term) -> Linking<Sym> {
        let option = self.value(option)?.map(&mut |expr| self.hold("t", expr));
        let (present, value) = self.opened(at, option)?;
        let left = self.when(at, not(present), &|linker| linker.jump(at, Destination::Caller, Sym::none()))?;
        Ok(value.filter(|_| !matches!(left, Sym::Never)).unwrap_or(Sym::Never))
    }

    /// `then` and `then_some`, of a `bool`.
    pub fn conditional(&mut self, at: Pos, name: &str, condition: Expr, argument: Sym) -> Linking<Sym> {
        let argument = argument.map(&mut |expr| self.hold("t", expr));
        let some = |linker: &mut Self| {
            let value = if name == "then" { linker.call(at, argument.clone(), Vec::new())? } else { argument.clone() };
            Ok(if matches!(value, Sym::Never) { value } else { Sym::optional(boolean(true), value) })
        };
        self.branch(at, condition, &some, &|_| Ok(Sym::none()))
    }

    /// Whether an option holds a value, and the value if it ever can.
    pub fn opened(&mut self, at: Pos, option: Sym) -> Linking<(Expr, Option<Sym>)> {
        match option {
            Sym::Optional { value: None, .. } => Ok((boolean(false), None)),
            Sym::Optional { present, value } => Ok((present, value.map(|value| *value))),
            Sym::Reference(target) => {
                self.opened(at, target.peeled()).map(|(present, value)| (present, value.map(Sym::reference)))
            }
            Sym::Scalar(guess) if self.options.is_guessing => {
                let mut unknown =
                    |ty| Expr { ty, kind: ExprKind::Unlinked(self.site(at, "Some"), vec![guess.clone()]) };
                Ok((unknown(Ty::Bool), Some(unknown(guess.ty).into())))
            }
            _ => self.refuse(at, "an `Option` of this kind", "take it apart before the loop"),
        }
    }

    pub fn option_method(&mut self, at: Pos, name: &str, option: Sym, arguments: &[Sym]) -> Linking<Sym> {
        let option = option.map(&mut |expr| self.hold("t", expr));
        let (present, value) = self.opened(at, option.clone())?;
        // With no value, `present` is a constant, and no branch uses this.
        let value = value.unwrap_or(Sym::Never);
        let apply = |linker: &mut Self, function: &Sym| linker.call(at, function.clone(), vec![value.clone()]);
        match (name, arguments) {
            ("ok", []) => Ok(option),
            ("is_some" | "is_ok", []) => Ok(present.into()),
            ("is_none" | "is_err", []) => Ok(not(present).into()),
            ("unwrap" | "expect", _) => {
                self.check(Check::Panic, present, at, name);
                Ok(value)
            }
            ("cloned", []) if !matches!(value, Sym::Never) => Ok(Sym::optional(present, self.cloned(at, value)?)),
            ("copied" | "cloned", []) => Ok(match value {
                Sym::Reference(target) => Sym::optional(present, *target),
                _ => option,
            }),
            ("unwrap_or", [Sym::Reference(default)]) if matches!(**default, Sym::Scalar(_)) => {
                let chosen = self.branch(at, present, &|_| Ok(value.clone().peeled()), &|_| Ok((**default).clone()));
                chosen.map(Sym::read_only)
            }
            ("unwrap_or", [default]) => self.branch(at, present, &|_| Ok(value.clone()), &|_| Ok(default.clone())),
            ("unwrap_or_else", [default]) => self.branch(at, present, &|_| Ok(value.clone()), &|linker| {
                linker.call(at, default.clone(), vec![Sym::UNIT])
            }),
            ("unwrap_or_default", []) if let Sym::Scalar(value) = &value => {
                Ok(select(present, value.clone(), Value::zero(value.ty).into()).into())
            }
            ("filter", [test]) => {
                let passes = |linker: &mut Self| linker.call(at, test.clone(), vec![value.clone().reference()]);
                let stays = self.branch(at, present, &passes, &|_| Ok(boolean(false).into()))?;
                Ok(if matches!(value, Sym::Never) { option } else { Sym::optional(self.scalar(at, stays)?, value) })
            }
            ("or", [other]) => self.branch(at, present, &|_| Ok(option.clone()), &|_| Ok(other.clone())),
            ("map_or", [default, function]) => {
                let default = default.clone().map(&mut |expr| self.hold("t", expr));
                self.branch(at, present, &|linker| apply(linker, function), &|_| Ok(default.clone()))
            }
            ("is_some_and" | "is_none_or", [test]) => {
                self.branch(at, present, &|linker| apply(linker, test), &|_| Ok(boolean(name == "is_none_or").into()))
            }
            ("and_then", [function]) => {
                self.branch(at, present, &|linker| apply(linker, function), &|_| Ok(Sym::none()))
            }
            ("map", [function]) => {
                let mapped =
                    |linker: &mut Self| apply(linker, function).map(|value| Sym::optional(boolean(true), value));
                self.branch(at, present, &mapped, &|_| Ok(Sym::none()))
            }
            _ => self.unknown_call(at, name),
        }
    }

    /// `try_from`, between integers.
    pub fn narrowed(&mut self, value: Expr, to: Ty) -> Sym {
        let (value, magnitude) = (self.hold("t", value), |ty: Ty| ty.bits() - u32::from(ty.is_signed()));
        let (from, mut fits) = (value.ty, boolean(true));
        if magnitude(to) < magnitude(from) {
            fits = binary(&value, Op::Le, &Expr::from(to.highest()).cast(from));
        }
        if from.is_signed() && (!to.is_signed() || to.bits() < from.bits()) {
            fits = binary(&fits, Op::And, &binary(&value, Op::Ge, &Expr::from(to.lowest()).cast(from)));
        }
        Sym::optional(fits, value.cast(to).into())
    }

    /// `checked_add` and its kin.
    pub fn checked(&mut self, name: &str, operands: &[Expr]) -> Option<Sym> {
        let (_, op) = CHECKED.iter().find(|(known, _)| *known == name)?;
        let [x, y] = <&[Expr; 2]>::try_from(operands).ok()?.clone().map(|operand| self.hold("t", operand));
        if name == "checked_add_signed" {
            let sum = self.hold("t", binary(&x, Op::Add, &y.clone().cast(x.ty)));
            // It has wrapped if it moved the wrong way.
            return Some(Sym::optional(binary(&binary(&sum, Op::Lt, &x), Op::Eq, &with(&y, Op::Lt, 0)), sum.into()));
        }
        let fails = match op {
            Op::Div | Op::Rem if x.ty.is_signed() => {
                let wraps = binary(&binary(&x, Op::Eq, &x.ty.lowest().into()), Op::And, &with(&y, Op::Eq, -1));
                binary(&with(&y, Op::Eq, 0), Op::Or, &wraps)
            }
            Op::Div | Op::Rem => with(&y, Op::Eq, 0),
            // This form lets the analysis bound `i.checked_sub(1)`.
            Op::Sub if !x.ty.is_signed() => binary(&x, Op::Lt, &y),
            _ => binary(&x, overflows(*op), &y),
        };
        Some(Sym::optional(not(fails), binary(&x, *op, &y).into()))
    }
}

pub const CHECKED: &[(&str, Op)] = &[
    ("checked_add", Op::Add),
    ("checked_add_signed", Op::Add),
    ("checked_sub", Op::Sub),
    ("checked_mul", Op::Mul),
    ("checked_div", Op::Div),
    ("checked_rem", Op::Rem),
    ("checked_pow", Op::Pow),
];
