//! Loop distribution: one band for each strongly connected component of the dependences among its statements.

use crate::Rewrite;
use crate::band::Band;
use crate::syntax::{Vars, assigned, declared, has_loops, holds, mentioned, prune, sites, written};
use crate::workspace::Workspace;
use acc_analysis::{Independent, Sites};
use acc_ir::{Check, Expr, ExprKind, Site, SiteId, Stmt, VarId};
use std::collections::BTreeMap;
use std::slice::from_ref;

/// A set of the units, by their numbers.
type Group = u64;

/// A statement of the band's body that is not repeatable.
struct Unit<'a> {
    /// Its place in the body.
    place: usize,
    stmt: &'a [Stmt],
    sites: Sites,
    vars: Vars,
}

struct Graph<'a> {
    band: &'a Band<'a>,
    units: Vec<Unit<'a>>,
    /// By unit: those that cannot run before it.
    successors: Vec<Group>,
    /// The body's own variables, each with the last unit that gives it a value.
    finished: BTreeMap<VarId, usize>,
}

/// Parts each store from the loads of its own array, as in `u[i] = u[i + 1] - u[i]`. If those only need old values, they
/// can all go first.
pub fn loads_first(workspace: &mut Workspace, band: &Band) -> Option<(Vec<Stmt>, Rewrite)> {
    let mut body = vec![];
    for mut stmt in band.body.iter().cloned() {
        if let Stmt::Store { array, value, .. } = &mut stmt
            && value.any(&|node| matches!(node.kind, ExprKind::Load { array: loaded, .. } if loaded == *array))
        {
            let name = format!("new_{}", workspace.tables.arrays[array.0].name);
            *value = workspace.bind(&mut body, name, value.clone());
        }
        body.push(stmt);
    }
    (body.len() > band.body.len()).then(|| distribute(workspace, &band.with_body(&body)))?
}

pub fn distribute(workspace: &mut Workspace, band: &Band) -> Option<(Vec<Stmt>, Rewrite)> {
    let graph = Graph::of(workspace, band)?;
    let groups = Some(graph.merged(graph.components())).filter(|groups| groups.len() > 1)?;
    let mut bodies: Vec<BTreeMap<usize, Vec<Stmt>>> = groups.iter().map(|group| graph.statements(*group)).collect();

    let mut expanded = vec![];
    for (&var, &writer) in &graph.finished {
        let reads = |group: &Group| group >> writer & 1 == 0 && graph.members(*group).any(|it| it.vars.contains(&var));
        if !groups.iter().any(reads) {
            continue;
        }
        let (name, ty, (index, len)) =
            (workspace.name(var).to_owned(), workspace.read(var).ty, band.numbering(workspace)?);
        let array = workspace.temporary(name.clone(), ty, len)?;
        workspace.tables.sites.push(Site { at: band.outermost().at, text: name.clone() });
        let site = SiteId(workspace.tables.sites.len() - 1);
        for (group, body) in groups.iter().zip(&mut bodies) {
            let there = body.entry(graph.units[writer].place).or_default();
            if group >> writer & 1 == 1 {
                there.push(Stmt::Store { array, index: index.clone(), value: workspace.read(var), site });
            } else if reads(group) {
                there.push(Stmt::Let(
                    var,
                    Expr { ty, kind: ExprKind::Load { array, index: Box::new(index.clone()), site } },
                ));
            }
        }
        expanded.push(name);
    }
    let mut stmts = vec![];
    for body in bodies {
        let mut whole = vec![band.around(body.into_values().flatten().collect())];
        prune(&mut whole);
        stmts.extend(workspace.freshened(whole));
    }
    expanded.sort();
    expanded.dedup();
    Some((stmts, Rewrite::Distributed { loops: groups.len(), expanded }))
}

