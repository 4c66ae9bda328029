//! What is known about the atoms on the path at hand.

use super::{Affine, Atom, Interval};
use acc_ir::Op;

/// How many parts of a loop's bounds are followed through `min`, `max` and quotients.
const MOST_BOUNDS: usize = 16;

/// How many facts of each kind a path keeps, and how far back an operation is looked up. Knowing less is always safe.
pub const MOST_FACTS: usize = 48;
const MOST_RESULTS: usize = 256;

#[derive(Default)]
pub struct Facts {
    /// By atom.
    ranges: Vec<Interval>,
    /// By atom: it counts a loop that takes every value in its range.
    counters: Vec<bool>,
    /// The ranges to put back on leaving the path.
    trail: Vec<(Atom, Interval)>,
    /// Forms of several atoms that are not negative.
    inequalities: Vec<Affine>,
    /// More such forms, which say what quotients and remainders are. They do not help to find ranges.
    definitions: Vec<Affine>,
    /// Forms that are not zero.
    nonzero: Vec<Affine>,
    /// Operations that are not affine, so that a second use finds the same atom.
    results: Vec<(Op, [Affine; 2], Affine)>,
    remainders: Vec<Remainder>,
    /// Some form is the result of an operation that wraps at every point alike.
    pub has_wrapped: bool,
}

/// `atom = dividend - divisor * quotient`, wherever the atom has a value.
pub struct Remainder {
    pub atom: Atom,
    pub dividend: Affine,
    pub divisor: i128,
    pub quotient: Atom,
}

/// A point on the path, to return to.
#[derive(Clone, Copy)]
pub struct Mark([usize; 5]);

impl Facts {
    pub fn atom(&mut self, range: Interval) -> Atom {
        self.ranges.push(range);
        self.counters.push(false);
        Atom(self.ranges.len() - 1)
    }

    pub fn counter(&mut self, count: i128) -> Atom {
        let atom = self.atom(Interval::below(count));
        self.counters[atom.0] = true;
        atom
    }

    pub fn next_atom(&self) -> Atom {
        Atom(self.ranges.len())
    }

    /// The forms that are not negative on the path.
    pub fn path(&self) -> impl Iterator<Item = &Affine> {
        self.inequalities.iter().chain(&self.definitions)
    }

    /// Notes that the form lies in this range, for the dependence test.
    pub fn confine(&mut self, form: &Affine, range: Interval) {
        if self.definitions.len() >= MOST_FACTS {
            return;
        }
        self.definitions.push(form.clone().offset(-range.lo));
        self.definitions.extend(form.scaled(-1).map(|negated| negated.offset(range.hi)));
    }

    pub fn exclude_zero(&mut self, form: &Affine) {
        if self.nonzero.len() < MOST_FACTS {
            self.nonzero.push(form.clone());
        }
    }

    pub fn nonzero(&self) -> &[Affine] {
        &self.nonzero
    }

    pub fn has_only_counters(&self, form: &Affine) -> bool {
        form.terms().iter().all(|(atom, _)| self.counters[atom.0])
    }

    pub fn is_counter(&self, atom: Atom) -> bool {
        self.counters[atom.0]
    }

    /// Whether some inequality ties atoms together.
    pub fn is_slanted(&self) -> bool {
        !self.inequalities.is_empty()
    }

    /// Forms of the counters alone that are all not negative just where these are.
    pub fn in_counters(&self, mut open: Vec<Affine>, counters: &[Atom]) -> Option<Vec<Affine>> {
        let mut done = vec![];
        for _ in 0..MOST_BOUNDS {
            let Some(form) = open.pop() else { return Some(done) };
            let Some(&(atom, factor)) = form.terms().iter().find(|term| !counters.contains(&term.0)) else {
                done.push(form);
                continue;
            };
            let (op, [a, b], _) = self.results.iter().find(|known| known.2 == atom.into())?;
            let rest = form.plus(-factor, &atom.into())?;
            match (op, factor) {
                (Op::Min, 1..) | (Op::Max, ..0) => open.extend([rest.clone().plus(factor, a)?, rest.plus(factor, b)?]),
                (Op::Div, 1) if self.range(a).lo >= 0 => {
                    open.push(rest.scaled(b.as_constant().filter(|divisor| *divisor > 0)?)?.plus(1, a)?);
                }
                _ => return None,
            }
        }
        None
    }

