//! The values of an affine index over a box.

use super::Cells;
use crate::ranges::{Interval, Spread};
use acc_ir::Strip;

/// Runs that follow each other more closely move faster together with their gaps than on their own.
const MIN_STRIDE: usize = 16;
/// Unless they leave gaps that are this many times as long.
const MIN_GAP: usize = 7;
const MAX_RUNS: usize = 1 << 20;

/// The elements `start + Σ stride * k`, with each `k` in `0..count`.
#[derive(Clone, Debug)]
pub struct Lattice {
    start: usize,
    /// `(stride, count)` by ascending stride. The first stride is 1.
    dimensions: Vec<(usize, usize)>,
}

impl Lattice {
    /// No stride or count is zero.
    pub fn new(start: usize, dimensions: impl IntoIterator<Item = (usize, usize)>) -> Lattice {
        let mut dimensions: Vec<_> = [(1, 1)].into_iter().chain(dimensions).collect();
        dimensions.sort_unstable();
        dimensions.dedup_by(|&mut (stride, count), (inner_stride, inner_count)| {
            let fuses = count == 1 || stride % *inner_stride == 0 && stride / *inner_stride <= *inner_count;
            if fuses {
                *inner_count += (count - 1) * (stride / *inner_stride);
            }
            fuses
        });
        Lattice { start, dimensions }
    }

    /// The values of an index, if all lie among these elements.
    pub fn of(index: &Spread, elements: Interval) -> Option<Lattice> {
        let mut range = Interval { lo: index.constant, hi: index.constant };
        for &(_, coefficient, Interval { lo, hi }) in &index.terms {
            let (a, b) = (lo.checked_mul(coefficient)?, hi.checked_mul(coefficient)?);
            range = Interval { lo: range.lo.checked_add(a.min(b))?, hi: range.hi.checked_add(a.max(b))? };
        }
        let moving = index.terms.iter().filter(|(.., values)| values.count() > 1);
        let dimensions =
            moving.map(|(_, coefficient, values)| (coefficient.unsigned_abs() as usize, values.count() as usize));
        elements.contains(range).then(|| Lattice::new(range.lo as usize, dimensions))
    }

    pub fn run(range: Interval) -> Option<Lattice> {
        (!range.is_empty()).then(|| Lattice::new(range.lo as usize, [(1, range.count() as usize)]))
    }

    /// A set that holds all the lattices, and more where the exact one would be too ragged.
    pub fn cover(lattices: Vec<Lattice>) -> Cells {
        let mut lattices: Vec<_> = merge(lattices).into_iter().map(|it| it.smoothed(Lattice::is_smooth)).collect();
        lattices.sort_by_key(Lattice::is_thin);
        lattices.into_iter().fold(Cells::default(), |all, lattice| match all.union(&lattice.cells()) {
            exact if lattice.is_thin() && exact.is_ragged() => all.union(&lattice.smoothed(Lattice::is_broad).cells()),
            exact => exact,
        })
    }

    /// A set within the lattices, which leaves out those that are too ragged.
    pub fn core(lattices: Vec<Lattice>) -> Cells {
        let smooth = merge(lattices).into_iter().filter(Lattice::is_smooth);
        smooth.fold(Cells::default(), |all, lattice| all.union(&lattice.cells()))
    }

    /// The elements of those lattices that are single runs, however many there are.
    pub fn runs(lattices: Vec<Lattice>) -> Cells {
        let runs = lattices.into_iter().filter(|lattice| lattice.dimensions.len() == 1);
        let mut runs: Vec<_> = runs.map(|run| (run.start, run.start + run.dimensions[0].1)).collect();
        runs.sort_unstable();
        let mut reached = 0;
        Cells::from_ascending(runs.into_iter().filter_map(|(start, end)| {
            let new = start.max(reached)..end;
            reached = reached.max(end);
            (!new.is_empty()).then(|| Strip::run(new))
        }))
    }

    /// Whether it has short runs, as a column or a diagonal has.
    pub fn is_thin(&self) -> bool {
        self.dimensions.len() > 1 && self.dimensions[0].1 < MIN_STRIDE
    }

    fn is_broad(&self) -> bool {
        self.is_smooth() && !self.is_thin()
    }

    /// Takes in another lattice, if that continues this one along one dimension.
    fn absorb(&mut self, other: &Lattice) -> bool {
        let (ours, theirs) = (&self.dimensions, &other.dimensions);
        let Some(gap) = other.start.checked_sub(self.start).filter(|_| ours.len() == theirs.len()) else {
            return false;
        };
        let along = (0..ours.len()).find(|&k| {
            let (stride, count) = ours[k];
            let are_alike = stride == theirs[k].0 && ours[..k] == theirs[..k] && ours[k + 1..] == theirs[k + 1..];
            are_alike && gap % stride == 0 && gap / stride <= count
        });
        let Some(k) = along else { return false };
        self.dimensions[k].1 = ours[k].1.max(gap / ours[k].0 + theirs[k].1);
        true
    }

    /// Whether its runs ascend, and are few and far enough apart.
    fn is_smooth(&self) -> bool {
        let [(_, len), outer @ ..] = &self.dimensions[..] else { return true };
        let extent = outer
            .iter()
            .try_fold(*len, |extent, &(stride, count)| (extent <= stride).then(|| extent + (count - 1) * stride));
        let runs = outer.iter().fold(1, |runs: usize, (_, count)| runs.saturating_mul(*count));
        let is_spaced = |stride: usize| stride >= MIN_STRIDE || stride > MIN_GAP * len;
        outer.first().is_none_or(|&(stride, _)| extent.is_some() && is_spaced(stride) && runs <= MAX_RUNS)
    }

    /// Fills the smallest gaps until it passes a test, which a single run does.
    fn smoothed(mut self, is_done: fn(&Lattice) -> bool) -> Lattice {
        while !is_done(&self) {
            let (stride, count) = self.dimensions.remove(1);
            self.dimensions[0].1 += (count - 1) * stride;
            self = Lattice::new(self.start, self.dimensions);
        }
        self
    }

    /// Of a smooth lattice.
    fn cells(&self) -> Cells {
        let len = self.dimensions[0].1;
        let (stride, count) = self.dimensions.get(1).copied().unwrap_or((len, 1));
        let starts = self.dimensions.iter().skip(2).fold(vec![self.start], |starts, &(stride, count)| {
            (0..count).flat_map(|k| starts.iter().map(move |start| start + k * stride)).collect()
        });
        Cells::from_ascending(starts.into_iter().map(|start| Strip { start, len, stride, count }))
    }
}

/// The same elements in fewer lattices: the nine of a stencil become one, as do the fields of a record.
fn merge(mut lattices: Vec<Lattice>) -> Vec<Lattice> {
    lattices.sort_by_key(|lattice| lattice.start);
    loop {
        let mut merged = Vec::<Lattice>::new();
        let before = lattices.len();
        for lattice in lattices {
            if !merged.iter_mut().rev().any(|earlier| earlier.absorb(&lattice)) {
                merged.push(lattice);
            }
        }
        if merged.len() == before {
            return merged.into_iter().map(|lattice| Lattice::new(lattice.start, lattice.dimensions)).collect();
        }
        lattices = merged;
    }
}
