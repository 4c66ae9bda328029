//! The values of an affine index where some inequalities hold, as a staircase of boxes.

use super::Lattice;
use crate::ranges::{Affine, Atom, Interval, Spread};
use std::collections::BTreeMap;

/// Eliminating an atom can square the number of inequalities.
const MOST_CONDITIONS: usize = 48;

type Ranges = BTreeMap<Atom, Interval>;

/// Whether an approximation may have too many elements, or too few.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Outer,
    Inner,
}

pub struct Polytope {
    index: Affine,
    ranges: Ranges,
    /// Forms that are not negative.
    conditions: Vec<Affine>,
    side: Side,
}

impl Polytope {
    /// None if an inner approximation would be empty, or if a number gets too large.
    pub fn new(index: &Spread, conditions: &[Spread], side: Side) -> Option<Polytope> {
        let terms = conditions.iter().chain([index]).flat_map(|form| &form.terms);
        let ranges: Ranges = terms.map(|&(atom, _, range)| (atom, range)).collect();
        let form = |spread: &Spread| {
            let start = Affine::from(spread.constant);
            spread.terms.iter().try_fold(start, |sum, &(atom, factor, _)| sum.plus(factor, &atom.into()))
        };
        let (index, conditions) = (form(index)?, conditions.iter().map(form).collect::<Option<_>>()?);
        let hidden: Vec<Atom> = ranges.keys().rev().copied().filter(|atom| index.coefficient(*atom) == 0).collect();
        let mut polytope = Polytope { index, ranges, conditions, side };
        polytope.drop_idle_conditions();
        hidden.into_iter().try_for_each(|atom| polytope.eliminate(atom))?;
        polytope.straighten()?;
        Some(polytope)
    }

    /// Cuts across the outermost dimension that a condition concerns.
    pub fn staircase(&self, steps: i128, elements: Interval) -> Vec<Lattice> {
        let concerned = self.conditions.iter().flat_map(|form| form.terms()).map(|term| term.0);
        let Some(across) = concerned.max_by_key(|atom| self.stride(*atom)) else {
            // A condition on no atom is one that cannot hold.
            return if self.conditions.is_empty() { self.lattices(&self.ranges, elements) } else { vec![] };
        };
        let whole = self.ranges[&across];
        let depth = (whole.count() - 1) / steps + 1;
        let slabs = (0..steps).map(|k| whole.lo + k * depth).take_while(|lo| *lo <= whole.hi);
        let boxes = slabs.filter_map(|lo| {
            let mut ranges = self.ranges.clone();
            ranges.insert(across, Interval { lo, hi: whole.hi.min(lo + depth - 1) });
            self.fit(ranges, across)
        });
        boxes.flat_map(|ranges| self.lattices(&ranges, elements)).collect()
    }

    fn stride(&self, atom: Atom) -> i128 {
        self.index.coefficient(atom).abs()
    }

    fn drop_idle_conditions(&mut self) {
        self.conditions.retain(|form| form.range(|atom| self.ranges[&atom]).lo < 0);
    }

    fn limits(&self, atom: Atom) -> Option<[Affine; 2]> {
        let Interval { lo, hi } = self.ranges[&atom];
        Some([Affine::from(atom).plus(-1, &lo.into())?, Affine::from(hi).minus(&atom.into())?])
    }

    /// By Fourier and Motzkin. From inside, the bounds must leave room for an integer between them.
    fn eliminate(&mut self, atom: Atom) -> Option<()> {
        let mut bounds: Vec<Affine> = self.conditions.extract_if(.., |form| form.coefficient(atom) != 0).collect();
        if bounds.is_empty() {
            return Some(());
        }
        bounds.extend(self.limits(atom)?);
        for lower in bounds.iter().filter(|form| form.coefficient(atom) > 0) {
            for upper in bounds.iter().filter(|form| form.coefficient(atom) < 0) {
                let (up, down) = (lower.coefficient(atom), -upper.coefficient(atom));
                let room = if self.side == Side::Inner { (up - 1).checked_mul(down - 1)? } else { 0 };
                let form = lower.scaled(down)?.plus(up, upper)?.plus(-1, &room.into())?;
                if !self.conditions.contains(&form) {
                    self.conditions.push(form);
                }
            }
        }
        self.drop_idle_conditions();
        (self.side == Side::Outer || self.conditions.len() <= MOST_CONDITIONS).then_some(())?;
        self.conditions.truncate(MOST_CONDITIONS);
        Some(())
    }