    pub fn range_of(&self, atom: Atom) -> Interval {
        self.ranges[atom.0]
    }

    /// Never empty. Each inequality is tried on its own, scaled so that it cancels an atom.
    pub fn range(&self, form: &Affine) -> Interval {
        let loose = self.box_range(form);
        let mut range = loose;
        for inequality in &self.inequalities {
            for &(atom, coefficient) in inequality.terms() {
                let factor = -form.coefficient(atom) / coefficient;
                if factor != 0
                    && let Some(bound) = form.clone().plus(factor, inequality)
                {
                    let Interval { lo, hi } = self.box_range(&bound);
                    range =
                        range.intersect(if factor > 0 { Interval { hi, ..loose } } else { Interval { lo, ..loose } });
                }
            }
        }
        if range.is_empty() { loose } else { range }
    }

    /// Learns that `form >= 0`, or returns false if that cannot be.
    pub fn assume(&mut self, form: &Affine) -> bool {
        if self.range(form).hi < 0 {
            return false;
        }
        // An atom can fall back from its best end only as far as the form's greatest value pays for.
        let slack = self.box_range(form).hi;
        for &(atom, coefficient) in form.terms().iter().filter(|_| slack != Interval::ALL.hi) {
            let (old, steps) = (self.ranges[atom.0], slack / coefficient.abs());
            self.trail.push((atom, old));
            self.ranges[atom.0] = old.intersect(match coefficient > 0 {
                true => Interval { lo: old.hi.saturating_sub(steps), ..old },
                false => Interval { hi: old.lo.saturating_add(steps), ..old },
            });
        }
        if form.terms().len() > 1 && self.inequalities.len() < MOST_FACTS {
            self.inequalities.push(form.clone());
        }
        true
    }

    pub fn mark(&self) -> Mark {
        Mark([
            self.trail.len(),
            self.inequalities.len(),
            self.results.len(),
            self.definitions.len(),
            self.nonzero.len(),
        ])
    }

    pub fn rewind(&mut self, Mark([trail, inequalities, results, definitions, nonzero]): Mark) {
        for (atom, range) in self.trail.drain(trail..).rev() {
            self.ranges[atom.0] = range;
        }
        self.inequalities.truncate(inequalities);
        self.results.truncate(results);
        self.definitions.truncate(definitions);
        self.nonzero.truncate(nonzero);
    }

    /// The result of an operation, which is computed only the first time on a path.
    pub fn once(
        &mut self,
        op: Op,
        operands: [&Affine; 2],
        compute: impl FnOnce(&mut Facts) -> Option<Affine>,
    ) -> Option<Affine> {
        let mut recent = self.results.iter().rev().take(MOST_RESULTS);
        if let Some((.., result)) = recent.find(|known| known.0 == op && known.1.each_ref() == operands) {
            return Some(result.clone());
        }
        let result = compute(self)?;
        self.results.push((op, operands.map(Affine::clone), result.clone()));
        Some(result)
    }

    pub fn define(&mut self, remainder: Remainder) {
        self.remainders.push(remainder);
    }

    /// The same value, with `x / n * n + x % n` put back together.
    pub fn recombine(&self, form: Affine) -> Option<Affine> {
        self.substitute(form, |form, factor, remainder| {
            factor.checked_mul(remainder.divisor) == Some(form.coefficient(remainder.quotient))
        })
    }

    /// The same value, with each `x % n` written as `x - x / n * n`.
    pub fn unfold(&self, form: Affine) -> Option<Affine> {
        self.substitute(form, |_, _, _| true)
    }

    fn substitute(&self, form: Affine, wanted: impl Fn(&Affine, i128, &Remainder) -> bool) -> Option<Affine> {
        self.remainders.iter().rev().take(MOST_RESULTS).try_fold(form, |form, remainder| {
            match form.coefficient(remainder.atom) {
                factor if factor != 0 && wanted(&form, factor, remainder) => {
                    let zero = remainder.dividend.minus(&remainder.atom.into())?;
                    form.plus(factor, &zero.plus(-remainder.divisor, &remainder.quotient.into())?)
                }
                _ => Some(form),
            }
        })
    }

    pub fn box_range(&self, form: &Affine) -> Interval {
        form.range(|atom| self.ranges[atom.0])
    }
}
