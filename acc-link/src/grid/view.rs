//! Slices, rows, columns and windows of a grid.
//!
//! Where `ndarray` would panic, a check sends the nest to the plain code, which does.

use super::Producer;
use crate::emit::{Linker, Linking, binary, select, with};
use crate::symbolic::{Grid, Range, Sym};
use acc_ir::syntax::Term;
use acc_ir::{Check, Expr, Op, Pos, Site, Ty};
use std::rc::Rc;

fn isize_of(n: i128) -> Expr {
    Expr::int(Ty::ISIZE, n)
}

/// The number in an `Axis(k)`, if it is a constant and the grid has that axis.
fn axis_number(axis: &Sym, grid: &Grid) -> Option<usize> {
    let Sym::Record(_, fields) = axis else { return None };
    let [Sym::Scalar(number)] = &fields[..] else { return None };
    Some(number.as_const()?.bits() as usize).filter(|&number| number < grid.axes.len())
}

impl Linker<'_> {
    pub(super) fn view(&mut self, at: Pos, name: &str, grid: &Grid, arguments: &[Sym]) -> Linking<Sym> {
        let (site, mut view, rank) = (Site { at, text: name.into() }, grid.clone(), grid.axes.len());
        let axis = arguments.first().and_then(|axis| axis_number(axis, grid));
        // With this axis moved to that place, the leading axes are iterated over and the others make each item.
        let lanes = |from: usize, to: usize, outer: usize| {
            let mut grid = grid.clone();
            let axis = grid.axes.remove(from);
            grid.axes.insert(to, axis);
            Ok(Sym::Lanes(Rc::new(Producer::Lanes(grid, outer))))
        };
        match (name.trim_end_matches("_mut"), arguments, axis) {
            ("view", [], _) => {}
            _ if grid.rank.is_some() || rank == 0 => {
                return self.refuse(
                    at,
                    format!("`{name}` on an array of dynamic rank"),
                    "give it its rank with `into_dimensionality`",
                );
            }
            ("t", [], _) => view.axes.reverse(),
            ("row", [index], _) => view = self.index_axis(&site, view, 0, index.clone())?,
            ("column", [index], _) if rank == 2 => view = self.index_axis(&site, view, 1, index.clone())?,
            ("index_axis", [_, index], Some(axis)) => view = self.index_axis(&site, view, axis, index.clone())?,
            ("len_of", [_], Some(axis)) => return Ok(view.axes[axis].0.clone().into()),
            ("rows", [], _) => return lanes(0, 0, rank - 1),
            ("columns", [], _) => return lanes(0, rank - 1, rank - 1),
            ("lanes", [_], Some(axis)) => return lanes(axis, rank - 1, rank - 1),
            ("outer_iter", [], _) if rank > 1 => return lanes(0, 0, 1),
            ("axis_iter", [_], Some(axis)) if rank > 1 => return lanes(axis, 0, 1),
            ("windows", [size], _) => return self.windows(&site, view, size.clone()),
            _ => return self.unknown_method(at, name, &view.into()),
        }
        Ok(view.into())
    }

    fn windows(&mut self, site: &Site, mut grid: Grid, size: Sym) -> Linking<Sym> {
        let (widths, rank) = (if let Sym::Aggregate(parts) = size { parts } else { vec![size] }, grid.axes.len());
        for (axis, width) in widths.into_iter().enumerate() {
            let (width, (len, stride)) = (self.scalar(site.at, width)?, grid.axes[axis].clone());
            let width = self.hold("width", width);
            self.check(Check::Panic, with(&width, Op::Ne, 0), site.at, &site.text);
            let overlap = with(&width, Op::Sub, 1);
            grid.axes[axis].0 = self.hold("len", binary(&binary(&len, Op::Max, &overlap), Op::Sub, &overlap));
            grid.axes.push((width, stride));
        }
        Ok(Sym::Lanes(Rc::new(Producer::Lanes(grid, rank))))
    }

    /// `receiver.slice(s![..])`
    pub fn sliced(&mut self, site: &Site, receiver: Sym, axes: &[(Term, Option<Term>)]) -> Linking<Sym> {
        let mut given = Vec::new();
        for (part, step) in axes {
            let part = self.value(part)?.map(&mut |expr| self.hold("at", expr));
            let step = step.as_ref().map(|step| self.scalar_of(site.at, step)).transpose()?;
            given.push((part, step.map_or(isize_of(1), |step| self.hold("step", step.cast(Ty::ISIZE)))));
        }
        let mut grid = match receiver.peeled() {
            Sym::Grid(grid) => self.ranked(site, &grid, given.len())?,
            other if self.options.is_guessing => {
                let starts = given.into_iter().filter_map(|(part, _)| match part {
                    Sym::Range(range) => range.lo.map(Sym::from),
                    index => Some(index),
                });
                return Ok(self.unlinked(site, [other].into_iter().chain(starts).collect()));
            }
            _ => return self.unknown_call(site.at, "s!"),
        };
        for (axis, (part, step)) in given.into_iter().enumerate().rev() {
            let len = grid.axes[axis].0.clone().cast(Ty::ISIZE);
            grid = match part.peeled() {
                Sym::Range(range) => self.stepped(site, grid, axis, *range, step),
                index => {
                    let index = self.scalar(site.at, index)?;
                    let index = self.absolute(site, index, &len, Op::Lt);
                    grid.at(axis, &index)
                }
            };
        }
        grid.origin = self.hold("origin", grid.origin);
        Ok(grid.into())
    }

    /// A negative position counts from the end.
    fn absolute(&mut self, site: &Site, position: Expr, len: &Expr, below: Op) -> Expr {
        let (is_signed, mut position) = (position.ty.is_signed(), position.cast(Ty::ISIZE));
        if is_signed {
            position = select(with(&position, Op::Lt, 0), binary(&position, Op::Add, len), position);
        }
        let position = self.hold("at", position);
        self.check(Check::Limit, with(&position, Op::Ge, 0), site.at, &site.text);
        self.check(Check::Limit, binary(&position, below, len), site.at, &site.text);
        position
    }

    fn stepped(&mut self, site: &Site, mut grid: Grid, axis: usize, range: Range, step: Expr) -> Grid {
        let (len, stride) = (grid.axes[axis].0.clone().cast(Ty::ISIZE), grid.axes[axis].1.clone());
        let start = range.lo.map_or(isize_of(0), |lo| self.absolute(site, lo, &len, Op::Le));
        let end = match range.hi {
            Some(last) if range.inclusive => with(&self.absolute(site, last, &len, Op::Lt), Op::Add, 1),
            Some(end) => self.absolute(site, end, &len, Op::Le),
            None => len,
        };
        self.check(Check::Limit, with(&step, Op::Ne, 0), site.at, &site.text);
        let is_backwards = with(&step, Op::Lt, 0);
        let pace = with(&select(is_backwards.clone(), binary(&isize_of(0), Op::Sub, &step), step.clone()), Op::Max, 1);
        let span = with(&binary(&end, Op::Sub, &start), Op::Max, 0).cast(Ty::USIZE);
        let pace = pace.cast(Ty::USIZE);
        let count = binary(&binary(&span, Op::Add, &with(&pace, Op::Sub, 1)), Op::Div, &pace);
        let first = select(is_backwards, with(&end, Op::Sub, 1), start);
        grid.origin = binary(&grid.origin, Op::Add, &binary(&first, Op::Mul, &stride));
        grid.axes[axis] = (self.hold("len", count), self.hold("stride", binary(&stride, Op::Mul, &step)));
        grid
    }
}
