//! The methods that pick one item of an iterator.

use super::Iter;
use crate::control::Destination;
use crate::emit::{Linker, Linking, boolean, not, with};
use crate::symbolic::Sym;
use acc_ir::syntax::Operator;
use acc_ir::{Expr, Op, Pos, Site, Ty, Value};
use std::cell::RefCell;

/// Inside a nest, each is a loop that runs in order.
pub const SEARCHES: &[&str] =
    &["find", "find_map", "position", "reduce", "min_by", "max_by", "min_by_key", "max_by_key"];

/// The methods that take `&mut self`, and leave the rest of the iterator.
pub const RESUMABLE: &[&str] = &["any", "all", "find", "find_map", "position"];

/// From the best so far and the next item, whether the item takes its place.
type Rule<'a, 'l> = &'a dyn Fn(&mut Linker<'l>, Sym, Sym) -> Linking<Expr>;

/// Gets the item that is kept, the next one, and a function that keeps another.
type Update<'a, 'l> = &'a dyn Fn(&mut Linker<'l>, [Sym; 2], super::Body<'_, 'l, Sym>) -> Linking<Sym>;

impl<'l> Linker<'l> {
    pub(super) fn pick(&mut self, at: Pos, name: &str, iter: &Iter, arguments: &[Sym]) -> Linking<Sym> {
        let (inner, is_max) = (Box::new(iter.clone()), name.starts_with("max"));
        // Of equal items, `min` gives the first and `max` the last.
        let wins = |best_is_greater: Expr| if is_max { not(best_is_greater) } else { best_is_greater };
        match (name, arguments) {
            ("last", []) => self.best(at, iter, &|_, _, _| Ok(boolean(true))),
            ("find", [test]) => self.first(at, &Iter::Filter(inner, test.clone())),
            ("find_map", [function]) => self.first(at, &Iter::Flatten(Box::new(Iter::Map(inner, function.clone())))),
            ("position", [test]) => self.position(at, iter, test),
            ("reduce", [function]) => self.kept(at, iter, &|linker, [best, item], keep| {
                linker.call(at, function.clone(), vec![best, item]).and_then(|next| keep(linker, next))
            }),
            ("min_by" | "max_by", [compare]) => self.best(at, iter, &|linker, best, item| {
                let ordering = linker.call(at, compare.clone(), vec![best.reference(), item.reference()])?;
                linker.is_greater(at, ordering).map(wins)
            }),
            ("min_by_key" | "max_by_key", [key]) => {
                let part =
                    |pair: Sym, k: usize| if let Sym::Aggregate(mut parts) = pair { parts.remove(k) } else { pair };
                let rule: Rule<'_, 'l> =
                    &|linker, best, item| linker.compared(at, Operator::Gt, part(best, 0), part(item, 0)).map(wins);
                Ok(match self.best(at, &Iter::Keyed(inner, key.clone()), rule)? {
                    Sym::Optional { present, value: Some(pair) } => Sym::optional(present, part(*pair, 1)),
                    none => none,
                })
            }
            _ => self.unknown_call(at, name),
        }
    }

    /// An item, for its shape alone. Only linking one shows that, and what that emits is dropped.
    pub fn sample(&mut self, at: Pos, iter: &Iter) -> Linking<Option<Sym>> {
        let sample = RefCell::new(None);
        self.nested(|linker| {
            linker.each(at, iter, &|_, item| {
                sample.replace(Some(item));
                Ok(Sym::UNIT)
            })
        })?;
        Ok(sample.take())
    }

    /// Variables for a copy of an item and of all that it refers to; and the item as they stand for it.
    fn room_for(&mut self, at: Pos, iter: &Iter) -> Linking<Option<(Sym, Sym)>> {
        self.sample(at, iter)?.map(|item| self.room_like(at, item)).transpose()
    }

    pub(super) fn room_like(&mut self, at: Pos, item: Sym) -> Linking<(Sym, Sym)> {
        let (_, item) = self.nested(|linker| linker.copied_through(at, item, true))?;
        let item = item.map_through(&mut |expr| self.variable("best", Value::zero(expr.ty).into()));
        Ok((self.copied_through(at, item.clone(), false)?, item.frozen()))
    }

