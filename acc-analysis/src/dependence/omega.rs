//! Whether linear constraints can hold in integers, after Pugh's Omega test. It may say yes in vain, never no.

use super::diophantine::gcd;
use crate::limits::spend;
use crate::ranges::Interval;

/// The work that one question may take, in rows. Past it, the answer is yes.
const BUDGET: usize = 20_000;
/// How many cases a flat index may be taken apart into.
const MOST_CARRIES: i128 = 3;

/// `row[0] + Σ row[k] * x[k]`.
pub type Row = Vec<i128>;

#[derive(Clone, Debug, Default)]
pub struct System {
    /// Of each unknown. The first stands for the constant 1.
    pub ranges: Vec<Interval>,
    pub zero: Vec<Row>,
    pub not_negative: Vec<Row>,
}

impl System {
    pub fn may_hold(&self) -> bool {
        let mut budget = BUDGET;
        let answer = spend(self.not_negative.len() + 1).then(|| self.clone().by_dimension(0, &mut budget));
        spend((BUDGET - budget) * self.ranges.len().div_ceil(4));
        answer.flatten().unwrap_or(true)
    }

    /// Takes `i * n + j == k * n + l` apart into `i == k` and `j == l`, with a case for each carry between them.
    /// Elimination would mix the two, and lose what keeps them apart.
    fn by_dimension(mut self, next: usize, budget: &mut usize) -> Option<bool> {
        let Some(row) = self.zero.get(next) else { return self.with_ranges().solve(budget) };
        *budget = budget.checked_sub(row.len())?;
        let splits = row[1..].iter().filter_map(|stride| self.split(row, stride.abs()));
        let terms = |row: &Row| row[1..].iter().filter(|factor| **factor != 0).count();
        let Some((stride, high, low, carries)) =
            splits.min_by_key(|(_, high, low, carries)| (terms(high) + terms(low), carries.count()))
        else {
            return self.by_dimension(next + 1, budget);
        };
        self.zero.push(Row::new());
        for carry in carries.lo..=carries.hi {
            let mut case = self.clone();
            (case.zero[next], *case.zero.last_mut()?) = (high.clone(), low.clone());
            case.zero[next][0] += carry;
            case.zero.last_mut()?[0] -= carry * stride;
            if case.by_dimension(next, budget)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// The row as `stride * high + low`, with the values that `low / stride` can have if they are few.
    fn split(&self, row: &Row, stride: i128) -> Option<(i128, Row, Row, Interval)> {
        if stride < 2 {
            return None;
        }
        let high: Row = row.iter().map(|factor| (factor + stride / 2).div_euclid(stride)).collect();
        let low: Row = row.iter().zip(&high).map(|(factor, high)| factor - high * stride).collect();
        let (mut least, mut most) = (0i128, 0i128);
        for (factor, range) in low.iter().zip(&self.ranges).filter(|(factor, _)| **factor != 0) {
            let (a, b) = (factor.checked_mul(range.lo)?, factor.checked_mul(range.hi)?);
            (least, most) = (least.checked_add(a.min(b))?, most.checked_add(a.max(b))?);
        }
        let carries = Interval { lo: -least.checked_neg()?.div_euclid(stride), hi: most.div_euclid(stride) };
        (carries.count() <= MOST_CARRIES).then_some((stride, high, low, carries))
    }

    fn with_ranges(mut self) -> System {
        for (k, range) in self.ranges.iter().enumerate().skip(1) {
            for (factor, constant) in [(1, -range.lo), (-1, range.hi)] {
                let mut row = vec![0; self.ranges.len()];
                (row[0], row[k]) = (constant, factor);
                self.not_negative.push(row);
            }
        }
        self
    }

    fn solve(mut self, budget: &mut usize) -> Option<bool> {
        loop {
            *budget = budget.checked_sub(self.not_negative.len() + 1)?;
            while let Some(row) = self.zero.pop() {
                if !self.substitute(row)? {
                    return Some(false);
                }
            }
            if !self.tighten()? {
                return Some(false);
            }
            if self.zero.is_empty() {
                let Some(unknown) = self.cheapest_unknown() else { return Some(true) };
                self.project(unknown, budget)?;
            }
        }
    }

    /// Removes an equation and one unknown, by Euclid's algorithm. Returns whether the equation can hold.
    fn substitute(&mut self, mut row: Row) -> Option<bool> {
        loop {
            let Some(k) = (1..row.len()).filter(|&k| row[k] != 0).min_by_key(|&k| row[k].unsigned_abs()) else {
                return Some(row[0] == 0);
            };
            let is_alone = (1..row.len()).all(|other| other == k || row[other] == 0);
            if is_alone && row[0] % row[k] != 0 {
                return Some(false);
            }
            // `x[k]` becomes `x[k] - Σ quotient * x`, which maps integers onto integers.
            let mut quotients: Row = row.iter().map(|factor| factor / row[k]).collect();
            quotients[k] = 0;
            for other in self.zero.iter_mut().chain(&mut self.not_negative).chain([&mut row]) {
                let factor = other[k];
                for (term, quotient) in other.iter_mut().zip(&quotients).filter(|_| factor != 0) {
                    *term = term.checked_sub(factor.checked_mul(*quotient)?)?;
                }
            }
            if (0..row.len()).all(|other| other == k || row[other] == 0) {
                self.zero.iter_mut().chain(&mut self.not_negative).for_each(|other| other[k] = 0);
                return Some(true);
            }
        }
    }

    /// Rounds each inequality, keeps the strongest of those alike, and finds pairs that make an equation. Returns
    /// whether they can still hold.
    fn tighten(&mut self) -> Option<bool> {
        let rows = &mut self.not_negative;
        for row in rows.iter_mut() {
            match row[1..].iter().try_fold(0, |so_far, factor| Some(gcd(so_far, factor.checked_abs()?)))? {
                0 if row[0] < 0 => return Some(false),
                0 | 1 => {}
                divisor => row.iter_mut().for_each(|term| *term = term.div_euclid(divisor)),
            }
        }
        rows.retain(|row| row[1..].iter().any(|factor| *factor != 0));
        rows.sort_unstable_by(|a, b| (&a[1..], a[0]).cmp(&(&b[1..], b[0])));
        rows.dedup_by(|weaker, stronger| weaker[1..] == stronger[1..]);
        for row in rows.iter() {
            let opposite = rows.binary_search_by(|other| other[1..].iter().copied().cmp(row[1..].iter().map(|it| -it)));
            match opposite.map_or(Some(1), |other| row[0].checked_add(rows[other][0]))? {
                ..0 => return Some(false),
                0 => self.zero.push(row.clone()),
                _ => {}
            }
        }
        Some(true)
    }

    /// One whose projection is exact, if there is one, and makes few rows.
    fn cheapest_unknown(&self) -> Option<usize> {
        let cost = |k: usize| {
            let side = |sign: i128| self.not_negative.iter().map(move |row| row[k] * sign).filter(|factor| *factor > 0);
            let ([below, above], is_exact) = ([1, -1].map(|it| side(it).count()), |it| side(it).all(|it| it == 1));
            (below + above > 0).then(|| (!(is_exact(1) || is_exact(-1)), below * above, k))
        };
        (1..self.ranges.len()).filter_map(cost).min().map(|(.., k)| k)
    }

    /// Fourier-Motzkin elimination.
    fn project(&mut self, k: usize, budget: &mut usize) -> Option<()> {
        let bounds: Vec<Row> = self.not_negative.extract_if(.., |row| row[k] != 0).collect();
        for lower in bounds.iter().filter(|row| row[k] > 0) {
            for upper in bounds.iter().filter(|row| row[k] < 0) {
                *budget = budget.checked_sub(1)?;
                let term = |(a, b): (&i128, &i128)| a.checked_mul(-upper[k])?.checked_add(b.checked_mul(lower[k])?);
                self.not_negative.push(lower.iter().zip(upper).map(term).collect::<Option<_>>()?);
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn holds_somewhere(system: &System) -> bool {
        (0..7i128.pow(4)).any(|code| {
            let point: Vec<i128> = [1].into_iter().chain((0..4).map(|k| code / 7i128.pow(k) % 7 - 2)).collect();
            let value = |row: &Row| row.iter().zip(&point).map(|(a, x)| a * x).sum::<i128>();
            system.zero.iter().all(|row| value(row) == 0) && system.not_negative.iter().all(|row| value(row) >= 0)
        })
    }

    #[test]
    fn a_system_with_a_solution_is_never_refuted_and_most_others_are() {
        let factor = prop::sample::select(vec![0, 0, 0, 1, 1, -1, -1, 2, -3, 7, -7, 8, 49]);
        let rows = |count| prop::collection::vec(prop::collection::vec(factor.clone(), 5), count);
        let (mut runner, systems) = (proptest::test_runner::TestRunner::deterministic(), (rows(0..3), rows(0..4)));
        let (mut hopeless, mut refuted) = (0, 0);
        for _ in 0..1500 {
            let (zero, not_negative) = proptest::strategy::ValueTree::current(&systems.new_tree(&mut runner).unwrap());
            let ranges = [vec![Interval { lo: 1, hi: 1 }], vec![Interval { lo: -2, hi: 4 }; 4]].concat();
            let system = System { ranges, zero, not_negative };
            let (truth, answer) = (holds_somewhere(&system), system.may_hold());
            assert!(answer || !truth, "{system:?}");
            (hopeless, refuted) = (hopeless + u32::from(!truth), refuted + u32::from(!answer));
        }
        assert!(hopeless > 200 && refuted * 100 > hopeless * 95, "{refuted} of {hopeless}");
    }
}
