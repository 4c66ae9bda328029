//! Calls: routines and closures are inlined, and the standard library's functions become operations.

use crate::Callee;
use crate::control::Destination;
use crate::emit::{Linker, Linking, Scope, Stop};
use crate::grid::{Lockstep, ZIP};
use crate::iterate::Iter;
use crate::methods::{MethodKind, method_kind};
use crate::symbolic::Sym;
use crate::term::LARGEST_LOCAL_ARRAY;
use acc_analysis::Obstacle;
use acc_ir::syntax::{Pattern, Slot, Term};
use acc_ir::{Expr, Op, Pos, Site, Ty, Value};

/// Deeper than any routine that is not recursive.
const DEEPEST_CALL: usize = 24;

impl Linker<'_> {
    pub fn call(&mut self, at: Pos, callee: Sym, arguments: Vec<Sym>) -> Linking<Sym> {
        match callee.peeled() {
            Sym::Closure(closure) => {
                self.inline(at, closure.scope.clone(), &closure.parameters, &closure.body, arguments)
            }
            Sym::Function(site, Callee::Routine(describe)) => match describe() {
                Ok((function, facts)) => {
                    if self.catalogue.learn(&facts) {
                        return Err(Stop::Learned);
                    }
                    self.inlines_region |= function.is_region;
                    let scope = Scope::new(&function, &facts, Some(self.located(at)));
                    self.inline(at, scope, &function.parameters, &function.body, arguments)
                }
                Err(reason) => self.refuse(at, format!("the routine `{}`", site.text), &format!("at its {reason}")),
            },
            Sym::Function(site, Callee::Named(path)) => self.standard_function(&site, path, arguments),
            Sym::Function(_, Callee::Method(name)) => self.numeric(at, name, arguments),
            Sym::Function(site, Callee::Unlinked) => Ok(self.unlinked(&site, arguments)),
            _ => self.refuse(
                at,
                "a call of a closure from outside the loop",
                "make it a function, with `#[acc::routine]`",
            ),
        }
    }

    fn inline(
        &mut self,
        at: Pos,
        scope: Scope,
        parameters: &[Pattern],
        body: &Term,
        arguments: Vec<Sym>,
    ) -> Linking<Sym> {
        if self.call_depth == DEEPEST_CALL {
            return self.refuse(at, "a recursive routine", "write it as a loop");
        }
        let caller = std::mem::replace(&mut self.scope, scope);
        self.call_depth += 1;
        for (parameter, argument) in parameters.iter().zip(arguments) {
            self.bind(at, parameter, argument)?;
        }
        let result = self.leavable(Destination::Caller, |linker| linker.value(body));
        self.call_depth -= 1;
        self.scope = caller;
        result
    }

    fn standard_function(&mut self, site: &Site, path: &str, arguments: Vec<Sym>) -> Linking<Sym> {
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
            (Some(Standard::Swap), [Sym::Reference(a), Sym::Reference(b)]) => {
                let [a, b] = [a, b].map(|place| (**place).clone());
                self.assign(at, &Sym::Aggregate(vec![a.clone(), b.clone()]), Sym::Aggregate(vec![b, a]))
            }
            _ => self.unknown_call(at, &site.text),
        }
    }

    pub fn unknown_call<T>(&self, at: Pos, name: &str) -> Linking<T> {
        Err(Stop::Obstacle(Obstacle::UnknownCall { name: name.into(), at: self.located(at) }))
    }

    /// A method that the receiver's type may have as a routine.
    pub fn user_method(&mut self, site: &Site, routine: Slot, method: &Term) -> Linking<Sym> {
        let Term::Method { at, name, arguments, resolution, .. } = method else {
            unreachable!("the macro wraps a method call")
        };
        let routine = self.routine_in(routine, site);
        if routine.is_none() && method_kind(name).is_some() && name != "len" {
            match self.value(method) {
                // A user's method may have the name of a built-in and other arguments, as `grid.get(i, j)` has.
                Err(Stop::Obstacle(Obstacle::UnknownCall { name: unknown, .. }))
                    if self.options.is_guessing && unknown == *name => {}
                built_in => return built_in,
            }
        }
        let changes_receiver = matches!(&routine, Some(Sym::Function(_, Callee::Routine(describe)))
            if describe().is_ok_and(|(function, _)| function.changes_receiver));
        let outer = std::mem::replace(&mut self.changes_receiver, changes_receiver);
        let receiver = self.collection(&arguments[0])?.reference();
        self.changes_receiver = outer;
        if let [_, Term::Slicing(_, axes)] = &arguments[..] {
            return self.sliced(site, receiver, axes);
        }
        let rest = self.in_order(&arguments[1..], Self::value)?;
        match (routine, receiver.clone().peeled(), &**name) {
            (Some(routine), ..) => self.call_method(*at, routine, [vec![receiver], rest].concat()),
            (_, Sym::Grid(grid), _) => self.grid_method(*at, name, &grid, &rest),
            (_, Sym::Iter(ref iter), "and")
                if let (Iter::Cells(zip), [operand]) = (&**iter, &rest[..])
                    && zip.is_zip =>
            {
                self.joined(*at, (**zip).clone(), operand.clone()).map(Sym::from)
            }
            // Left unlinked at build time, it would pass the blame to the method after it.
            (_, Sym::Iter(_), _) => self.refuse(*at, format!("`{name}` on an iterator"), "write a `for` loop"),
            (_, Sym::Scalar(owner), _) if self.options.is_guessing && is_traversal(name, &rest) => {
                let cells = self.producer(*at, owner.into())?;
                match rest.is_empty() {
                    true => Ok(Lockstep::over(cells, true).into()),
                    false => self.in_place(*at, name, cells, &rest),
                }
            }
            (_, Sym::Scalar(row), "len") if self.options.is_guessing => match self.guess_row(&row) {
                Some(row) => self.length(*at, &row).map(Sym::from),
                None => Ok(self.unlinked(site, vec![receiver])),
            },
            (_, whole @ (Sym::Slice(_) | Sym::Aggregate(_)), "len")
                if rest.is_empty() && self.is_built_in(*resolution) =>
            {
                self.length(*at, &whole).map(Sym::from)
            }
            _ if self.options.is_guessing => Ok(self.unlinked(site, [vec![receiver], rest].concat())),
            (_, receiver, _) => self.unknown_method(*at, name, &receiver),
        }
    }

    /// A routine is no fix for a method of someone else's type.
    pub fn unknown_method<T>(&self, at: Pos, name: &str, receiver: &Sym) -> Linking<T> {
        let (owner, fix) = match receiver {
            _ if self.options.is_guessing => return self.unknown_call(at, name),
            Sym::Iter(_) | Sym::Range(_) | Sym::Lanes(_) => ("an iterator", "write a `for` loop"),
            Sym::Slice(_) | Sym::Aggregate(_) => ("a slice, an array or a tuple", "work on its elements by index"),
            Sym::Grid(_) => ("an `ndarray`", "use `iter`, `Zip` or indices"),
            Sym::Optional { .. } => ("an `Option`", "use `match`"),
            _ => return self.unknown_call(at, name),
        };
        self.refuse(at, format!("`{name}` on {owner}"), fix)
    }
}

/// At build time, whether a call looks like one of `ndarray`'s that go through all of an array.
fn is_traversal(name: &str, arguments: &[Sym]) -> bool {
    match (name, arguments) {
        ("indexed_iter" | "indexed_iter_mut", []) | ("assign", [Sym::Reference(_)]) => true,
        ("map_inplace" | "mapv_inplace", [_]) | ("zip_mut_with", [_, _]) => true,
        _ => false,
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
