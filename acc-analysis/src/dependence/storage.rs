//! Arrays that serve a loop as mere storage: scratch arrays, and cells that collect a result.

use super::meeting::Meeting;
use super::{Order, Sites};
use crate::Cells;
use crate::ranges::{Access, Interval, Spread};
use crate::region::Lattice;
use acc_ir::{ArrayId, VarId};
use std::collections::BTreeSet;
use std::ops::Range;

const ANY_INDEX: Interval = Interval { lo: 0, hi: isize::MAX as i128 };

/// The proof that each iteration of a band writes the same elements of an array, and reads only what it has written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scratch {
    pub array: ArrayId,
    /// Holds all the elements that are used.
    pub elements: Range<usize>,
    /// An inner loop reads what its earlier iterations have written.
    pub is_recurrence: bool,
}

/// The proof that these accesses name one element throughout a run of a loop, and that no other access does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FixedCell {
    pub array: ArrayId,
    pub sites: Sites,
}

impl Order {
    /// The scratch arrays of the band that ends in this loop. The nest stores nothing outside that loop.
    pub fn scratch_arrays(&self, innermost: VarId, sites: &Sites) -> Vec<Scratch> {
        let written: BTreeSet<ArrayId> = self.accesses(sites).filter(|it| it.writes).map(|it| it.array).collect();
        written.into_iter().filter_map(|array| self.scratch(innermost, sites, array)).collect()
    }

    fn scratch(&self, innermost: VarId, sites: &Sites, array: ArrayId) -> Option<Scratch> {
        let counted = self.findings.loops.get(&innermost)?;
        let is_inner = |form: &&Spread| form.terms.iter().all(|term| Some(term.0) > counted.atom);
        let sure = counted.sure_writes.iter().filter(|(written, _)| *written == array).map(|(_, form)| form);
        let (sure, mut is_recurrence) = (surely(sure.filter(is_inner)), false);
        for access in self.accesses(sites).filter(|access| access.array == array) {
            if !sure.contains(&cells(access.range)?) {
                return None;
            }
            if access.is_exposed {
                let before = surely(access.stored.iter().filter(is_inner));
                if !before.contains(&cells(access.range)?) {
                    let early = self.ahead_of_stores(access).filter(|_| is_inner(&&access.index))?;
                    before.contains(&cells(early)?).then_some(())?;
                    is_recurrence = true;
                }
            }
        }
        Some(Scratch { array, elements: sure.hull(), is_recurrence }).filter(|_| !sure.is_empty())
    }

    /// For a load that trails a store of its own loop, as `c[j - 1]` does `c[j]`: the elements that it takes before it
    /// gets to those of the store.
    fn ahead_of_stores(&self, load: &Access) -> Option<Interval> {
        let [(atom, factor, range)] = load.index.terms[..] else { return None };
        let counted = self.findings.loops.values().find(|counted| counted.atom == Some(atom))?;
        load.counters.iter().find(|(running, _)| *running == atom)?;
        counted.sure_writes.iter().find_map(|(array, store)| {
            let [(stored, step, all)] = store.terms[..] else { return None };
            let (gap, is_alike) =
                (store.constant - load.index.constant, (*array, stored, step) == (load.array, atom, factor));
            let lag = gap / factor * if counted.reverse { -1 } else { 1 };
            let early = range.intersect(match counted.reverse {
                true => Interval { lo: all.hi - lag + 1, ..all },
                false => Interval { hi: all.lo + lag - 1, ..all },
            });
            let ends = [early.lo, early.hi].map(|at| load.index.constant + factor * at);
            let elements =
                if early.is_empty() { early } else { Interval { lo: ends[0].min(ends[1]), hi: ends[0].max(ends[1]) } };
            (is_alike && gap % factor == 0 && lag > 0).then_some(elements)
        })
    }

    /// The cells that this loop stores to, and that it could keep in a variable.
    pub fn fixed_cells(&self, var: VarId, sites: &Sites) -> Vec<FixedCell> {
        let Some(first_own) = self.findings.loops.get(&var).map(|counted| counted.first_own) else { return vec![] };
        let is_fixed = |access: &&Access| access.writes && access.index.terms.iter().all(|term| term.0 < first_own);
        let form = |access: &Access| {
            (access.index.constant, access.index.terms.iter().map(|term| (term.0, term.1)).collect::<Vec<_>>())
        };
        let mut cells = Vec::new();
        for store in self.accesses(sites).filter(is_fixed) {
            let (same, others): (Vec<&Access>, Vec<_>) =
                self.accesses(sites).filter(|it| it.array == store.array).partition(|it| form(it) == form(store));
            let meets = |pair| Meeting::of(pair, first_own).is_some_and(|meeting| meeting.is_possible(&[], &[]));
            let cell = FixedCell { array: store.array, sites: same.iter().map(|access| access.site).collect() };
            if !cells.contains(&cell) && !same.iter().any(|own| others.iter().any(|other| meets([own, other]))) {
                cells.push(cell);
            }
        }
        cells
    }
}

fn surely<'a>(stores: impl Iterator<Item = &'a Spread>) -> Cells {
    Lattice::core(stores.filter_map(|form| Lattice::of(form, ANY_INDEX)).collect())
}

fn cells(range: Interval) -> Option<Cells> {
    match range {
        _ if range.is_empty() => Some(Cells::default()),
        Interval { lo, hi } => ANY_INDEX.contains(range).then(|| Cells::range(lo as usize..hi as usize + 1)),
    }
}
