//! Finds the order in which a candidate beats the scalars, however the test is spelt, by trying each way in which
//! their keys can compare.

use super::history::Event;
use super::selection::{Candidate, Key, Nan};
use crate::scalar::{Id, Literal, Term};
use acc_ir::{Expr, Op, Stmt, Ty, Value};
use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap, HashSet};

const MOST_KEYS: usize = 3;
const MOST_GUARDS: usize = 5;

pub struct Order {
    pub keys: Vec<Key>,
    pub ties_go_late: bool,
    pub nan: Nan,
}

/// The assignments and checks of one stretch of code.
pub struct Step<'s, 'h, 'a> {
    pub candidate: &'s mut Candidate<'h, 'a>,
    pub events: Vec<&'s Event<'a>>,
}

/// What the tests of a step are made of.
#[derive(Default)]
struct Atoms {
    seen: HashSet<Id>,
    /// Each as the scalars have it.
    keys: Vec<(Id, Expr)>,
    /// Each with its operation, its key, and whether the candidate is on the left.
    comparisons: Vec<(Id, Op, usize, bool)>,
    /// The conditions that owe nothing to the scalars.
    guards: Vec<Id>,
    /// A scalar that tells whether any candidate has been taken, with the value that says so.
    flag: Option<(Id, bool)>,
    /// The conditions around the whole step.
    common: Vec<Literal>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Dropped,
    Taken,
    Panics,
}

/// How each key of the candidate compares with that of the scalars.
type Outcome = Vec<Option<Ordering>>;

impl Order {
    pub fn of(mut step: Step) -> Option<Order> {
        let atoms = step.atoms()?;
        let floats: Vec<usize> = (0..atoms.keys.len()).filter(|&key| atoms.keys[key].1.ty.is_float()).collect();
        let outcomes = (0..atoms.keys.len()).fold(vec![Outcome::new()], |outcomes, key| {
            let ways = [Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater), None];
            let ways = &ways[..3 + usize::from(floats.contains(&key))];
            outcomes.iter().flat_map(|outcome| ways.iter().map(move |way| [&outcome[..], &[*way]].concat())).collect()
        });
        let mut rule = None;
        for guards in 0..1 << atoms.guards.len() {
            let fates = |is_first| {
                outcomes.iter().map(|it| step.fate(&atoms, guards, is_first, it)).collect::<Option<Vec<_>>>()
            };
            let (first, later) = (fates(true)?, fates(false)?);
            checks_alike(first.iter().chain(&later)).then_some(())?;
            let [first, later] = [first, later].map(|rows| rows.into_iter().map(|(fate, _)| fate).collect::<Vec<_>>());
            if first.iter().chain(&later).any(|fate| *fate != Fate::Dropped) {
                let takes_first = atoms.flag.is_none() || first.iter().all(|fate| *fate == Fate::Taken);
                (takes_first && *rule.get_or_insert_with(|| later.clone()) == later).then_some(())?;
            }
        }
        let (ordered, unordered): (Vec<_>, Vec<_>) =
            outcomes.iter().zip(rule?).partition(|(it, _)| !it.contains(&None));
        let (keys, ties_go_late) = lexicographic(ordered)?;
        let nan = match unordered.first() {
            None => Nan::Loses,
            Some((_, fate)) if floats != [keys[0].0] || unordered.iter().any(|(_, other)| other != fate) => {
                return None;
            }
            Some((_, Fate::Taken)) => Nan::Passes,
            Some(_) if atoms.flag.is_some() => Nan::Sticks,
            Some(_) => Nan::Loses,
        };
        // A kernel tests for NaN where the scalars may be half assigned, and a load would then be unchecked.
        let loads = |node: &Expr| matches!(node.kind, acc_ir::ExprKind::Load { .. });
        let lists: HashSet<_> =
            step.events.iter().filter(|it| matches!(it.stmt, Stmt::Assign(..))).map(|it| it.list).collect();
        (nan == Nan::Loses || !atoms.keys[keys[0].0].1.any(&loads) || lists.len() == 1).then_some(())?;
        let keys = keys.into_iter().map(|(key, is_max)| Key { value: atoms.keys[key].1.clone(), is_max }).collect();
        Some(Order { keys, ties_go_late, nan })
    }
}

/// Whether a thread makes each check of a candidate that the plain loop makes. It takes those that the plain loop
/// takes, and others, since its own best may be worse.
fn checks_alike<'r>(rows: impl Iterator<Item = &'r (Fate, HashSet<Id>)> + Clone) -> bool {
    rows.clone().all(|(fate, made)| {
        let mut rivals = rows
            .clone()
            .filter(|(other, _)| *other == Fate::Taken || (*fate, *other) == (Fate::Dropped, Fate::Dropped));
        *fate == Fate::Panics || rivals.all(|(_, others)| made.is_subset(others))
    })
}

/// The keys in the order in which they decide, each with whether the greater wins; and whether a tie is taken.
fn lexicographic(mut rows: Vec<(&Outcome, Fate)>) -> Option<(Vec<(usize, bool)>, bool)> {
    let mut keys = vec![];
    while rows.len() > 1 {
        let decides = |&(key, is_max): &(usize, bool)| {
            let wanted = |way| if (way == Some(Ordering::Greater)) == is_max { Fate::Taken } else { Fate::Dropped };
            let mut unequal = rows.iter().filter(|(outcome, _)| outcome[key] != Some(Ordering::Equal)).peekable();
            unequal.peek().is_some() && unequal.all(|(outcome, fate)| *fate == wanted(outcome[key]))
        };
        let (key, is_max) = (0..rows[0].0.len()).flat_map(|key| [(key, false), (key, true)]).find(decides)?;
        rows.retain(|(outcome, _)| outcome[key] == Some(Ordering::Equal));
        keys.push((key, is_max));
    }
    (rows[0].1 != Fate::Panics).then_some((keys, rows[0].1 == Fate::Taken))
}

