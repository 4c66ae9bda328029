//! From the accesses of a launch to the elements that it needs and writes.

use crate::ranges::{Access, Findings, Interval, Spread};
use crate::region::Lattice;
use crate::{Cells, Footprint};
use acc_ir::ArrayId;

pub fn footprint(findings: &Findings, array: ArrayId, len: i128) -> Footprint {
    let elements = Interval::below(len);
    let is_exposed = |access: &Access| {
        let stored = || Lattice::core(access.stored.iter().filter_map(|form| lattice(form, elements)).collect());
        let range = access.range.intersect(elements);
        access.is_exposed
            && (access.stored.is_empty()
                || range.is_empty()
                || !stored().contains(&Cells::range(range.lo as usize..range.hi as usize + 1)))
    };
    let cover = |wanted: &dyn Fn(&Access) -> bool| {
        let accesses = findings.accesses.iter().filter(|access| access.array == array && wanted(access));
        let lattice =
            |access: &Access| lattice(&access.index, elements).or_else(|| run(access.range.intersect(elements)));
        Lattice::cover(accesses.filter_map(lattice).collect())
    };
    let sure = findings.sure_writes.iter().filter(|(written, _)| *written == array);
    let sure = Lattice::core(sure.filter_map(|(_, index)| lattice(index, elements)).collect());
    let writes = cover(&|access| access.writes);
    Footprint { needs: cover(&is_exposed).union(&writes.subtract(&sure)), writes }
}

/// The values of an index, if all lie among these elements.
pub fn lattice(index: &Spread, elements: Interval) -> Option<Lattice> {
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

fn run(range: Interval) -> Option<Lattice> {
    (!range.is_empty()).then(|| Lattice::new(range.lo as usize, [(1, range.count() as usize)]))
}
