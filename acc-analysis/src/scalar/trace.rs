//! Follows one scalar through a nest, to see whether it is a reduction.
//!
//! The nest runs once on numbered values, and each `If` leaves selects behind. So temporaries, branches and short
//! circuits all end up as one term, which must be a [fold](Fold) wherever paths join in a loop or a block. Nothing that
//! lasts (a store, an exit, a trip count, another scalar) may depend on the scalar, by data or by control.

use super::fold::Fold;
use super::terms::{Id, Literal, Term, Terms};
use crate::outline::{Definition, Outline, assigned_in};
use crate::{Obstacle, ReductionOp};
use acc_ir::{Check, Expr, ExprKind, Label, Op, Pos, SiteId, Stmt, Ty, VarId};

pub struct Updates {
    pub op: ReductionOp,
    pub sum_checks: Vec<SiteId>,
    /// Checks that a settled `&&` or `||` skips. A thread that keeps source order makes them at least as often.
    pub short_circuited: Vec<SiteId>,
    /// Other checks that the scalar's value decides to make or to skip.
    pub steered: Vec<SiteId>,
}

impl Updates {
    pub fn of(outline: &Outline, var: VarId, at: Pos) -> Result<Updates, Obstacle> {
        let name = &outline.nest.vars[var.0].name;
        let mut tracer = Tracer::new(outline, var);
        let updates = tracer.run(&outline.nest.body).and_then(|()| tracer.updates());
        updates.ok_or_else(|| Obstacle::CarriedScalar { name: name.clone(), at })
    }
}

/// The operator of a scalar that nothing else reads. It has none if each of its updates is a restart.
pub fn operator(outline: &Outline, var: VarId, may_restart: bool) -> Option<Option<ReductionOp>> {
    let mut tracer = Tracer::new(outline, var);
    (tracer.fold.may_restart, tracer.terms.keeps_flow) = (may_restart, may_restart);
    tracer.run(&outline.nest.body).map(|()| tracer.fold.op)
}

#[derive(Clone)]
struct State {
    /// By variable; `None` before its declaration.
    values: Vec<Option<Id>>,
    /// The scalar's value at the last join.
    own: Id,
}

/// Its methods give `None` on finding that the scalar is no reduction.
struct Tracer<'a> {
    outline: &'a Outline<'a>,
    scalar: VarId,
    terms: Terms,
    fold: Fold,
    state: State,
    /// Changes at every store and every join.
    version: usize,
    /// The conditions around the statement at hand.
    path: Vec<Literal>,
    /// The blocks around it, each with the length of the path outside it and the outer variables that it assigns.
    blocks: Vec<(Label, usize, Vec<VarId>)>,
    /// The conditions of earlier checks, and the partial results that were checked, each with its path.
    checked: Vec<(Id, Vec<Literal>)>,
    /// Each with the partial result that it checks.
    overflow_checks: Vec<(SiteId, Id)>,
    adds_unchecked: bool,
    steered: Vec<(SiteId, Check, Vec<Literal>)>,
}

impl<'a> Tracer<'a> {
    fn new(outline: &'a Outline<'a>, scalar: VarId) -> Self {
        let (nest, mut terms) = (outline.nest, Terms::default());
        let mut state = State { values: vec![None; nest.vars.len()], own: terms.own() };
        nest.carried.iter().for_each(|carried| state.values[carried.var.0] = Some(terms.fresh()));
        state.values[scalar.0] = Some(state.own);
        // At build time the variable's type is a guess, but that of `true` or of a comparison is not.
        let takes_bools = matches!(outline.definition(scalar), Definition::Mutable(values) if values.iter().any(|v| v.ty == Ty::Bool));
        let fold = Fold::new(if takes_bools { Ty::Bool } else { nest.vars[scalar.0].ty });
        let (path, blocks, checked, overflow_checks, steered) = Default::default();
        let (version, adds_unchecked) = (0, false);
        Tracer {
            outline,
            scalar,
            terms,
            fold,
            state,
            version,
            path,
            blocks,
            checked,
            overflow_checks,
            adds_unchecked,
            steered,
        }
    }