impl Step<'_, '_, '_> {
    fn atoms(&mut self) -> Option<Atoms> {
        let (events, terms) = (self.events.clone(), &self.candidate.history.terms);
        let is_common = |it: &Literal| !terms.is_tainted(it.0) && events.iter().all(|event| event.path.contains(it));
        let mut atoms =
            Atoms { common: events[0].path.iter().copied().filter(is_common).collect(), ..Atoms::default() };
        for event in events {
            event.path.iter().try_for_each(|(condition, _)| self.dissect(*condition, &mut atoms))?;
            if self.candidate.history.terms.is_tainted(event.value) {
                self.dissect(event.value, &mut atoms)?;
            }
        }
        (atoms.keys.len() <= MOST_KEYS && atoms.guards.len() <= MOST_GUARDS).then_some(atoms)
    }

    fn dissect(&mut self, id: Id, atoms: &mut Atoms) -> Option<()> {
        if !atoms.seen.insert(id) || atoms.common.iter().any(|(condition, _)| *condition == id) {
            return Some(());
        }
        match self.candidate.history.terms.get(id).clone() {
            Term::Const(_) => {}
            _ if !self.candidate.history.terms.is_tainted(id) => atoms.guards.push(id),
            Term::Own(_) if atoms.flag.is_none() => {
                let taken = self.candidate.taken(id);
                let Term::Const(value) = self.candidate.history.terms.get(taken) else { return None };
                atoms.flag = Some((id, (value.ty() == Ty::Bool).then_some(value.is_true())?));
            }
            Term::Op(op @ (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge), sides)
                if let Some(held) = (0..2).find(|&side| self.candidate.taken(sides[side]) == sides[1 - side]) =>
            {
                if atoms.keys.iter().all(|(key, _)| *key != sides[held]) {
                    atoms.keys.push((sides[held], self.candidate.written_out(sides[held], &mut 0)?));
                }
                atoms.comparisons.push((
                    id,
                    op,
                    atoms.keys.iter().position(|(key, _)| *key == sides[held])?,
                    held == 1,
                ));
            }
            Term::Op(_, operands) => operands.into_iter().try_for_each(|operand| self.dissect(operand, atoms))?,
            _ => return None,
        }
        Some(())
    }

    /// With the checks of the candidate that are made. `None` if only some scalars are assigned.
    fn fate(&self, atoms: &Atoms, guards: u32, is_first: bool, outcome: &Outcome) -> Option<(Fate, HashSet<Id>)> {
        let compared = atoms.comparisons.iter().map(|&(id, op, key, is_left)| {
            let candidate = Value::float(Ty::F64, outcome[key].map_or(f64::NAN, |way| (way as i8).into()));
            let sides = if is_left { [candidate, Value::zero(Ty::F64)] } else { [Value::zero(Ty::F64), candidate] };
            (id, op.apply(&sides).is_true())
        });
        let guards = atoms.guards.iter().enumerate().map(|(bit, guard)| (*guard, guards >> bit & 1 == 1));
        let flag = atoms.flag.map(|(flag, taken)| (flag, taken != is_first));
        let truths = compared.chain(guards).chain(flag).chain(atoms.common.iter().copied());
        let mut known: HashMap<Id, Value> = truths.map(|(id, truth)| (id, Value::bool(truth))).collect();
        let (mut assigned, mut checks) = (BTreeSet::new(), HashSet::new());
        for event in &self.events {
            let is_reached = event.path.iter().try_fold(true, |so_far, &(condition, side)| {
                Some(so_far && self.evaluate(condition, &mut known)?.is_true() == side)
            });
            match event.stmt {
                _ if !is_reached? => {}
                Stmt::Assign(var, _) => _ = assigned.insert(*var),
                _ if !self.candidate.history.terms.is_tainted(event.value) => _ = checks.insert(event.value),
                _ if !self.evaluate(event.value, &mut known)?.is_true() => return Some((Fate::Panics, checks)),
                _ => {}
            }
        }
        match assigned.len() {
            0 => Some((Fate::Dropped, checks)),
            count => (count == self.candidate.scalars()).then_some((Fate::Taken, checks)),
        }
    }

    /// A guard is taken for a `bool`, so only the operands of logic may be guards.
    fn evaluate(&self, id: Id, known: &mut HashMap<Id, Value>) -> Option<Value> {
        if let Some(value) = known.get(&id) {
            return Some(*value);
        }
        let terms = &self.candidate.history.terms;
        let (op, ids) = match terms.get(id) {
            Term::Const(value) => return Some(*value),
            Term::Op(op, ids) => (*op, ids),
            _ => return None,
        };
        let operands = ids.iter().map(|id| self.evaluate(*id, known)).collect::<Option<Vec<_>>>()?;
        let is_guard = |id: &Id| !terms.is_tainted(*id) && !matches!(terms.get(*id), Term::Const(_));
        let is_exact = match op {
            Op::Not | Op::And | Op::Or | Op::Xor => operands.iter().all(|it| it.ty() == Ty::Bool),
            Op::Select => !ids[1..].iter().all(is_guard) && operands[1].ty() == operands[2].ty(),
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Cast(_) | Op::Neg | Op::Sub => {
                !ids.iter().any(is_guard)
            }
            _ => false,
        };
        is_exact.then(|| *known.entry(id).or_insert(op.apply(&operands)))
    }
}
