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
    /// And those that are not zero.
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
    pub fn spread(&self, form: &Affine) -> Spread {
        let terms = form.terms().iter().map(|&(atom, coefficient)| (atom, coefficient, self.range_of(atom)));
        Spread { constant: form.constant, terms: terms.collect() }
    }
}
