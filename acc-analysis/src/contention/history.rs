//! Runs a nest once on numbered values, and lists what it does to a subject: some scalars, or an array.
//!
//! A value that the subject flows into is *tainted*. Nothing else that lasts may be, by data or by control.

use crate::outline::{Outline, assigned_in};
use crate::scalar::{Id, Literal, Term, Terms};
use acc_ir::{ArrayId, Expr, ExprKind, Label, Op, Stmt, VarId, stores};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Scalars(&'a [VarId]),
    Array(ArrayId),
}

/// An assignment or a store to the subject, or a check that it taints or steers.
pub struct Event<'a> {
    pub stmt: &'a Stmt,
    /// What is assigned or stored, or has to hold.
    pub value: Id,
    /// The conditions around it.
    pub path: Vec<Literal>,
    /// Each scalar as it was at the last join; or the element that a store replaces.
    pub before: Vec<Id>,
    /// The events of one stretch have no jump or join between them.
    pub stretch: usize,
    /// Tells the lists of statements apart.
    pub list: *const Stmt,
    /// What earlier checks have made sure of.
    pub proven: Vec<Id>,
}

pub struct History<'a> {
    pub terms: Terms,
    pub events: Vec<Event<'a>>,
    /// An expression that has each term as its value.
    pub origins: HashMap<Id, &'a Expr>,
    outline: &'a Outline<'a>,
    subject: Subject<'a>,
    /// By variable; `None` before its declaration.
    values: Vec<Option<Id>>,
    scalars: Vec<Id>,
    /// The subject's elements, by generation and index.
    elements: HashMap<(Id, Id), Id>,
    /// Changes wherever those may.
    generation: Id,
    /// Changes at every store and every join.
    version: usize,
    stretch: usize,
    list: *const Stmt,
    path: Vec<Literal>,
    /// The blocks around, each with the length of the path outside it and the variables that it assigns.
    blocks: Vec<(Label, usize, Vec<VarId>)>,
    checked: Vec<(Id, Vec<Literal>)>,
}