impl<'a> Graph<'a> {
    fn of(workspace: &Workspace, band: &'a Band<'a>) -> Option<Graph<'a>> {
        let (mut changes, mut units) = (band.changes(), vec![]);
        for (place, stmt) in band.body.iter().enumerate() {
            if !changes.is_repeatable(stmt) {
                let own = if let Stmt::Let(var, _) = stmt { Some(*var) } else { None };
                changes.vars.extend(own);
                let stmt = from_ref(stmt);
                let vars = mentioned(stmt).into_iter().chain(own).filter(|var| changes.vars.contains(var)).collect();
                units.push(Unit { place, stmt, sites: sites(stmt), vars });
            }
        }
        (2..=Group::BITS as usize).contains(&units.len()).then_some(())?;
        let mut graph = Graph { band, successors: vec![0; units.len()], units, finished: BTreeMap::new() };
        changes.vars.iter().for_each(|var| graph.follow_variable(workspace, *var));
        graph.follow_checks();
        graph.follow_arrays();
        Some(graph)
    }

    fn tie(&mut self, units: &[usize]) {
        let group = units.iter().fold(0, |group, unit| group | 1 << unit);
        units.iter().for_each(|&unit| self.successors[unit] |= group);
    }

    /// Once a variable of the body has its last value, a temporary array can take that to another loop.
    fn follow_variable(&mut self, workspace: &Workspace, var: VarId) {
        let users: Vec<usize> = (0..self.units.len()).filter(|&k| self.units[k].vars.contains(&var)).collect();
        let declares = |&k: &usize| matches!(self.units[k].stmt, [Stmt::Let(own, _)] if *own == var);
        if !users.iter().any(declares) {
            return self.tie(&users);
        }
        let last = users.iter().rposition(|&k| assigned(self.units[k].stmt).contains(&var)).unwrap_or(0);
        self.tie(&users[..=last]);
        users[last..].iter().for_each(|reader| self.successors[users[last]] |= 1 << reader);
        self.finished.insert(var, users[last]);
        // A result that is only stored would just pass through one more array.
        for &reader in &users[last..] {
            if let [Stmt::Store { array, value, .. }] = self.units[reader].stmt
                && value.kind == ExprKind::Var(var)
                && (workspace.is_temporary(*array) || has_loops(self.units[users[last]].stmt))
            {
                self.tie(&[users[last], reader]);
            }
        }
    }

    /// An access may rely on a check before it. Another statement might never end where a check has failed.
    fn follow_checks(&mut self) {
        for k in 0..self.units.len() {
            let later: Vec<usize> = (k..self.units.len()).collect();
            if guards_accesses(&self.units[k].stmt[0]) {
                self.tie(&later);
            } else if matches!(self.units[k].stmt, [Stmt::Check { .. }]) {
                let loops =
                    later.iter().filter(|&&it| holds(self.units[it].stmt, |stmt| matches!(stmt, Stmt::Loop(_))));
                self.successors[k] |= loops.fold(0, |group, unit| group | 1 << unit);
            }
        }
    }

    fn follow_arrays(&mut self) {
        let vars = self.band.vars();
        for (k, first) in self.units.iter().enumerate() {
            for (l, second) in self.units.iter().enumerate() {
                if k != l
                    && self.successors[k] >> l & 1 == 0
                    && self.band.order.precedes(&vars, &first.sites, &second.sites, k < l)
                {
                    self.successors[k] |= 1 << l;
                }
            }
        }
    }

    /// In an order in which they can run, as near to that of the source as can be.
    fn components(&self) -> Vec<Group> {
        let count = self.units.len();
        let mut reach: Vec<Group> = (0..count).map(|k| self.successors[k] | 1 << k).collect();
        for via in 0..count {
            let beyond = reach[via];
            reach.iter_mut().filter(|it| **it >> via & 1 == 1).for_each(|it| *it |= beyond);
        }
        let (mut left, mut groups): (Vec<usize>, _) = ((0..count).collect(), vec![]);
        let leads = |from: usize, to: usize| reach[from] >> to & 1 == 1;
        while let Some(&next) = left.iter().find(|&&k| left.iter().all(|&other| !leads(other, k) || leads(k, other))) {
            groups.push(left.extract_if(.., |other| leads(*other, next)).fold(0, |group, unit| group | 1 << unit));
        }
        groups
    }

    /// Joins neighbours where that costs no parallelism, and saves a pass over memory.
    fn merged(&self, components: Vec<Group>) -> Vec<Group> {
        let outer = &assigned(self.band.body) - &declared(self.band.body);
        let carries = |group| self.members(group).any(|unit| !unit.vars.is_disjoint(&outer));
        let is_flat = |group| self.members(group).all(|unit| !has_loops(unit.stmt));
        let mut groups = Vec::<Group>::new();
        for group in components.into_iter().rev() {
            let only_reads = !carries(group) && self.members(group).all(|unit| written(unit.stmt).is_empty());
            let fits = |next: Group| {
                let axes = self.axes(next);
                is_flat(group | next)
                    && (only_reads || carries(group) == carries(next) && self.axes(group) == axes)
                    && self.axes(group | next) == axes
            };
            match groups.last_mut() {
                Some(next) if fits(*next) => *next |= group,
                _ => groups.push(group),
            }
        }
        groups.into_iter().rev().collect()
    }

    fn axes(&self, group: Group) -> Independent {
        let sites = self.members(group).flat_map(|unit| &unit.sites).copied().collect();
        self.band.order.independent(&self.band.vars(), &sites, |_| true)
    }

    fn members(&self, group: Group) -> impl Iterator<Item = &Unit<'a>> {
        self.units.iter().enumerate().filter(move |(k, _)| group >> k & 1 == 1).map(|(_, unit)| unit)
    }

    /// A group's units and all repeatable statements, by their places in the body.
    fn statements(&self, group: Group) -> BTreeMap<usize, Vec<Stmt>> {
        let is_kept = |place: &usize| self.members(!group).all(|unit| unit.place != *place);
        (0..self.band.body.len()).filter(is_kept).map(|place| (place, vec![self.band.body[place].clone()])).collect()
    }
}

/// Whether statements after this one may rely on a check in it.
fn guards_accesses(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Check { kind, .. } => matches!(kind, Check::Bounds | Check::Limit),
        Stmt::For(_) => false,
        _ => stmt.bodies().into_iter().flatten().any(guards_accesses),
    }
}
