//! The iterations that get to a statement, where inequalities on the loops' counters say just which they are.

use super::facts::Facts;
use super::value::Abstract;
use super::{Affine, Atom, Spread};
use acc_ir::ArrayId;

/// Unless a check fails, the index is written for all values of the atoms at which no condition is negative.
pub struct Sweep {
    pub array: ArrayId,
    pub index: Spread,
    pub conditions: Vec<Spread>,
}

/// One entry for each bound and condition on the way: its forms that are not negative, if they say all about it.
#[derive(Default)]
pub struct Domain(Vec<Option<Vec<Affine>>>);

impl Domain {
    pub fn enter_loop(&mut self, margins: Option<[Affine; 2]>, facts: &Facts, counters: &[Atom]) {
        self.0.push(margins.and_then(|margins| facts.in_counters(margins.into(), counters)));
    }

    pub fn enter_branch(&mut self, condition: &Abstract, side: bool, facts: &Facts, counters: &[Atom]) {
        let are_opposite = |a: &Affine, b| a.clone().plus(1, b).is_some_and(|sum| sum.as_constant() == Some(-1));
        self.0.push(match condition {
            Abstract::Exact(_) => Some(vec![]),
            Abstract::Test(sides)
                if let [[a], [b]] = sides.each_ref().map(Vec::as_slice)
                    && are_opposite(a, b) =>
            {
                facts.in_counters(sides[usize::from(side)].clone(), counters)
            }
            _ => None,
        });
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// For stores that each iteration of the domain makes.
    pub fn sweeps(&self, stored: &[(ArrayId, Affine)], facts: &Facts, counters: &[Atom]) -> Vec<Sweep> {
        let is_exact = |index: &Affine| {
            self.0.iter().all(Option::is_some)
                && index.terms().iter().all(|(atom, _)| facts.is_counter(*atom) || counters.contains(atom))
        };
        let sweep = |(array, index): &(ArrayId, Affine)| {
            let conditions = self.0.iter().flatten().flatten().map(|form| facts.spread(form));
            Sweep { array: *array, index: facts.spread(index), conditions: conditions.collect() }
        };
        stored.iter().filter(|(_, index)| is_exact(index)).map(sweep).collect()
    }
}
