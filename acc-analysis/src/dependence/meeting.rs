//! Two accesses as one system of constraints: both are reached, and they name one element.

use super::omega::{Row, System};
use crate::limits::spend;
use crate::ranges::{Access, Atom, Interval, Spread};

/// How many conditions with `!=` are followed for each access. Each doubles the work.
const MOST_CASES: usize = 2;

/// `Σ factor * (second's atom - first's atom) >= least`.
#[derive(Clone, Debug)]
pub struct Lead {
    pub terms: Vec<(Atom, i128)>,
    pub least: i128,
}

pub struct Meeting {
    /// The atoms before this one have one value for both accesses.
    first_own: Atom,
    /// What each unknown but the first stands for: an atom, and the access that it belongs to.
    unknowns: Vec<(Atom, usize)>,
    system: System,
    /// Each is either positive or negative.
    nonzero: Vec<Row>,
}

impl Meeting {
    /// None if they cannot meet, wherever they stand.
    pub fn of(accesses: [&Access; 2], first_own: Atom) -> Option<Meeting> {
        if accesses[0].range.intersect(accesses[1].range).is_empty() {
            return None;
        }
        spend(10 + 3 * (accesses[0].path.len() + accesses[1].path.len()));
        let system = System { ranges: vec![Interval { lo: 1, hi: 1 }], ..System::default() };
        let mut meeting = Meeting { first_own, unknowns: vec![], system, nonzero: vec![] };
        for (side, access) in accesses.into_iter().enumerate() {
            let terms = access.path.iter().chain(&access.nonzero).chain([&access.index]).flat_map(|form| &form.terms);
            for (atom, range) in terms.map(|term| (term.0, term.2)).chain(access.counters.iter().copied()) {
                let k = meeting.unknown(atom, side).unwrap_or_else(|| {
                    meeting.unknowns.push((atom, meeting.owner(atom, side)));
                    meeting.system.ranges.push(range);
                    meeting.unknowns.len()
                });
                meeting.system.ranges[k] = meeting.system.ranges[k].intersect(range);
            }
        }
        let [first, second] = [0, 1].map(|side| meeting.row(&accesses[side].index, side));
        meeting.system.zero.push(first.iter().zip(second).map(|(a, b)| a - b).collect());
        for (side, access) in accesses.into_iter().enumerate() {
            let rows: Vec<Row> = access.path.iter().map(|form| meeting.row(form, side)).collect();
            meeting.system.not_negative.extend(rows);
            let rows: Vec<Row> = access.nonzero.iter().take(MOST_CASES).map(|form| meeting.row(form, side)).collect();
            meeting.nonzero.extend(rows);
        }
        (!meeting.system.ranges.iter().any(|range| range.is_empty())).then_some(meeting)
    }

    /// Whether they may meet with equal values of some atoms, and with the second ahead as each lead says.
    pub fn is_possible(&self, equal: &[Atom], leads: &[Lead]) -> bool {
        let mut system = self.system.clone();
        // What cannot be said is left out, which only allows more.
        system.zero.extend(equal.iter().filter_map(|&atom| self.difference(&[(atom, 1)], 0)));
        system.not_negative.extend(leads.iter().filter_map(|lead| self.difference(&lead.terms, lead.least)));
        may_hold_apart_from_zero(system, &self.nonzero)
    }

    fn difference(&self, terms: &[(Atom, i128)], less: i128) -> Option<Row> {
        let mut row = vec![0; self.system.ranges.len()];
        row[0] = -less;
        for &(atom, factor) in terms {
            row[self.unknown(atom, 0)?] -= factor;
            row[self.unknown(atom, 1)?] += factor;
        }
        Some(row)
    }

    fn row(&self, form: &Spread, side: usize) -> Row {
        let mut row = vec![0; self.system.ranges.len()];
        row[0] = form.constant;
        for &(atom, factor, _) in &form.terms {
            row[self.unknown(atom, side).expect("each atom of an access has an unknown")] = factor;
        }
        row
    }

    fn owner(&self, atom: Atom, side: usize) -> usize {
        if atom < self.first_own { 0 } else { side }
    }

    fn unknown(&self, atom: Atom, side: usize) -> Option<usize> {
        self.unknowns.iter().position(|it| *it == (atom, self.owner(atom, side))).map(|k| k + 1)
    }
}

fn may_hold_apart_from_zero(system: System, nonzero: &[Row]) -> bool {
    let Some((row, rest)) = nonzero.split_first() else { return system.may_hold() };
    system.may_hold()
        && [1, -1].into_iter().any(|sign| {
            let (mut case, mut positive) = (system.clone(), row.iter().map(|term| sign * term).collect::<Row>());
            positive[0] -= 1;
            case.not_negative.push(positive);
            may_hold_apart_from_zero(case, rest)
        })
}
