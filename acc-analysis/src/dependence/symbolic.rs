//! The test that knows no values. It refuses what is proven or hopeless, and names what a launch has left to check.

use super::accesses::{self, Access, Reach};
use super::delinearise::{Dimension, Subscript, distances};
use super::diophantine::gcd;
use super::is_vouched_for;
use crate::Obstacle;
use crate::limits::{out_of_budget, spend};
use crate::outline::Level;
use crate::symbolic::{Meaning, Nature, Polynomial, Symbols};
use acc_ir::{Site, VarId};
use std::cell::RefCell;
use std::collections::HashMap;

pub struct Dependences<'a> {
    symbols: Symbols<'a>,
    band: &'a [Level<'a>],
    accesses: Vec<Access>,
    /// By depth: the loop runs once at most.
    single: Vec<bool>,
    /// By the depth of a loop and the axes around it. Each plan asks again.
    answers: RefCell<HashMap<(usize, Vec<VarId>), Answer>>,
}

type Answer = Result<Vec<String>, Obstacle>;

/// What comparing two accesses takes from the budget.
const PAIR_STEPS: usize = 20;

/// What a write and another access do to one loop.
enum Verdict {
    /// They stay apart if these guards hold.
    Apart(Vec<String>),
    /// They meet if both are reached, at this distance if it is constant.
    Meet(Option<i128>),
    /// No launch could tell them apart.
    Hopeless,
}

/// The loop under test, among the others.
struct Question {
    var: VarId,
    /// The axes around it, which have the same values in both iterations.
    pinned: Vec<VarId>,
    /// All the loops around it.
    outer: Vec<VarId>,
}