    /// A value with its arrays taken apart, behind references too.
    pub(super) fn copied_through(&mut self, at: Pos, value: Sym, keeps_references: bool) -> Linking<Sym> {
        let each = |linker: &mut Self, parts: Vec<Sym>| -> Linking<Vec<Sym>> {
            parts.into_iter().map(|part| linker.copied_through(at, part, keeps_references)).collect()
        };
        Ok(match self.by_value(&Site { at, text: "an item".into() }, value)? {
            Sym::Reference(target) if keeps_references => self.copied_through(at, *target, true)?.reference(),
            Sym::Reference(target) => self.copied_through(at, *target, false)?,
            Sym::Aggregate(parts) => Sym::Aggregate(each(self, parts)?),
            Sym::Record(record, parts) => Sym::Record(record, each(self, parts)?),
            Sym::Slice(_) | Sym::Grid(_) => {
                return self.refuse(at, "a search among rows", "search for the row's index");
            }
            other => other,
        })
    }

    pub(super) fn keep(&mut self, at: Pos, room: &Sym, item: Sym) -> Linking<Sym> {
        let copy = self.copied_through(at, item, false)?;
        self.assign(at, room, copy)
    }

    /// Keeps the first item, and updates it with each later one.
    fn kept(&mut self, at: Pos, iter: &Iter, update: Update<'_, 'l>) -> Linking<Sym> {
        let Some((room, best)) = self.room_for(at, iter)? else { return Ok(Sym::none()) };
        let found = self.variable("found", boolean(false));
        let keep = |linker: &mut Self, item| linker.keep(at, &room, item);
        self.each(at, iter, &|linker, item| {
            let item = item.map(&mut |expr| linker.hold("item", expr));
            let later = |linker: &mut Self| update(linker, [best.clone(), item.clone()], &keep);
            linker.branch(at, found.clone(), &later, &|linker| keep(linker, item.clone()))?;
            linker.assign(at, &found.clone().into(), boolean(true).into())
        })?;
        Ok(Sym::optional(found, best))
    }

    fn best(&mut self, at: Pos, iter: &Iter, rule: Rule<'_, 'l>) -> Linking<Sym> {
        self.kept(at, iter, &|linker, [best, item], keep| {
            let wins = rule(linker, best, item.clone())?;
            linker.when(at, wins, &|linker| keep(linker, item.clone()))
        })
    }

    fn first(&mut self, at: Pos, iter: &Iter) -> Linking<Sym> {
        let Some((room, first)) = self.room_for(at, iter)? else { return Ok(Sym::none()) };
        let found = self.leavable(Destination::AfterSearch, |linker| {
            linker.each(at, iter, &|linker, item| {
                linker.keep(at, &room, item)?;
                linker.jump(at, Destination::AfterSearch, boolean(true).into())
            })?;
            Ok(boolean(false).into())
        })?;
        Ok(Sym::optional(self.scalar(at, found)?, first))
    }

    pub fn contains(&mut self, at: Pos, iter: &Iter, wanted: &Sym) -> Linking<Sym> {
        self.leavable(Destination::AfterSearch, |linker| {
            linker.each(at, iter, &|linker, item| {
                let is_wanted = linker.compared(at, Operator::Eq, item, wanted.clone())?;
                linker.when(at, is_wanted, &|linker| linker.jump(at, Destination::AfterSearch, boolean(true).into()))
            })?;
            Ok(boolean(false).into())
        })
    }

    fn position(&mut self, at: Pos, iter: &Iter, test: &Sym) -> Linking<Sym> {
        let passed = self.variable("position", Expr::int(Ty::USIZE, 0));
        let found = self.leavable(Destination::AfterSearch, |linker| {
            linker.each(at, iter, &|linker, item| {
                let passes = linker.call(at, test.clone(), vec![item])?;
                let stop = |linker: &mut Self| linker.jump(at, Destination::AfterSearch, boolean(true).into());
                linker.when(at, linker.scalar(at, passes)?, &stop)?;
                linker.assign(at, &passed.clone().into(), with(&passed, Op::Add, 1).into())
            })?;
            Ok(boolean(false).into())
        })?;
        Ok(Sym::optional(self.scalar(at, found)?, passed.into()))
    }
}
