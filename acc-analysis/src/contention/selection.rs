//! Scalars that all take new values at once, when a candidate beats the one that they hold: an argmin and its kin.

use super::history::{Event, History, Subject};
use super::order::{Order, Step};
use crate::outline::Outline;
use crate::scalar::{Id, Term};
use acc_ir::{Expr, ExprKind, Label, Op, Stmt, VarId, walk};
use std::collections::{BTreeSet, HashMap};

/// Of a key, once it is written out.
const MOST_NODES: usize = 256;

/// A thread that takes its points in source order may run the nest's own statements on copies of the scalars. Of
/// two threads that have assigned them, the keys tell which wins, and then the places of the points that did.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// Indices of carried scalars.
    pub scalars: Vec<usize>,
    /// The first that differs decides.
    pub keys: Vec<Key>,
    pub ties_go_late: bool,
    pub nan: Nan,
    /// In a search, the block that a hit leaves. No point after the first hit counts, nor do its faults.
    pub exit: Option<Label>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// Over the scalars, inputs, and arrays that the nest only reads. Its loads are in range once a point has won.
    pub value: Expr,
    pub is_max: bool,
}

/// What becomes of a candidate whose first key is NaN. If one is taken, only the plain loop knows the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nan {
    /// It is never taken.
    Loses,
    /// It may be taken, and is then never replaced.
    Sticks,
    /// It may be taken, and replaced.
    Passes,
    /// Only at build time: the first call finds the order, if there is one.
    Unknown,
}

/// The selections among the carried scalars, each of which has a scalar that `needs_one`.
///
/// If the types are guesses, a test that depends on them, or on a routine, is taken on trust. It then has no keys.
pub fn selections(outline: &Outline, needs_one: impl Fn(usize) -> bool, is_guessing: bool) -> Vec<Selection> {
    let carried = &outline.nest.carried;
    if !(0..carried.len()).any(&needs_one) {
        return vec![];
    }
    let mut groups: Vec<BTreeSet<usize>> = vec![];
    for source in carried {
        let reached = reached_from(&outline.nest.body, source.var);
        let mut group: BTreeSet<usize> = (0..carried.len()).filter(|&k| reached.contains(&carried[k].var)).collect();
        let others: Vec<_> = groups.extract_if(.., |other| !other.is_disjoint(&group)).collect();
        group.extend(others.into_iter().flatten());
        groups.push(group);
    }
    groups.retain(|group| group.iter().any(|&k| needs_one(k)));
    groups.into_iter().filter_map(|group| Selection::of(outline, group.into_iter().collect(), is_guessing)).collect()
}

/// The variables that one may flow into, by data or by the conditions around their assignments.
fn reached_from(body: &[Stmt], source: VarId) -> BTreeSet<VarId> {
    let (mut reached, mut count) = (BTreeSet::from([source]), 0);
    while std::mem::replace(&mut count, reached.len()) < reached.len() {
        walk(body, &mut |stmt| {
            let is_reached = |node: &Expr| matches!(node.kind, ExprKind::Var(var) if reached.contains(&var));
            match stmt {
                _ if !stmt.exprs().iter().any(|expr| expr.any(&is_reached)) => {}
                Stmt::Let(var, _) => _ = reached.insert(*var),
                _ => reached.extend(crate::outline::assigned_in(std::slice::from_ref(stmt))),
            }
        });
    }
    reached
}

impl Selection {
    fn of(outline: &Outline, scalars: Vec<usize>, is_guessing: bool) -> Option<Selection> {
        let vars: Vec<VarId> = scalars.iter().map(|&k| outline.nest.carried[k].var).collect();
        let mut history = History::of(outline, Subject::Scalars(&vars))?;
        let (events, mut found) = (std::mem::take(&mut history.events), None::<Selection>);
        for stretch in events.chunk_by(|a, b| a.stretch == b.stretch) {
            let mut candidate = Candidate::of(&mut history, outline, &vars, stretch)?;
            let mut is_state_check = |check: &&Event| {
                let afterwards = candidate.taken(check.value);
                let is_made =
                    |event: &Event| !matches!(event.stmt, Stmt::Assign(..)) || event.proven.contains(&afterwards);
                candidate.written_out(check.value, &mut 0).is_some() && stretch.iter().all(is_made)
            };
            // What only tests the scalars, and has been tested of each candidate, can fail only for their first values.
            let events =
                stretch.iter().filter(|it| matches!(it.stmt, Stmt::Assign(..)) || !is_state_check(it)).collect();
            let order = Order::of(Step { candidate: &mut candidate, events });
            let trusted = || Order { keys: vec![], ties_go_late: false, nan: Nan::Unknown };
            let Order { keys, ties_go_late, nan } =
                order.or_else(|| (is_guessing && is_doubtful(&history, stretch)).then(trusted))?;
            let selection = Selection { scalars: scalars.clone(), keys, ties_go_late, nan, exit: None };
            found.get_or_insert_with(|| selection.clone()).agrees_with(&selection).then_some(())?;
        }
        found
    }

