//! The test that knows the values of a launch, and has the last word.

use super::diophantine::is_solvable;
use super::is_vouched_for;
use super::meeting::{Lead, Meeting};
use crate::Obstacle;
use crate::limits::{is_out_of_budget, out_of_budget};
use crate::outline::Level;
use crate::ranges::{Access, Atom, Interval, Spread};
use acc_ir::Nest;

/// Enough to close in on a point or two that meet only themselves, such as the middle of a mirror.
const MAX_STRETCHES: usize = 256;

/// Proves that no point touches an element that another writes. `axes` are depths in the band.
pub fn prove_independent(nest: &Nest, band: &[Level], axes: &[usize], accesses: &[Access]) -> Result<(), Obstacle> {
    // Two different points have a first axis on which they differ.
    for (axis, &depth) in axes.iter().enumerate().filter(|(_, depth)| !is_vouched_for(band, axes, **depth)) {
        for write in accesses.iter().filter(|access| access.writes) {
            for other in accesses.iter().filter(|access| access.array == write.array) {
                let pair = Pair { accesses: [write, other], indices: [&write.index, &other.index], axis };
                let unfolded =
                    Pair { indices: [write, other].map(|it| it.unfolded.as_ref().unwrap_or(&it.index)), ..pair };
                if !pair.is_apart() && !unfolded.is_apart() && !pair.is_apart_on_its_path() {
                    let reverse = band[depth].counted.reverse;
                    return Err(if is_out_of_budget() { out_of_budget(nest) } else { pair.obstacle(nest, reverse) });
                }
            }
        }
    }
    Ok(())
}

/// A write and another access, in two points that agree on the axes before `axis` and differ on that one.
#[derive(Clone, Copy)]
struct Pair<'a> {
    accesses: [&'a Access; 2],
    indices: [&'a Spread; 2],
    axis: usize,
}

impl Pair<'_> {
    /// The first test is exact where the steps agree. Elsewhere it lets the other point out of its range.
    fn is_apart(self) -> bool {
        self.distances().into_iter().all(|distances| self.meets_at(distances) == Some(false))
            || self.meets() == Some(false)
    }

    /// The slow test, which also knows the bounds of triangular loops and the conditions around the accesses.
    fn is_apart_on_its_path(self) -> bool {
        let ahead = |sign| [Lead { terms: vec![(Atom(self.axis), sign)], least: 1 }];
        self.accesses.iter().any(|access| !access.path.is_empty() || !access.nonzero.is_empty())
            && Meeting::of(self.accesses, Atom(self.axis))
                .is_none_or(|meeting| [1, -1].into_iter().all(|sign| !meeting.is_possible(&[], &ahead(sign))))
    }

    fn obstacle(self, nest: &Nest, reverse: bool) -> Obstacle {
        let [write, other] = self.accesses.map(|access| nest.sites[access.site.0].clone());
        let other_writes = self.accesses[1].writes;
        let [ours, theirs] = self.steps(self.axis);
        if self.accesses.iter().any(|access| !access.is_affine) {
            Obstacle::MayOverlap { write, other }
        } else if let Some(distance) = self.nearest().filter(|_| ours == theirs) {
            let distance = i64::try_from(if reverse { -distance } else { distance }).ok();
            Obstacle::Carried { write, other, other_writes, distance }
        } else if self.meets() == Some(true) {
            Obstacle::Carried { write, other, other_writes, distance: None }
        } else {
            Obstacle::MayOverlap { write, other }
        }
    }

    /// The least distance at which they meet, by bisection.
    fn nearest(self) -> Option<i128> {
        let mut range = self.distances().into_iter().find(|range| self.meets_at(*range) == Some(true))?;
        while range.lo < range.hi {
            let [below, above] = range.halves();
            let (near, far) = if range.lo > 0 { (below, above) } else { (above, below) };
            range = if self.meets_at(near)? { near } else { far };
        }
        Some(range.lo)
    }

    /// Halves the axis again and again, since two different points lie in different halves of some stretch.
    fn meets(self) -> Option<bool> {
        let [ours, theirs] = self.ranges();
        let meets = |a, b| self.meets_within([ours.intersect(a), theirs.intersect(b)]);
        let mut stretches = vec![ours.hull(theirs)];
        for _ in 0..MAX_STRETCHES {
            let Some(stretch) = stretches.pop() else { return Some(false) };
            if stretch.count() > 1 && meets(stretch, stretch)? {
                let [below, above] = stretch.halves();
                if meets(below, above)? || meets(above, below)? {
                    return Some(true);
                }
                stretches.extend([below, above]);
            }
        }
        None
    }

    /// How far the other access's point can lie after the write's, and before it.
    fn distances(self) -> [Interval; 2] {
        let [ours, theirs] = self.ranges();
        let (lo, hi) = (theirs.lo - ours.hi, theirs.hi - ours.lo);
        [Interval { lo: lo.max(1), hi }, Interval { lo, hi: hi.min(-1) }]
    }

    fn meets_at(self, distances: Interval) -> Option<bool> {
        let [ours, theirs] = self.steps(self.axis);
        self.solve([(ours - theirs, self.ranges()[0]), (-theirs, distances)])
    }

    fn meets_within(self, ranges: [Interval; 2]) -> Option<bool> {
        let [ours, theirs] = self.steps(self.axis);
        self.solve([(ours, ranges[0]), (-theirs, ranges[1])])
    }

    /// Whether the indices can be equal, given the terms for the axis under test.
    fn solve(self, tested: [(i128, Interval); 2]) -> Option<bool> {
        let mut terms = tested.to_vec();
        for outer in 0..self.axis {
            let [ours, theirs] = self.steps(outer);
            terms.push((ours - theirs, self.accesses[0].axes[outer].intersect(self.accesses[1].axes[outer])));
        }
        for (index, sign) in self.indices.into_iter().zip([1, -1]) {
            let free = index.terms.iter().filter(|(atom, ..)| atom.0 > self.axis);
            terms.extend(free.map(|&(_, coefficient, range)| (sign * coefficient, range)));
        }
        is_solvable(&terms, self.indices[1].constant - self.indices[0].constant)
    }

    fn steps(self, axis: usize) -> [i128; 2] {
        self.indices.map(|index| index.coefficient(Atom(axis)))
    }

    fn ranges(self) -> [Interval; 2] {
        self.accesses.map(|access| access.axes[self.axis])
    }
}
