//! Which statements and iterations must keep their order, for the values of one launch.

use super::meeting::{Lead, Meeting};
use crate::limits::spend;
use crate::ranges::{Access, Atom, Counted, Findings, interpret_in_depth};
use acc_ir::{Nest, SiteId, Value, VarId};
use std::collections::BTreeSet;

/// Some of a nest's loads and stores.
pub type Sites = BTreeSet<SiteId>;

/// The largest factor that is tried for a wavefront.
const STEEPEST: i128 = 4;

/// The dependences of a nest through its arrays. Its scalars are the caller's concern.
///
/// Each question is about one run of a *band*: some loops, outermost first, each inside the one before. An iteration
/// is known by its *position* in each, as [`Iterations`] defines it.
pub struct Order {
    pub(crate) findings: Findings,
}

/// The positions of a loop are the numbers below `count`. Where its bounds vary, it takes only some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Iterations {
    pub count: u128,
    /// The value at position 0. If there is none, that is the loop's lower bound.
    pub origin: Option<i128>,
    /// Each run takes every position.
    pub is_rectangular: bool,
}

/// The proof that no two iterations meet which differ in one of these loops, wherever they are in the band's others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Independent(pub(crate) Vec<usize>);

impl Independent {
    /// Depths in the band, ascending.
    pub fn depths(&self) -> &[usize] {
        &self.0
    }
}

/// The proof that dependences lead only to later waves, where an iteration's wave is `Σ factor * step`. Steps are
/// positions, counted in the direction of the loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skew(Vec<i128>);

impl Skew {
    /// One for each of the band's first loops. The last is 1.
    pub fn factors(&self) -> &[i128] {
        &self.0
    }
}

impl Order {
    pub fn of(nest: &Nest, inputs: &[Option<Value>]) -> Order {
        Order { findings: interpret_in_depth(nest, inputs) }
    }

    /// None if the loop never runs.
    pub fn iterations(&self, var: VarId) -> Option<Iterations> {
        self.findings.loops.get(&var).map(|counted| counted.iterations)
    }

    /// As many loops as can be parallel, from the outside in, among those that are `allowed`.
    pub fn independent(&self, band: &[VarId], sites: &Sites, allowed: impl Fn(usize) -> bool) -> Independent {
        let Some(counters) = self.counters(band) else { return Independent(vec![]) };
        let (meetings, mut depths) = (self.meetings(band[0], sites, sites), Vec::<usize>::new());
        for depth in (0..band.len()).filter(|depth| allowed(*depth)) {
            let equal: Vec<Atom> = depths.iter().map(|outer| counters[*outer].0).collect();
            let ahead = [Lead { terms: vec![counters[depth]], least: 1 }];
            if !meetings.iter().any(|meeting| meeting.is_possible(&equal, &ahead)) {
                depths.push(depth);
            }
        }
        Independent(depths)
    }

    /// Whether one of the `second` sites may meet one of the `first` in a later iteration, or if `in_one`, in the same.
    pub fn precedes(&self, band: &[VarId], first: &Sites, second: &Sites, in_one: bool) -> bool {
        let Some(counters) = self.counters(band) else { return true };
        let atoms: Vec<Atom> = counters.iter().map(|counter| counter.0).collect();
        self.meetings(band[0], first, second)
            .iter()
            .any(|meeting| in_one && meeting.is_possible(&atoms, &[]) || is_carried(meeting, &counters, None))
    }

    /// The flattest wavefront through the whole band.
    pub fn skew(&self, band: &[VarId], sites: &Sites) -> Option<Skew> {
        let (counters, meetings) = (self.counters(band)?, self.meetings(band[0], sites, sites));
        let candidates = (0..(STEEPEST + 1).pow(band.len() as u32 - 1)).map(|code| {
            let factor = |depth: usize| code / (STEEPEST + 1).pow(depth as u32) % (STEEPEST + 1);
            (0..band.len() - 1).map(factor).chain([1]).collect::<Vec<_>>()
        });
        let mut candidates: Vec<_> = candidates.collect();
        candidates.sort_by_key(|factors| factors.iter().sum::<i128>());
        let holds = |factors: &Vec<i128>| {
            let terms = counters.iter().zip(factors).map(|(&(atom, sign), factor)| (atom, -sign * factor)).collect();
            let not_later = Lead { terms, least: 0 };
            !meetings.iter().any(|meeting| is_carried(meeting, &counters, Some(&not_later)))
        };
        candidates.into_iter().find(holds).map(Skew)
    }

    /// The atom of each loop, with the sign that makes it grow from one iteration to the next. Each question starts
    /// here, and gets its most cautious answer if the budget is spent.
    fn counters(&self, band: &[VarId]) -> Option<Vec<(Atom, i128)>> {
        spend(self.findings.accesses.len()).then_some(())?;
        let counter = |counted: &Counted| Some((counted.atom?, if counted.reverse { -1 } else { 1 }));
        band.iter().map(|var| counter(self.findings.loops.get(var)?)).collect()
    }

    pub(crate) fn accesses(&self, sites: &Sites) -> impl Iterator<Item = &Access> {
        self.findings.accesses.iter().filter(|access| sites.contains(&access.site))
    }

    fn meetings(&self, outermost: VarId, first: &Sites, second: &Sites) -> Vec<Meeting> {
        let first_own = self.findings.loops[&outermost].first_own;
        let [first, second] = [first, second].map(|sites| distinct(self.accesses(sites)));
        let pairs = first.iter().flat_map(|a| second.iter().map(move |b| [*a, *b]));
        let conflicts = pairs.filter(|[a, b]| a.array == b.array && (a.writes || b.writes));
        conflicts.filter_map(|pair| Meeting::of(pair, first_own)).collect()
    }
}

/// Without those that can meet only what another does. Stores come first.
fn distinct<'a>(accesses: impl Iterator<Item = &'a Access>) -> Vec<&'a Access> {
    let (mut all, mut kept) = (accesses.collect::<Vec<_>>(), Vec::<&Access>::new());
    all.sort_by_key(|access| !access.writes);
    for access in all {
        let is_alike = |other: &&Access| {
            (other.array, &other.index, &other.counters, other.range)
                == (access.array, &access.index, &access.counters, access.range)
                && (&other.path, &other.nonzero) == (&access.path, &access.nonzero)
        };
        if !kept.iter().any(is_alike) {
            kept.push(access);
        }
    }
    kept
}

/// Whether the second access may come in a later iteration than the first.
fn is_carried(meeting: &Meeting, counters: &[(Atom, i128)], also: Option<&Lead>) -> bool {
    (0..counters.len()).any(|depth| {
        let equal: Vec<Atom> = counters[..depth].iter().map(|counter| counter.0).collect();
        let leads: Vec<Lead> =
            [Lead { terms: vec![counters[depth]], least: 1 }].into_iter().chain(also.cloned()).collect();
        meeting.is_possible(&equal, &leads)
    })
}