    fn agrees_with(&self, other: &Selection) -> bool {
        let without_sites = |key: &Key| {
            let mut key = key.clone();
            key.value.walk_mut(&mut |node| {
                if let ExprKind::Load { site, .. } | ExprKind::Unlinked(site, _) = &mut node.kind {
                    site.0 = 0;
                }
            });
            key
        };
        (self.ties_go_late, self.nan) == (other.ties_go_late, other.nan)
            && self.keys.iter().map(without_sites).eq(other.keys.iter().map(without_sites))
    }
}

/// Whether the scalars go into a call, a cast or a float in the conditions of these events.
fn is_doubtful(history: &History, events: &[Event]) -> bool {
    let mut pending: Vec<Id> = events.iter().flat_map(|event| &event.path).map(|(condition, _)| *condition).collect();
    let mut seen = std::collections::HashSet::new();
    while let Some(id) = pending.pop() {
        match history.terms.get(id) {
            _ if !history.terms.is_tainted(id) || !seen.insert(id) => {}
            Term::Call(..) | Term::Op(Op::Cast(_), _) => return true,
            _ if history
                .origins
                .get(&id)
                .is_some_and(|it| it.children().iter().any(|operand| operand.ty.is_float())) =>
            {
                return true;
            }
            Term::Op(_, operands) => pending.extend(operands),
            _ => {}
        }
    }
    false
}

/// The values that one stretch of code may give the scalars.
pub(super) struct Candidate<'h, 'a> {
    pub history: &'h mut History<'a>,
    /// Each scalar as it was before the stretch, with its variable.
    held: Vec<(Id, Expr)>,
    /// What terms become if the candidate is taken.
    replaced: HashMap<Id, Id>,
}

impl<'h, 'a> Candidate<'h, 'a> {
    fn of(history: &'h mut History<'a>, outline: &Outline, vars: &[VarId], stretch: &[Event]) -> Option<Self> {
        let (mut held, mut replaced) = (vec![], HashMap::new());
        for (&var, &own) in vars.iter().zip(&stretch[0].before) {
            let assigns = |event: &&Event| matches!(event.stmt, Stmt::Assign(it, _) if *it == var);
            let first = stretch.iter().find(assigns).filter(|first| !history.terms.is_tainted(first.value))?;
            stretch.iter().filter(assigns).all(|event| event.value == first.value).then_some(())?;
            // At build time the variable's type is a guess, and that of its value a better one.
            let ty = first.stmt.exprs().first().map_or(outline.nest.vars[var.0].ty, |value| value.ty);
            held.push((own, Expr::var(var, ty)));
            replaced.insert(own, first.value);
        }
        Some(Candidate { history, held, replaced })
    }

    pub fn scalars(&self) -> usize {
        self.held.len()
    }

    /// The term, with the candidate in place of the scalars.
    pub fn taken(&mut self, id: Id) -> Id {
        if let Some(known) = self.replaced.get(&id) {
            return *known;
        }
        let term = match self.history.terms.get(id).clone() {
            _ if !self.history.terms.is_tainted(id) => return id,
            Term::Load { array, version, index } => Term::Load { array, version, index: self.taken(index) },
            Term::Call(name, operands) => Term::Call(name, operands.into_iter().map(|it| self.taken(it)).collect()),
            Term::Op(op, operands) => Term::Op(op, operands.into_iter().map(|it| self.taken(it)).collect()),
            _ => return id,
        };
        let taken = self.history.terms.add(term);
        self.replaced.insert(id, taken);
        taken
    }

    /// The term as an expression, if it depends on no point but through the scalars.
    pub fn written_out(&self, id: Id, nodes: &mut usize) -> Option<Expr> {
        *nodes += 1;
        let mut each = |ids: &[Id]| ids.iter().map(|id| self.written_out(*id, nodes)).collect::<Option<Vec<_>>>();
        let like_origin = |operands: Vec<Expr>| {
            let mut expr = (*self.history.origins.get(&id)?).clone();
            expr.children_mut().iter_mut().zip(operands).for_each(|(child, operand)| *child = operand);
            Some(expr)
        };
        let expr = match self.history.terms.get(id) {
            Term::Own(_) => self.held.iter().find(|(own, _)| *own == id)?.1.clone(),
            Term::Const(_) | Term::Input(_) => like_origin(vec![])?,
            Term::Load { version: 0, index, .. } => like_origin(each(&[*index])?)?,
            Term::Call(_, operands) => like_origin(each(operands)?)?,
            Term::Op(op, operands) => Expr::op(*op, each(operands)?),
            _ => return None,
        };
        (*nodes <= MOST_NODES).then_some(expr)
    }
}
