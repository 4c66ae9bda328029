//! Loads and stores, as the interpreter saw them.

use super::facts::Facts;
use super::{Affine, Atom, Interval};
use crate::Iterations;
use acc_ir::{ArrayId, SiteId};

pub struct Access {
    pub array: ArrayId,
    pub site: SiteId,
    pub writes: bool,
    /// A load of an element that its own point may not have written yet.
    pub is_exposed: bool,
    /// A load of an element that a loop has stored earlier in this iteration, as when a row is cleared and added to.
    pub is_filled: bool,
    pub index: Spread,
    /// The same index in terms of quotients, if it has remainders.
    pub unfolded: Option<Spread>,
    /// The index depends on nothing but counters of rectangular loops.
    pub is_affine: bool,
    /// Holds the index, and may be tighter than its spread.
    pub range: Interval,
    /// The ranges of the axes in the points that get here.
    pub axes: Vec<Interval>,
    /// The forms that are not negative there.
    pub path: Vec<Spread>,
    /// Some of them come from a bound or a condition, and not only from a quotient.
    pub is_slanted: bool,
    /// The forms that are not zero there.
    pub nonzero: Vec<Spread>,
    /// The atom of each loop around it, with its range there.
    pub counters: Vec<(Atom, Interval)>,
    /// For a load: what loops that have ended are sure to have stored to the array, whichever iteration this is.
    pub stored: Vec<Spread>,
}

/// A `for` loop that may run.
pub struct Counted {
    pub iterations: Iterations,
    pub reverse: bool,
    /// Its position, or that plus the origin. None if its type is too wide.
    pub atom: Option<Atom>,
    /// The atoms before this one keep their values during a run of the loop.
    pub first_own: Atom,
    /// What each iteration stores, unless a check fails.
    pub sure_writes: Vec<(ArrayId, Spread)>,
}

/// An affine form, with the range that each atom had on the path.
#[derive(PartialEq)]
pub struct Spread {
    pub constant: i128,
    pub terms: Vec<(Atom, i128, Interval)>,
}

impl Spread {
    pub fn coefficient(&self, atom: Atom) -> i128 {
        self.terms.iter().find(|term| term.0 == atom).map_or(0, |term| term.1)
    }
}

impl Facts {
    /// Whether `store` takes the value of `load` as the counters that are over go through their ranges.
    pub fn fills(&self, store: &Affine, load: &Affine, is_over: impl Fn(Atom) -> bool) -> bool {
        let mut swept: Vec<_> = store.terms().iter().copied().filter(|term| is_over(term.0)).collect();
        swept.sort_by_key(|term| term.1.abs());
        let Some(&(_, step)) = swept.first() else { return false };
        // They must reach each multiple of the least step in their range.
        let (step, mut reach, mut offsets) = (step.abs(), 0, Affine::default());
        for (atom, factor) in swept {
            let Some(more) = offsets.plus(factor, &atom.into()).filter(|_| factor % step == 0) else { return false };
            if factor.abs() - step > reach {
                return false;
            }
            (reach, offsets) = (self.box_range(&more).count() - 1, more);
        }
        let offset = store.minus(&offsets).and_then(|start| load.minus(&start));
        offset.is_some_and(|offset| {
            let (stored, numbers) = (self.box_range(&offsets), offset.terms().iter().map(|term| term.1));
            stored != Interval::ALL
                && stored.contains(self.range(&offset))
                && numbers.chain([offset.constant]).all(|number| number % step == 0)
        })
    }

    pub fn spread(&self, form: &Affine) -> Spread {
        let terms = form.terms().iter().map(|&(atom, coefficient)| (atom, coefficient, self.range_of(atom)));
        Spread { constant: form.constant, terms: terms.collect() }
    }
}