impl<'a> History<'a> {
    /// `None` if the subject leaks.
    pub fn of(outline: &'a Outline<'a>, subject: Subject<'a>) -> Option<History<'a>> {
        let (events, origins, scalars, elements, path, blocks, checked) = Default::default();
        let mut terms = Terms::default();
        let (values, version, stretch) = (vec![None; outline.nest.vars.len()], 0, 0);
        let mut history = History {
            generation: terms.fresh(),
            list: outline.nest.body.as_ptr(),
            terms,
            events,
            origins,
            outline,
            subject,
            values,
            scalars,
            elements,
            version,
            stretch,
            path,
            blocks,
            checked,
        };
        history.forget(&outline.nest.carried.iter().map(|carried| carried.var).collect::<Vec<_>>(), true);
        history.run(&outline.nest.body).map(|()| history)
    }

    fn is_subject(&self, var: VarId) -> bool {
        matches!(self.subject, Subject::Scalars(vars) if vars.contains(&var))
    }

    fn is_elements(&self, array: ArrayId) -> bool {
        matches!(self.subject, Subject::Array(it) if it == array)
    }

    fn run(&mut self, body: &'a [Stmt]) -> Option<()> {
        body.iter().try_for_each(|stmt| {
            self.list = body.as_ptr();
            self.step(stmt)
        })
    }

    fn step(&mut self, stmt: &'a Stmt) -> Option<()> {
        match stmt {
            Stmt::Assign(var, value) if value.kind == ExprKind::Var(*var) => {}
            Stmt::Let(var, value) | Stmt::Assign(var, value) => {
                let value = self.term(value)?;
                self.values[var.0] = Some(value);
                if self.is_subject(*var) {
                    self.record(stmt, value, self.scalars.clone());
                }
            }
            Stmt::Store { array, index, value, .. } if self.is_elements(*array) => {
                let (element, value) = (self.element(index)?, self.term(value)?);
                self.record(stmt, value, vec![element]);
                self.generation = self.terms.fresh();
            }
            Stmt::Store { index, value, .. } if !self.is_steered(0) => {
                self.untainted(index)?;
                self.untainted(value)?;
                self.version += 1;
            }
            Stmt::If { condition, then, otherwise } => self.branch(condition, then, otherwise)?,
            Stmt::For(counted) if !self.is_steered(0) => {
                self.untainted(&counted.lo)?;
                self.untainted(&counted.hi)?;
                self.values[counted.var.0] = Some(self.terms.fresh());
                self.region(&counted.body, None)?;
            }
            Stmt::Loop(body) if !self.is_steered(0) => self.region(body, None)?,
            Stmt::Block(label, body) => self.region(body, Some(*label))?,
            Stmt::Exit(label) => {
                let (_, outside, vars) = self.blocks.iter().rfind(|block| block.0 == *label)?;
                (!self.is_steered(*outside) && self.are_clean(vars)).then_some(())?;
                self.stretch += 1;
            }
            Stmt::Check { holds, .. } => {
                let holds = self.term(holds)?;
                if (self.terms.is_tainted(holds) || self.is_steered(0)) && !self.proven().any(|it| it == holds) {
                    self.record(stmt, holds, self.scalars.clone());
                }
                self.checked.push((holds, self.path.clone()));
            }
            _ => return None,
        }
        Some(())
    }

    fn record(&mut self, stmt: &'a Stmt, value: Id, before: Vec<Id>) {
        let (path, stretch, proven) = (self.path.clone(), self.stretch, self.proven().collect());
        self.events.push(Event { stmt, value, path, before, stretch, list: self.list, proven });
    }

    fn proven(&self) -> impl Iterator<Item = Id> {
        self.checked.iter().filter(|(_, path)| path.iter().all(|it| self.path.contains(it))).map(|(holds, _)| *holds)
    }

    fn branch(&mut self, condition: &'a Expr, then: &'a [Stmt], otherwise: &'a [Stmt]) -> Option<()> {
        let (condition, outside) = (self.term(condition)?, self.path.len());
        let (before, generation) = (self.values.clone(), self.generation);
        let mut run = |side, body| {
            self.terms.split((condition, side), &mut self.path);
            self.run(body)?;
            self.path.truncate(outside);
            self.generation = generation;
            Some(std::mem::replace(&mut self.values, before.clone()))
        };
        let (taken, skipped) = (run(true, then)?, run(false, otherwise)?);
        for var in (0..before.len()).filter(|var| before[*var].is_some()) {
            self.values[var] = Some(self.terms.select(condition, taken[var]?, skipped[var]?));
        }
        if [then, otherwise].iter().any(|body| stores(body, |array| self.is_elements(array))) {
            self.generation = self.terms.fresh();
        }
        Some(())
    }

    /// Runs the body of a block with this label, or else of a loop.
    fn region(&mut self, body: &'a [Stmt], label: Option<Label>) -> Option<()> {
        let mut vars = assigned_in(body);
        vars.retain(|var| self.values[var.0].is_some());
        let changes = vars.iter().any(|var| self.is_subject(*var)) || stores(body, |array| self.is_elements(array));
        let (blocks, checked) = (self.blocks.len(), self.checked.len());
        if let Some(label) = label {
            self.blocks.push((label, self.path.len(), vars.clone()));
        } else {
            self.are_clean(&vars).then(|| self.forget(&vars, changes))?;
        }
        self.run(body)?;
        self.are_clean(&vars).then(|| self.forget(&vars, changes))?;
        self.blocks.truncate(blocks);
        self.checked.truncate(checked);
        Some(())
    }

    fn are_clean(&self, vars: &[VarId]) -> bool {
        vars.iter().all(|var| self.is_subject(*var) || self.values[var.0].is_some_and(|it| !self.terms.is_tainted(it)))
    }

    fn forget(&mut self, vars: &[VarId], subject_changes: bool) {
        self.version += 1;
        vars.iter().for_each(|var| self.values[var.0] = Some(self.terms.fresh()));
        if !subject_changes {
            return;
        }
        self.stretch += 1;
        self.generation = self.terms.fresh();
        if let Subject::Scalars(scalars) = self.subject {
            self.scalars = scalars.iter().map(|_| self.terms.own()).collect();
            scalars.iter().zip(&self.scalars).for_each(|(var, own)| self.values[var.0] = Some(*own));
        }
    }

    /// Whether the subject decides that control gets here, from where the path was `outside` long.
    fn is_steered(&self, outside: usize) -> bool {
        self.path[outside..].iter().any(|(condition, _)| self.terms.is_tainted(*condition))
    }

    fn untainted(&mut self, expr: &'a Expr) -> Option<Id> {
        self.term(expr).filter(|id| !self.terms.is_tainted(*id))
    }

    fn element(&mut self, index: &'a Expr) -> Option<Id> {
        let index = self.untainted(index)?;
        Some(*self.elements.entry((self.generation, index)).or_insert_with(|| self.terms.own()))
    }

    fn term(&mut self, expr: &'a Expr) -> Option<Id> {
        if let ExprKind::Load { array, index, .. } = &expr.kind
            && self.is_elements(*array)
        {
            return self.element(index);
        }
        let operands = expr.children().iter().map(|operand| self.term(operand)).collect::<Option<Vec<_>>>()?;
        let term = match expr.kind {
            ExprKind::Var(var) => return self.values[var.0],
            ExprKind::Const(value) => Term::Const(value),
            ExprKind::Input(input) => Term::Input(input),
            ExprKind::Load { array, .. } if !self.outline.written[array.0] => {
                Term::Load { array, version: 0, index: operands[0] }
            }
            ExprKind::Load { array, .. } if !self.terms.is_tainted(operands[0]) => {
                Term::Load { array, version: self.version, index: operands[0] }
            }
            ExprKind::Unlinked(site, _) => {
                let text = &self.outline.nest.sites[site.0].text;
                // An integer that was taken for a float has methods that do not link.
                match text.split_once("wrapping_").and_then(|(_, name)| name.get(..3)).filter(|_| operands.len() == 2) {
                    Some("add") => Term::Op(Op::Add, operands),
                    Some("sub") => Term::Op(Op::Sub, operands),
                    Some("mul") => Term::Op(Op::Mul, operands),
                    _ => Term::Call(text.clone(), operands),
                }
            }
            ExprKind::Op(Op::Cast(to), ref from) if to == from[0].ty => return Some(operands[0]),
            ExprKind::Op(Op::Select, _) => return Some(self.terms.select(operands[0], operands[1], operands[2])),
            ExprKind::Op(op, _) => Term::Op(op, operands),
            ExprKind::Load { .. } | ExprKind::Thread(..) => return None,
        };
        let id = self.terms.add(term);
        self.origins.insert(id, expr);
        Some(id)
    }
}