impl<'a> Dependences<'a> {
    pub fn new(mut symbols: Symbols<'a>, band: &'a [Level<'a>]) -> Self {
        let accesses = accesses::collect(&mut symbols);
        let single = band.iter().map(|level| symbols.trips(level.counted).as_constant().is_some_and(|n| n <= 1));
        Dependences { single: single.collect(), symbols, band, accesses, answers: RefCell::default() }
    }

    /// The guards under which the loop at `depth` can be an axis beside those of `axes` that are around it.
    pub fn test(&self, axes: &[usize], depth: usize) -> Result<Vec<String>, Obstacle> {
        if self.single[depth] || is_vouched_for(self.band, axes, depth) {
            return Ok(vec![]);
        }
        let var_at = |depth: usize| self.band[depth].counted.var;
        let question = Question {
            var: var_at(depth),
            pinned: (0..depth).filter(|outer| axes.contains(outer)).map(var_at).collect(),
            outer: (0..depth).map(var_at).collect(),
        };
        let mut answers = self.answers.borrow_mut();
        answers.entry((depth, question.pinned.clone())).or_insert_with(|| self.answer(depth, &question)).clone()
    }

    fn answer(&self, depth: usize, question: &Question) -> Answer {
        let (mut guards, mut doubt) = (vec![], None);
        for (write, other) in self.pairs() {
            if !spend(PAIR_STEPS) {
                return Err(out_of_budget(self.symbols.outline.nest));
            }
            let sites = || (self.site(write).clone(), self.site(other).clone());
            match self.compare(write, other, question) {
                Verdict::Apart(more) => guards.extend(more),
                Verdict::Meet(distance) if are_reached_together(write, other) => {
                    let sign = if self.band[depth].counted.reverse { -1 } else { 1 };
                    let distance = distance.and_then(|distance| i64::try_from(sign * distance).ok());
                    let (other_writes, (write, other)) = (other.writes, sites());
                    return Err(Obstacle::Carried { write, other, other_writes, distance });
                }
                Verdict::Meet(_) if write.reach.max(other.reach) < Reach::Data => guards.push(self.apart(write, other)),
                Verdict::Meet(_) | Verdict::Hopeless => doubt = doubt.or_else(|| Some(sites())),
            }
        }
        doubt.map_or(Ok(guards), |(write, other)| Err(Obstacle::MayOverlap { write, other }))
    }

    /// Each write with each access to its array. Reads come first, since they explain a dependence best.
    fn pairs(&self) -> impl Iterator<Item = (&Access, &Access)> {
        [false, true].into_iter().flat_map(move |other_writes| {
            self.accesses.iter().enumerate().filter(|(_, write)| write.writes).flat_map(move |(position, write)| {
                let others = &self.accesses[if other_writes { position } else { 0 }..];
                let is_peer = move |other: &&Access| other.array == write.array && other.writes == other_writes;
                others.iter().filter(is_peer).map(move |other| (write, other))
            })
        })
    }

    fn compare(&self, write: &Access, other: &Access, question: &Question) -> Verdict {
        let guarded = || Verdict::Apart(vec![self.apart(write, other)]);
        let nature = write.origin.nature.max(other.origin.nature);
        let moves = |access: &Access| {
            let is_tested = |meaning: &Meaning| matches!(meaning, Meaning::Counter { var, .. } if *var == question.var);
            access.index.symbols().any(|symbol| is_tested(self.symbols.meaning(symbol)))
        };
        if nature == Nature::Data || nature == Nature::Confined && !(moves(write) && moves(other)) {
            return Verdict::Hopeless;
        }
        if write.index == other.index && !write.origin.loops.contains(&question.var) {
            // `if i == 0 { a[0] = x }` picks one iteration. An inequality, or an update in place, suggests many.
            return match write.steered_by.contains(&question.var) {
                true if write.reach == Reach::Pattern && other.writes => guarded(),
                false if nature < Nature::Called && write.reach.max(other.reach) < Reach::Pattern => {
                    Verdict::Meet(None)
                }
                _ => Verdict::Hopeless,
            };
        }
        let [Some(ours), Some(theirs)] = [write, other].map(|it| Subscript::of(&it.index, &self.symbols)) else {
            return guarded();
        };
        if ours.dimensions != theirs.dimensions || !moves(write) {
            return guarded();
        }
        let first = ours.dimensions.iter().take_while(|dimension| question.pinned.contains(&dimension.var)).count();
        let gap = ours.offset.plus(-1, &theirs.offset);
        self.compare_rows(&ours.dimensions[first..], &gap, question).unwrap_or_else(guarded)
    }

    /// For two indices with the same strides, whose offsets differ by `gap`. `None` leaves it to the launch.
    fn compare_rows(&self, dimensions: &[Dimension], gap: &Polynomial, question: &Question) -> Option<Verdict> {
        let tested = dimensions.iter().position(|dimension| dimension.var == question.var)?;
        let Some(distances) = distances(dimensions, gap) else { return self.compare_offsets(dimensions, gap) };
        let is_pinned = |position: usize| question.pinned.contains(&dimensions[position].var);
        if (0..dimensions.len()).any(|position| distances[position] != 0 && is_pinned(position)) {
            return None;
        }
        // A dependence that also needs another iteration of an outer loop is not this loop's own.
        let is_outer = |position: usize| question.outer.contains(&dimensions[position].var);
        if distances[tested] != 0 {
            let own = (0..dimensions.len()).all(|position| distances[position] == 0 || !is_outer(position));
            return Some(if own { Verdict::Meet(Some(distances[tested])) } else { Verdict::Hopeless });
        }
        let mut guards = vec![];
        for inner in 1..dimensions.len() {
            let (row, column) = (&dimensions[inner - 1], &dimensions[inner]);
            let width = column.steps_in(row)?;
            let room = width.plus(-1, &column.trips).as_constant();
            let spills = room.is_some_and(|room| room < 0) || width.as_constant() == Some(1) && column.allows(1);
            let both_move = row.allows(1) && !is_pinned(inner - 1) && !is_pinned(inner);
            if spills && both_move && gap.is_zero() && (inner - 1..=inner).contains(&tested) {
                let own = !is_outer(inner - 1) && !is_outer(inner);
                return Some(if own { Verdict::Meet(None) } else { Verdict::Hopeless });
            }
            if room.is_none_or(|room| room < distances[inner].abs()) {
                let name = &self.symbols.outline.nest.vars[column.var.0].name;
                guards.push(format!("`{name} < {}`", self.symbols.spell(&width)?));
            }
        }
        let least = &dimensions.last()?.stride;
        if least.as_constant().is_none() {
            guards.push(format!("`{} != 0`", self.symbols.spell(&least.magnitude())?));
        }
        Some(Verdict::Apart(guards))
    }

    /// For a gap that no constant distances explain.
    fn compare_offsets(&self, dimensions: &[Dimension], gap: &Polynomial) -> Option<Verdict> {
        let divisor = dimensions.iter().try_fold(0, |so_far, it| Some(gcd(so_far, it.stride.as_constant()?.abs())))?;
        match gap.as_constant() {
            Some(gap) => (gap % divisor != 0).then_some(Verdict::Apart(vec![])),
            // A gap as long as the loop joins two halves of an array, and is not meant to be zero.
            None if dimensions.len() > 1 || gap.symbols().any(|s| dimensions[0].trips.coefficient(&[s]) == 1) => None,
            None => Some(Verdict::Apart(vec![format!("`{} == 0`", self.symbols.spell(&gap.magnitude())?)])),
        }
    }

    fn apart(&self, write: &Access, other: &Access) -> String {
        match (&self.site(write).text, &self.site(other).text) {
            (write, other) if write == other => format!("no two iterations share `{write}`"),
            (write, other) => format!("`{write}` and `{other}` never meet"),
        }
    }

    fn site(&self, access: &Access) -> &Site {
        &self.symbols.outline.nest.sites[access.site.0]
    }
}

/// Whether the conditions around two accesses leave their meeting as sure as the loop's bounds do.
fn are_reached_together(write: &Access, other: &Access) -> bool {
    let (wider, narrower) = (write.reach.min(other.reach), write.reach.max(other.reach));
    narrower < Reach::Pattern && (wider == Reach::Always || wider == narrower)
}
