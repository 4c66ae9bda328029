//! From the accesses of a launch to the elements that it needs and writes.

use crate::ranges::{Access, Findings, Interval, Spread};
use crate::region::{Lattice, Polytope, Side};
use crate::{Cells, Footprint};
use acc_ir::ArrayId;

/// The steps in which a triangle is followed. Each is a copy of its own.
const MOST_STEPS: i128 = 32;
/// A step has at least this many rows of a square table.
const LEAST_STEP: i128 = 16;
/// Of one array's loads, or of its stores. The others are taken for their hulls.
const MOST_STAIRCASES: usize = 16;
/// Triangles with up to this many rows are followed row by row, to see if they fill a table between them.
const MOST_ROWS: i128 = 1 << 14;

pub fn footprint(findings: &Findings, array: ArrayId, len: i128) -> Footprint {
    let elements = Interval::below(len);
    let is_exposed = |access: &&Access| {
        let stored = || Lattice::core(access.stored.iter().filter_map(|form| Lattice::of(form, elements)).collect());
        let range = access.range.intersect(elements);
        access.is_exposed
            && !access.is_filled
            && (access.stored.is_empty()
                || range.is_empty()
                || !stored().contains(&Cells::range(range.lo as usize..range.hi as usize + 1)))
    };
    let accesses = findings.accesses.iter().filter(|access| access.array == array);
    let reads = cover(accesses.clone().filter(is_exposed), elements);
    let writes = cover(accesses.filter(|access| access.writes), elements);
    if reads.contains(&writes) {
        return Footprint { needs: reads, writes };
    }
    let needs = match reads.union(&unsure(findings, array, &writes, elements)) {
        needs if needs.is_ragged() && !reads.is_ragged() && !writes.is_ragged() => Cells::range(needs.hull()),
        needs => needs,
    };
    Footprint { needs, writes }
}

/// Holds every element that the accesses may name.
fn cover<'a>(accesses: impl Iterator<Item = &'a Access>, elements: Interval) -> Cells {
    let (mut lattices, mut followed) = (vec![], Vec::<&Access>::new());
    for access in accesses {
        if followed.iter().any(|other| other.index == access.index && other.path == access.path) {
            continue;
        }
        let hull = access.range.intersect(elements);
        let whole = Lattice::of(&access.index, elements);
        let is_cut = access.is_slanted && access.index.terms.len() > 1 && steps(hull) > 1;
        if is_cut
            && followed.len() < MOST_STAIRCASES
            && let Some(polytope) = Polytope::new(&access.index, &access.path, Side::Outer)
        {
            followed.push(access);
            lattices.extend(polytope.staircase(steps(hull), hull));
        } else {
            lattices.extend(whole.or_else(|| Lattice::run(hull)));
        }
    }
    Lattice::cover(lattices)
}

/// Holds those of the `writes` that may keep their old values.
fn unsure(findings: &Findings, array: ArrayId, writes: &Cells, elements: Interval) -> Cells {
    let boxes = findings.sure_writes.iter().filter(|(written, _)| *written == array);
    let mut sure: Vec<_> = boxes.filter_map(|(_, index)| Lattice::of(index, elements)).collect();
    let rest = writes.subtract(&Lattice::core(sure.clone()));
    let sweeps = findings.sweeps.iter().filter(|sweep| sweep.array == array && !rest.is_empty());
    let mut polytopes = vec![];
    for sweep in sweeps.take(MOST_STAIRCASES) {
        if let Some(polytope) = Polytope::new(&sweep.index, &sweep.conditions, Side::Inner) {
            sure.extend(polytope.staircase(steps(span(&sweep.index)), elements));
            polytopes.push(polytope);
        }
    }
    let rest = if polytopes.is_empty() { rest } else { writes.subtract(&Lattice::core(sure.clone())) };
    if polytopes.len() > 1 && writes.strips().len() == 1 && !rest.is_empty() {
        let rows = polytopes.iter().flat_map(|polytope| polytope.staircase(MOST_ROWS, elements));
        if Lattice::runs(rows.collect()).contains(&rest) {
            return Cells::default();
        }
    }
    if !rest.is_ragged() {
        return rest;
    }
    sure.retain(|lattice| !lattice.is_thin());
    writes.subtract(&Lattice::core(sure))
}

fn span(index: &Spread) -> Interval {
    let reach = |&(_, factor, range): &(_, i128, Interval)| factor.abs().saturating_mul(range.count() - 1);
    Interval { lo: 0, hi: index.terms.iter().map(reach).fold(0, i128::saturating_add) }
}

fn steps(hull: Interval) -> i128 {
    (hull.count().isqrt() / LEAST_STEP).clamp(1, MOST_STEPS)
}
