//! How many steps an iterator takes, and what each one gives.

use super::{Body, usize_of};
use crate::control::Destination;
use crate::emit::{Linker, Linking, binary, not, select, with};
use crate::grid::Lockstep;
use crate::symbolic::Sym;
use acc_ir::{Expr, ExprKind, Op, Pos, Ty};
use std::rc::Rc;

#[derive(Clone)]
pub enum Iter {
    /// `lo..hi`, in a type wide enough for `hi`; the items have the type `ty`.
    Range {
        lo: Expr,
        hi: Expr,
        ty: Ty,
    },
    /// References to the elements of a slice or a local array.
    Elements(Sym),
    /// References to stretches of a slice. The width is not zero.
    Rows {
        whole: Sym,
        width: Expr,
        cut: Cut,
    },
    /// The items of grids, in the order of their indices.
    Cells(Rc<Lockstep>),
    Reversed(Box<Iter>),
    /// `count` items: number `first` of the inner iterator, and every `step`th after it.
    Strided {
        inner: Box<Iter>,
        first: Expr,
        step: Expr,
        count: Expr,
    },
    Zip(Box<Iter>, Box<Iter>),
    Enumerate(Box<Iter>),
    Copied(Box<Iter>),
    Cloned(Box<Iter>),
    Map(Box<Iter>, Sym),
    /// With the variables of its state, and its function.
    Scan(Box<Iter>, Sym, Sym),
    /// Only `Copied`, `Cloned`, `Map` and these two themselves can follow this and `Flatten`.
    Filter(Box<Iter>, Sym),
    /// The items of each item, which is an iterator or an `Option`.
    Flatten(Box<Iter>),
    /// `take_while`, with a number of its own. What can follow `Filter` can follow it.
    While(Box<Iter>, Sym, usize),
    /// Each item, after the key that a function gives it.
    Keyed(Box<Iter>, Sym),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// The last row may be short.
    Chunks,
    ExactChunks,
    Windows,
}

impl Iter {
    /// What a consumer gives its closure for an item.
    pub fn arguments(&self, item: Sym) -> Vec<Sym> {
        match (self, item) {
            (Iter::Cells(cells), Sym::Aggregate(items)) if cells.is_zip => items,
            (_, item) => vec![item],
        }
    }

    /// Whether this iterator, or one that it draws from, passes the test.
    pub fn any(&self, test: &impl Fn(&Iter) -> bool) -> bool {
        test(self)
            || match self {
                Iter::Range { .. } | Iter::Elements(_) | Iter::Rows { .. } | Iter::Cells(_) => false,
                Iter::Zip(a, b) => a.any(test) || b.any(test),
                Iter::Reversed(inner)
                | Iter::Enumerate(inner)
                | Iter::Copied(inner)
                | Iter::Cloned(inner)
                | Iter::Flatten(inner)
                | Iter::Strided { inner, .. }
                | Iter::Map(inner, _)
                | Iter::Scan(inner, ..)
                | Iter::Keyed(inner, _)
                | Iter::While(inner, ..)
                | Iter::Filter(inner, _) => inner.any(test),
            }
    }
}

impl<'l> Linker<'l> {
    pub(super) fn count(&mut self, at: Pos, iter: &Iter) -> Linking<Expr> {
        match iter {
            Iter::Range { lo, .. } if lo.ty.bits() > usize::BITS => {
                self.refuse(at, "an adaptor on a range of integers wider than `usize`", "count with a `usize`")
            }
            Iter::Range { lo, hi, .. } => {
                let span = binary(&binary(hi, Op::Max, lo), Op::Sub, lo);
                Ok(span.cast(lo.ty.unsigned()).cast(Ty::USIZE))
            }
            Iter::Elements(whole) => self.length(at, whole),
            Iter::Rows { whole, width, cut } => {
                let len = self.length(at, whole)?;
                let (full, overlap) = (binary(&len, Op::Div, width), with(width, Op::Sub, 1));
                Ok(match cut {
                    Cut::Chunks => {
                        binary(&full, Op::Add, &with(&binary(&len, Op::Rem, width), Op::Ne, 0).cast(Ty::USIZE))
                    }
                    Cut::ExactChunks => full,
                    Cut::Windows => binary(&binary(&len, Op::Max, &overlap), Op::Sub, &overlap),
                })
            }
            Iter::Cells(cells) => Ok(cells.count()),
            Iter::Strided { count, .. } => Ok(count.clone()),
            Iter::Zip(a, b) => Ok(binary(&self.count(at, a)?, Op::Min, &self.count(at, b)?)),
            Iter::Reversed(inner)
            | Iter::Enumerate(inner)
            | Iter::Copied(inner)
            | Iter::Cloned(inner)
            | Iter::Flatten(inner)
            | Iter::Map(inner, _)
            | Iter::Scan(inner, ..)
            | Iter::Keyed(inner, _)
            | Iter::While(inner, ..)
            | Iter::Filter(inner, _) => self.count(at, inner),
        }
    }