    /// Counts across a narrow band from its edge, so that the band is a box with a longer stride.
    fn straighten(&mut self) -> Option<()> {
        let pairs = self.conditions.iter().flat_map(|edge| self.conditions.iter().map(move |far| (edge, far)));
        let bands = pairs.filter_map(|(edge, far)| {
            let (atom, factor) = *edge.terms().iter().min_by_key(|term| self.stride(term.0))?;
            let width = edge.clone().plus(1, far)?.as_constant()?;
            (factor == 1 && (0..self.ranges[&atom].count() / 2).contains(&width)).then_some((width, atom, edge))
        });
        let Some((width, atom, edge)) = bands.min_by_key(|band| band.0) else { return Some(()) };
        // The atom is to stand for `edge`, which is greater by this.
        let shift = edge.minus(&atom.into())?;
        self.conditions.extend(self.limits(atom)?);
        for form in self.conditions.iter_mut().chain([&mut self.index]) {
            *form = form.clone().plus(-form.coefficient(atom), &shift)?;
        }
        self.ranges.insert(atom, Interval { lo: 0, hi: width });
        self.drop_idle_conditions();
        Some(())
    }

    /// Narrows a box to hold what the conditions leave of it, or to lie within that.
    fn fit(&self, mut ranges: Ranges, across: Atom) -> Option<Ranges> {
        for form in self.conditions.iter().chain(&self.conditions) {
            let values = form.range(|atom| ranges[&atom]);
            let movable = form.terms().iter().filter(|(atom, _)| ranges[atom].count() > 1);
            match self.side {
                _ if values.lo >= 0 => {}
                _ if values.hi < 0 => return None,
                Side::Outer if values == Interval::ALL => {}
                Side::Outer => {
                    for &(atom, factor) in form.terms() {
                        let kept = (values.hi / factor.abs()).saturating_add(1);
                        ranges.insert(atom, best_end(ranges[&atom], factor, kept));
                    }
                }
                Side::Inner => {
                    let &(atom, factor) = movable.min_by_key(|(atom, _)| (*atom == across, self.stride(*atom)))?;
                    let kept = ranges[&atom].count() + values.lo.div_euclid(factor.abs());
                    (kept > 0).then_some(())?;
                    ranges.insert(atom, best_end(ranges[&atom], factor, kept));
                }
            }
        }
        Some(ranges)
    }

    /// An outer box may stick out of the array. Its rows that do are clipped as one run at each end.
    fn lattices(&self, ranges: &Ranges, elements: Interval) -> Vec<Lattice> {
        let terms = self.index.terms().iter().map(|&(atom, factor)| (atom, factor, ranges[&atom]));
        let mut index = Spread { constant: self.index.constant, terms: terms.collect() };
        let (whole, values) = (Lattice::of(&index, elements), self.index.range(|atom| ranges[&atom]));
        if whole.is_some() || self.side == Side::Inner {
            return Vec::from_iter(whole);
        }
        let clipped = |values: Interval| Lattice::run(values.intersect(elements));
        let outermost = index.terms.iter_mut().max_by_key(|term| term.1.abs());
        let Some((_, factor, rows)) = outermost.filter(|_| values != Interval::ALL) else {
            return Vec::from_iter(clipped(values));
        };
        let stride = factor.abs();
        let [below, above] =
            [elements.lo - values.lo, values.hi - elements.hi].map(|it| (it.max(0) + stride - 1) / stride);
        if below + above >= rows.count() {
            return Vec::from_iter(clipped(values));
        }
        let row = values.count() - (rows.count() - 1) * stride;
        let first = Interval { hi: values.lo + (below - 1) * stride + row - 1, ..values };
        let last = Interval { lo: values.hi - (above - 1) * stride - row + 1, ..values };
        let (front, back) = if *factor > 0 { (below, above) } else { (above, below) };
        *rows = Interval { lo: rows.lo + front, hi: rows.hi - back };
        let ends = [(below, first), (above, last)].into_iter().filter(|end| end.0 > 0).filter_map(|end| clipped(end.1));
        ends.chain(Lattice::of(&index, elements)).collect()
    }
}

/// At most `count` values, from the end at which a term with this factor is greatest.
fn best_end(range: Interval, factor: i128, count: i128) -> Interval {
    range.intersect(match factor > 0 {
        true => Interval { lo: range.hi.saturating_sub(count - 1), ..range },
        false => Interval { hi: range.lo.saturating_add(count - 1), ..range },
    })
}
