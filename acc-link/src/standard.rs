//! The functions of the standard library that kernels have, which become operations.

use crate::emit::{Linker, Linking};
use crate::grid::ZIP;
use crate::methods::{MethodKind, method_kind};
use crate::symbolic::Sym;
use crate::term::LARGEST_LOCAL_ARRAY;
use acc_ir::{Expr, Op, Site, Ty, Value};

impl Linker<'_> {
    pub fn standard_function(&mut self, site: &Site, path: &str, arguments: Vec<Sym>) -> Linking<Sym> {
        let at = site.at;
        match (Standard::recognise(path), arguments.as_slice()) {
            (Some(Standard::Zip { is_indexed }), _) => self.zipped(at, is_indexed, arguments),
            (Some(Standard::Method(name)), _) => self.numeric(at, name, arguments),
            (Some(Standard::Convert(op)), [value]) => Ok(self.scalar(at, value.clone())?.unary(op).into()),
            (Some(Standard::Narrow(ty)), [value]) => Ok(self.narrowed(self.scalar(at, value.clone())?, ty)),
            (Some(Standard::Number(ty, n)), []) => Ok(Expr::int(ty, n).into()),
            (Some(Standard::FromFn(len @ ..=LARGEST_LOCAL_ARRAY)), [function]) => {
                let element = |linker: &mut Self, &k: &usize| {
                    linker.call(at, function.clone(), vec![Expr::from(Value::usize(k)).into()])
                };
                self.in_order(&Vec::from_iter(0..len), element).map(Sym::Aggregate)
            }
            (Some(Standard::Replace), [Sym::Reference(place), value]) => {
                let old = self.by_value(site, (**place).clone())?.map(&mut |expr| self.hold("old", expr));
                self.assign(at, place, value.clone()).map(|_| old)
            }
            (Some(Standard::Swap), [Sym::Reference(a), Sym::Reference(b)]) => {
                let [a, b] = [a, b].map(|place| (**place).clone());
                self.assign(at, &Sym::Aggregate(vec![a.clone(), b.clone()]), Sym::Aggregate(vec![b, a]))
            }
            _ => self.unknown_call(at, &site.text),
        }
    }
}

/// A function of the standard library or of `ndarray` that kernels have.
#[derive(Debug, PartialEq)]
enum Standard<'a> {
    Method(&'a str),
    Convert(Op),
    /// `try_from`
    Narrow(Ty),
    /// `default`, and `zero` and `one` of `num_traits`.
    Number(Ty, i128),
    /// `array::from_fn`, with the length.
    FromFn(usize),
    Replace,
    Swap,
    Zip {
        is_indexed: bool,
    },
}

impl Standard<'_> {
    /// Reads the name that rustc gives the type of a function, so an import under another name still works, and a
    /// user's function of the same name does not.
    fn recognise(path: &str) -> Option<Standard<'_>> {
        if let Some(rest) = path.strip_prefix(ZIP) {
            let is_indexed = rest.contains(">::indexed<");
            return (is_indexed || rest.contains(">::from<")).then_some(Standard::Zip { is_indexed });
        }
        let inside = path.strip_prefix("core::").or(path.strip_prefix("std::"));
        if let Some((module, item)) = inside.and_then(|rest| rest.split_once("::"))
            && let Some((name, _)) = item.split_once('<')
        {
            match (module, name) {
                // Of two `&mut`, the result is a place, not a number.
                ("cmp", "min" | "max") if !item.contains("&mut") => return Some(Standard::Method(name)),
                ("mem", "replace") => return Some(Standard::Replace),
                ("mem", "swap") => return Some(Standard::Swap),
                ("array", "from_fn") => return second_argument(item)?.parse().ok().map(Standard::FromFn),
                _ => {}
            }
        }
        let (owner, name) = path.rsplit_once(">::")?;
        if let Some((ty, "Zero" | "One")) =
            owner.strip_prefix('<').and_then(|it| it.split_once(" as num_traits::identities::"))
        {
            let number = ["zero", "one"].iter().position(|it| *it == name)?;
            return Some(Standard::Number(Ty::from_name(ty)?, number as i128));
        }
        let (ty, is_trait) = match (owner.strip_prefix('<'), owner.rsplit_once("<impl ")) {
            (Some(qualified), _) => (qualified.split_once(" as core::")?.0, true),
            (_, Some((_, header))) if inside.is_some() => {
                header.rsplit_once(" for ").map_or((header, false), |(_, ty)| (ty, true))
            }
            _ => return None,
        };
        let ty = Ty::from_name(ty)?;
        match name {
            "from" if is_trait => Some(Standard::Convert(Op::Cast(ty))),
            "try_from" if is_trait && ty.is_integer() => Some(Standard::Narrow(ty)),
            "default" if is_trait => Some(Standard::Number(ty, 0)),
            "from_bits" => Some(Standard::Convert(Op::Bitcast(ty))),
            _ if name == "total_cmp" || method_kind(name) == Some(MethodKind::Numeric) => Some(Standard::Method(name)),
            _ => None,
        }
    }
}

/// From `name<first, second, ..>`.
fn second_argument(item: &str) -> Option<&str> {
    let mut depth = 0;
    let mut arguments = item.split(|c| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 1
    });
    arguments.nth(1).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::any::type_name_of_val as name;

    #[test]
    fn the_standard_library_is_recognised_by_the_names_this_compiler_gives_it() {
        assert_eq!(Standard::recognise(name(&f64::max)), Some(Standard::Method("max")));
        assert_eq!(Standard::recognise(name(&f32::sqrt)), Some(Standard::Method("sqrt")));
        assert_eq!(Standard::recognise(name(&i32::max)), Some(Standard::Method("max")));
        assert_eq!(Standard::recognise(name(&u8::wrapping_add)), Some(Standard::Method("wrapping_add")));
        assert_eq!(Standard::recognise(name(&std::cmp::min::<u8>)), Some(Standard::Method("min")));
        assert_eq!(Standard::recognise(name(&std::mem::swap::<f64>)), Some(Standard::Swap));
        assert_eq!(Standard::recognise(name(&<f64 as From<u8>>::from)), Some(Standard::Convert(Op::Cast(Ty::F64))));
        assert_eq!(Standard::recognise(name(&f32::from_bits)), Some(Standard::Convert(Op::Bitcast(Ty::F32))));
    }

    #[test]
    fn a_users_function_of_the_same_name_is_not() {
        trait Mine {
            fn abs(self) -> Self;
        }
        impl Mine for f64 {
            fn abs(self) -> f64 {
                self
            }
        }
        fn max<T>(a: T, _: T) -> T {
            a
        }
        assert_eq!(Standard::recognise(name(&<f64 as Mine>::abs)), None);
        assert_eq!(Standard::recognise(name(&max::<i32>)), None);
    }
}