    /// Links `body` for each item that step `k` gives.
    pub(super) fn step(&mut self, at: Pos, iter: &Iter, k: Expr, body: Body<'_, 'l, Sym>) -> Linking<Sym> {
        match iter {
            Iter::Copied(inner) | Iter::Cloned(inner) | Iter::Map(inner, _) | Iter::Scan(inner, ..) => {
                self.step(at, inner, k, &|linker, item| match linker.transformed(at, iter, item)? {
                    Sym::Never => Ok(Sym::Never),
                    item => body(linker, item),
                })
            }
            Iter::Filter(inner, test) => self.step(at, inner, k, &|linker, item| {
                let item = item.map(&mut |expr| linker.hold("item", expr));
                let passes = linker.call(at, test.clone(), vec![item.clone().reference()])?;
                linker.when(at, linker.scalar(at, passes)?, &|linker| body(linker, item.clone()))
            }),
            Iter::While(inner, test, stop) => self.step(at, inner, k, &|linker, item| {
                let item = item.map(&mut |expr| linker.hold("item", expr));
                let passes = linker.call(at, test.clone(), vec![item.clone().reference()])?;
                let leave = |linker: &mut Self| linker.jump(at, Destination::Exhausted(*stop), Sym::UNIT);
                linker.when(at, not(linker.scalar(at, passes)?), &leave)?;
                body(linker, item)
            }),
            Iter::Keyed(inner, key) => self.step(at, inner, k, &|linker, item| {
                let item = item.map(&mut |expr| linker.hold("item", expr));
                let key = linker.call(at, key.clone(), vec![item.clone().reference()])?;
                body(linker, Sym::Aggregate(vec![key, item]))
            }),
            Iter::Flatten(inner) => self.step(at, inner, k, &|linker, items| match items {
                Sym::Optional { present, value: Some(item) } => {
                    linker.when(at, present, &|linker| body(linker, (*item).clone()))
                }
                Sym::Optional { value: None, .. } => Ok(Sym::UNIT),
                items => linker.iterator(at, items).and_then(|items| linker.each(at, &items, body)),
            }),
            _ => self.item(at, iter, k).and_then(|item| body(self, item)),
        }
    }

    /// What `Map`, `Scan`, `Copied` or `Cloned` makes of an item.
    fn transformed(&mut self, at: Pos, adaptor: &Iter, item: Sym) -> Linking<Sym> {
        match (adaptor, item) {
            (Iter::Map(_, function), item) => self.call(at, function.clone(), vec![item]),
            (Iter::Scan(_, state, function), item) => {
                match self.call(at, function.clone(), vec![state.clone().reference(), item])? {
                    Sym::Optional { present, value: Some(item) }
                        if present.as_const().is_some_and(|it| it.is_true()) =>
                    {
                        Ok(*item)
                    }
                    _ => self.refuse(at, "a `scan` that may end early", "end its closure with `Some(..)`"),
                }
            }
            (Iter::Cloned(_), item) => self.cloned(at, item),
            (_, Sym::Reference(target)) => Ok(*target),
            (_, other) => Ok(other),
        }
    }

    /// The clone of what a reference points at. A struct's own `clone` may do anything.
    pub fn cloned(&self, at: Pos, reference: Sym) -> Linking<Sym> {
        match reference {
            Sym::Reference(target) if matches!(*target, Sym::Scalar(_)) => Ok(*target),
            _ => self.refuse(at, "a clone of something other than a number", "use `copied`"),
        }
    }

    /// Item `k` of an iterator whose every step gives one.
    pub(super) fn item(&mut self, at: Pos, iter: &Iter, k: Expr) -> Linking<Sym> {
        Ok(match iter {
            Iter::Range { lo, ty, .. } => binary(lo, Op::Add, &k.cast(lo.ty)).cast(*ty).into(),
            Iter::Elements(whole) => self.nth_element(at, whole, k)?.reference(),
            Iter::Rows { whole, width, cut } => self.row(at, whole, width, *cut, k)?.reference(),
            Iter::Cells(cells) => self.cell(at, cells, k)?,
            Iter::Reversed(inner) => {
                let last = binary(&self.count(at, inner)?, Op::Sub, &usize_of(1));
                self.item(at, inner, binary(&last, Op::Sub, &k))?
            }
            Iter::Strided { inner, first, step, .. } => {
                self.item(at, inner, binary(first, Op::Add, &binary(&k, Op::Mul, step)))?
            }
            Iter::Zip(a, b) => Sym::Aggregate(self.in_order(&[a, b], |linker, side| linker.item(at, side, k.clone()))?),
            Iter::Enumerate(inner) => Sym::Aggregate(vec![k.clone().into(), self.item(at, inner, k)?]),
            Iter::Copied(inner) | Iter::Cloned(inner) | Iter::Map(inner, _) | Iter::Scan(inner, ..) => {
                let item = self.item(at, inner, k)?;
                self.transformed(at, iter, item)?
            }
            Iter::Filter(..) | Iter::Flatten(_) | Iter::While(..) | Iter::Keyed(..) => {
                unreachable!("`random_access_count` has refused these")
            }
        })
    }

    fn row(&mut self, at: Pos, whole: &Sym, width: &Expr, cut: Cut, k: Expr) -> Linking<Sym> {
        let start = if cut == Cut::Windows { k } else { binary(&k, Op::Mul, width) };
        if cut != Cut::Chunks {
            return self.stretch(at, whole, &start, width.clone());
        }
        // A survey knows whether the width divides the length, and then sees rows that are all alike.
        let len = self.length(at, whole)?;
        let clipped = binary(width, Op::Min, &binary(&len, Op::Sub, &start));
        let own = self.hold("len", select(with(&binary(&len, Op::Rem, width), Op::Eq, 0), width.clone(), clipped));
        if let ExprKind::Var(var) = own.kind {
            self.longest_rows.insert(var, binary(width, Op::Min, &len));
        }
        self.stretch(at, whole, &start, own)
    }

    fn stretch(&mut self, at: Pos, whole: &Sym, start: &Expr, len: Expr) -> Linking<Sym> {
        match whole {
            Sym::Slice(slice) => Ok(Sym::Slice(self.part_of(slice, start, len))),
            _ => self.refuse(at, "a stretch of a local array", "index it"),
        }
    }
}