    fn updates(&self) -> Option<Updates> {
        let op = self.fold.op?;
        let are_own = self.overflow_checks.iter().all(|(_, result)| self.fold.spine.contains(result));
        if !(self.overflow_checks.is_empty() || op == ReductionOp::Sum && are_own && !self.adds_unchecked) {
            return None;
        }
        let sum_checks = self.overflow_checks.iter().map(|(site, _)| *site).collect();
        let mut updates = Updates { op, sum_checks, short_circuited: vec![], steered: vec![] };
        for (site, kind, path) in &self.steered {
            let is_skipped =
                |&(condition, side): &Literal| self.terms.given(condition, op == ReductionOp::Or) == Some(!side);
            match op {
                ReductionOp::And | ReductionOp::Or if path.iter().any(is_skipped) => {
                    updates.short_circuited.push(*site)
                }
                _ if *kind == Check::Panic => return None,
                _ => updates.steered.push(*site),
            }
        }
        Some(updates)
    }

    fn run(&mut self, body: &[Stmt]) -> Option<()> {
        body.iter().try_for_each(|stmt| self.step(stmt))
    }

    fn step(&mut self, stmt: &Stmt) -> Option<()> {
        match stmt {
            Stmt::Let(var, value) | Stmt::Assign(var, value) => self.state.values[var.0] = Some(self.term(value)?),
            Stmt::Store { index, value, .. } if !self.is_steered(0) => {
                self.untainted(index)?;
                self.untainted(value)?;
                self.version += 1;
            }
            Stmt::If { condition, then, otherwise } => self.branch(condition, then, otherwise)?,
            Stmt::For(counted) => {
                self.untainted(&counted.lo)?;
                self.untainted(&counted.hi)?;
                self.state.values[counted.var.0] = Some(self.terms.fresh());
                self.region(&counted.body, None)?;
            }
            // A loop that the plain code would skip might never end.
            Stmt::Loop(body) if !self.is_steered(0) => self.region(body, None)?,
            Stmt::Block(label, body) => self.region(body, Some(*label))?,
            Stmt::Exit(label) => {
                let (_, outside, vars) = self.blocks.iter().rfind(|block| block.0 == *label)?.clone();
                (!self.is_steered(outside)).then_some(())?;
                self.settle(&vars)?;
            }
            Stmt::Check { kind, holds, site } => self.check(*kind, holds, *site)?,
            _ => return None,
        }
        Some(())
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Option<()> {
        let (condition, before, outside) = (self.term(condition)?, self.state.clone(), self.path.len());
        let mut run = |side, body| {
            self.terms.split((condition, side), &mut self.path);
            self.run(body)?;
            self.path.truncate(outside);
            Some(std::mem::replace(&mut self.state, before.clone()))
        };
        let (taken, skipped) = (run(true, then)?, run(false, otherwise)?);
        for VarId(var) in
            [then, otherwise].into_iter().flat_map(assigned_in).filter(|var| before.values[var.0].is_some())
        {
            self.state.values[var] = Some(self.terms.select(condition, taken.values[var]?, skipped.values[var]?));
        }
        if taken.own != skipped.own {
            for state in [taken, skipped] {
                self.fold.accept(&self.terms, state.own, state.values[self.scalar.0]?)?;
            }
            self.forget(&[self.scalar]);
        }
        Some(())
    }

    /// Runs the body of a block with this label, or else of a loop.
    fn region(&mut self, body: &[Stmt], label: Option<Label>) -> Option<()> {
        let mut vars = assigned_in(body);
        vars.retain(|var| self.state.values[var.0].is_some());
        if vars.contains(&self.scalar) && self.is_steered(0) {
            return None;
        }
        let (blocks, checked) = (self.blocks.len(), self.checked.len());
        if let Some(label) = label {
            self.blocks.push((label, self.path.len(), vars.clone()));
        } else {
            self.settle(&vars)?;
            self.forget(&vars);
        }
        self.run(body)?;
        self.settle(&vars)?;
        self.forget(&vars);
        self.blocks.truncate(blocks);
        self.checked.truncate(checked);
        Some(())
    }

    /// Makes sure that these variables can pass through a join.
    fn settle(&mut self, vars: &[VarId]) -> Option<()> {
        vars.iter().try_for_each(|var| match self.state.values[var.0]? {
            value if *var == self.scalar => self.fold.accept(&self.terms, self.state.own, value),
            value => (!self.terms.is_tainted(value)).then_some(()),
        })
    }

    fn forget(&mut self, vars: &[VarId]) {
        self.version += 1;
        for var in vars {
            if *var == self.scalar {
                self.state.own = self.terms.own();
            }
            self.state.values[var.0] = Some(if *var == self.scalar { self.state.own } else { self.terms.fresh() });
        }
    }

    fn check(&mut self, kind: Check, holds: &Expr, site: SiteId) -> Option<()> {
        let mut subject = self.term(holds)?;
        if self.terms.is_tainted(subject) {
            subject = self.checked_result(subject).filter(|_| kind == Check::Overflow && !self.is_steered(0))?;
            self.overflow_checks.push((site, subject));
        } else if self.is_steered(0) && !self.is_checked(subject) {
            self.steered.push((site, kind, self.path.clone()));
        }
        self.checked.push((subject, self.path.clone()));
        Some(())
    }

    /// `a + b` for `Not(AddOverflows(a, b))`, and so on.
    fn checked_result(&mut self, holds: Id) -> Option<Id> {
        let Term::Op(Op::Not, negated) = self.terms.get(holds) else { return None };
        let result = match self.terms.get(negated[0]).clone() {
            Term::Op(Op::AddOverflows, operands) => Term::Op(Op::Add, operands),
            Term::Op(Op::SubOverflows, operands) => Term::Op(Op::Sub, operands),
            Term::Op(Op::MulOverflows, operands) => Term::Op(Op::Mul, operands),
            _ => return None,
        };
        Some(self.terms.add(result))
    }

    fn is_checked(&self, subject: Id) -> bool {
        self.checked.iter().any(|(id, path)| *id == subject && path.iter().all(|literal| self.path.contains(literal)))
    }

    /// Whether the scalar decides that control gets here, from where the path was `outside` long.
    fn is_steered(&self, outside: usize) -> bool {
        self.path[outside..].iter().any(|(condition, _)| self.terms.is_tainted(*condition))
    }

    fn untainted(&mut self, expr: &Expr) -> Option<Id> {
        self.term(expr).filter(|id| !self.terms.is_tainted(*id))
    }

    fn term(&mut self, expr: &Expr) -> Option<Id> {
        let mut operands = || expr.children().iter().map(|operand| self.term(operand)).collect::<Option<Vec<_>>>();
        let term = match &expr.kind {
            ExprKind::Var(var) => return self.state.values[var.0],
            ExprKind::Const(value) => Term::Const(*value),
            ExprKind::Input(input) => Term::Input(*input),
            ExprKind::Load { array, index, .. } => {
                let version = if self.outline.written[array.0] { self.version } else { 0 };
                Term::Load { array: *array, version, index: self.untainted(index)? }
            }
            ExprKind::Unlinked(site, _) => {
                let arguments = operands()?;
                Term::Call(self.outline.nest.sites[site.0].text.clone(), arguments)
            }
            ExprKind::Op(op, _) => match (op, &operands()?[..]) {
                (Op::Select, &[condition, then, otherwise]) => {
                    return Some(self.terms.select(condition, then, otherwise));
                }
                (_, operands) => Term::Op(*op, operands.to_vec()),
            },
            ExprKind::Thread(..) => return None,
        };
        let adds = matches!(term, Term::Op(Op::Add | Op::Sub, _));
        let id = self.terms.add(term);
        self.adds_unchecked |= adds && self.terms.is_tainted(id) && !self.is_checked(id);
        Some(id)
    }
}
