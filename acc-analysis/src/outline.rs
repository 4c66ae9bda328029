//! The facts about a nest's shape that every analysis starts from.

use crate::Obstacle;
use acc_ir::{Expr, ExprKind, For, Label, Nest, Stmt, VarId, walk};

pub struct Outline<'a> {
    pub nest: &'a Nest,
    /// By variable.
    definitions: Vec<Definition<'a>>,
    /// By variable: whether it depends on inputs alone.
    uniform: Vec<bool>,
    /// By array.
    pub written: Vec<bool>,
}

#[derive(Clone)]
pub enum Definition<'a> {
    /// By a `Let`, and never assigned.
    Immutable(&'a Expr),
    Counter(&'a For),
    /// With every value that the nest gives it.
    Mutable(Vec<&'a Expr>),
}

/// A loop of the band.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    /// The checks and `Let`s between the loop around this one, or the start of the nest, and this loop.
    pub prelude: &'a [Stmt],
    pub counted: &'a For,
}

impl<'a> Outline<'a> {
    pub fn of(nest: &'a Nest) -> Self {
        let mut definitions = vec![Definition::Mutable(vec![]); nest.vars.len()];
        let mut written = vec![false; nest.arrays.len()];
        let mut declared = vec![];
        walk(&nest.body, &mut |stmt| match stmt {
            Stmt::Let(var, value) => {
                definitions[var.0] = Definition::Immutable(value);
                declared.push(*var);
            }
            Stmt::Assign(var, value) => match &mut definitions[var.0] {
                Definition::Mutable(values) => values.push(value),
                Definition::Immutable(first) => definitions[var.0] = Definition::Mutable(vec![first, value]),
                Definition::Counter(_) => definitions[var.0] = Definition::Mutable(vec![value]),
            },
            Stmt::For(counted) => definitions[counted.var.0] = Definition::Counter(counted),
            Stmt::Store { array, .. } => written[array.0] = true,
            _ => {}
        });
        let mut outline = Outline { nest, definitions, uniform: vec![false; nest.vars.len()], written };
        for var in declared {
            outline.uniform[var.0] = outline.value_of(var).is_some_and(|value| outline.is_uniform(value));
        }
        outline
    }

    pub fn definition(&self, var: VarId) -> &Definition<'a> {
        &self.definitions[var.0]
    }

    /// The value of a variable that is never assigned.
    pub fn value_of(&self, var: VarId) -> Option<&'a Expr> {
        if let Definition::Immutable(value) = self.definitions[var.0] { Some(value) } else { None }
    }

    /// The expression, or what it names through immutable `Let`s.
    pub fn resolve(&self, expr: &'a Expr) -> &'a Expr {
        match expr.kind {
            ExprKind::Var(var) => self.value_of(var).map_or(expr, |value| self.resolve(value)),
            _ => expr,
        }
    }

    pub fn has_uniform_bounds(&self, counted: &For) -> bool {
        self.is_uniform(&counted.lo) && self.is_uniform(&counted.hi)
    }

    /// Whether a carried scalar is assigned just once, before the outermost loop, and with a uniform value.
    pub fn presets(&self, var: VarId) -> bool {
        let is_preset = |stmt: &Stmt| matches!(stmt, Stmt::Assign(it, value) if *it == var && self.is_uniform(value));
        matches!(self.definition(var), Definition::Mutable(values) if values.len() == 1)
            && self.nest.body.iter().any(is_preset)
    }

    /// Never empty. See [`Plan`](crate::Plan) for what a band is.
    pub fn band(&self) -> Result<Vec<Level<'a>>, Obstacle> {
        let Nest { body, at, .. } = self.nest;
        if body.iter().any(escapes) || matches!(body.last(), Some(Stmt::Block(_, inner)) if ends_in_for(inner)) {
            return Err(Obstacle::EarlyExit { at: *at });
        }
        let band: Vec<_> = std::iter::successors(self.level(body), |outer| self.level(&outer.counted.body)).collect();
        match body.last() {
            _ if !band.is_empty() => Ok(band),
            Some(Stmt::For(counted)) => Err(Obstacle::VaryingBounds { at: counted.at }),
            _ => Err(Obstacle::Unsupported {
                what: "a loop that does not count".into(),
                fix: "write it as `for` over a range".into(),
                at: *at,
            }),
        }
    }

    fn level(&self, body: &'a [Stmt]) -> Option<Level<'a>> {
        let (Stmt::For(counted), prelude) = body.split_last()? else { return None };
        let repeatable = prelude.iter().all(|stmt| match stmt {
            Stmt::Let(var, _) => self.value_of(*var).is_some(),
            Stmt::Assign(var, _) => self.presets(*var),
            other => matches!(other, Stmt::Check { .. }),
        });
        let loads_written = |expr: &Expr| matches!(expr.kind, ExprKind::Load { array, .. } if self.written[array.0]);
        let steady = !body.iter().flat_map(Stmt::exprs).any(|expr| expr.any(&loads_written));
        (repeatable && steady).then_some(Level { prelude, counted })
    }

    pub fn is_uniform(&self, expr: &Expr) -> bool {
        !expr.any(&|node| match node.kind {
            ExprKind::Var(var) => !self.uniform[var.0],
            ExprKind::Load { .. } | ExprKind::Thread(..) => true,
            _ => false,
        })
    }
}

fn ends_in_for(body: &[Stmt]) -> bool {
    matches!(body.last(), Some(Stmt::For(_)))
}

/// The variables that a body assigns, each once.
pub fn assigned_in(body: &[Stmt]) -> Vec<VarId> {
    let mut vars = vec![];
    walk(body, &mut |stmt| match stmt {
        Stmt::Assign(var, _) if !vars.contains(var) => vars.push(*var),
        _ => {}
    });
    vars
}

/// Whether the statement holds an exit from a block around it.
pub fn escapes(stmt: &Stmt) -> bool {
    fn search(stmt: &Stmt, inside: &mut Vec<Label>) -> bool {
        let depth = inside.len();
        match stmt {
            Stmt::Exit(label) => return !inside.contains(label),
            Stmt::Block(label, _) => inside.push(*label),
            _ => {}
        }
        let found = stmt.bodies().into_iter().flatten().any(|inner| search(inner, inside));
        inside.truncate(depth);
        found
    }
    search(stmt, &mut vec![])
}
