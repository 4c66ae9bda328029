//! The tables that all versions of a nest share. They only grow, and [`finish`](crate::finish) keeps what is used.

use crate::syntax::{Vars, assigned, declared, each_node_mut, mentioned};
use acc_analysis::Order;
use acc_ir::{Array, ArrayId, Carried, Expr, ExprKind, InputId, Nest, SiteId, Stmt, Ty, Value, VarId, walk_mut};
use std::collections::BTreeMap;

/// The largest temporary array, in bytes.
pub const LARGEST_TEMPORARY: u128 = 1 << 30;

pub struct Workspace {
    /// It has no statements, and carries nothing.
    pub tables: Nest,
    /// By input: its value at the start, and that value again if it is the same at every launch.
    pub values: Vec<Value>,
    pub known: Vec<Option<Value>>,
    /// The variables that are assigned anywhere.
    pub mutable: Vars,
    /// The input in which the host keeps each of its variables.
    slots: BTreeMap<VarId, InputId>,
    first_temporary: ArrayId,
    largest_temporary: u128,
}

impl Workspace {
    pub fn new(nest: &Nest, inputs: &[Value], known: Vec<Option<Value>>, largest_temporary: u128) -> Workspace {
        let tables = Nest { body: vec![], carried: vec![], ..nest.clone() };
        let mut mutable = assigned(&nest.body);
        mutable.extend(nest.carried.iter().map(|carried| carried.var));
        Workspace {
            tables,
            values: inputs.to_vec(),
            known,
            mutable,
            slots: BTreeMap::new(),
            first_temporary: ArrayId(nest.arrays.len()),
            largest_temporary,
        }
    }

    pub fn order(&mut self, body: Vec<Stmt>) -> Order {
        self.tables.body = body;
        let order = Order::of(&self.tables, &self.known);
        self.tables.body.clear();
        order
    }

    pub fn name(&self, var: VarId) -> &str {
        &self.tables.vars[var.0].name
    }

    pub fn read(&self, var: VarId) -> Expr {
        Expr::var(var, self.tables.vars[var.0].ty)
    }

    /// Appends the `Let` of a new variable, and gives the expression that reads it.
    pub fn bind(&mut self, body: &mut Vec<Stmt>, name: impl Into<String>, value: Expr) -> Expr {
        let var = self.tables.add_var(name, value.ty);
        body.push(Stmt::Let(var, value));
        self.read(var)
    }

    /// A number that follows from the sizes. It is an input, so that other sizes get the same kernels.
    pub fn size(&mut self, name: impl Into<String>, ty: Ty, value: i128) -> Expr {
        Expr::input(self.add_input(name.into(), Value::int(ty, value), true), ty)
    }

    fn add_input(&mut self, name: String, value: Value, is_known: bool) -> InputId {
        self.values.push(value);
        self.known.push(is_known.then_some(value));
        self.tables.add_input(name, value.ty())
    }

    pub fn temporary(&mut self, name: String, ty: Ty, len: u128) -> Option<ArrayId> {
        (len.checked_mul(ty.bytes() as u128)? <= self.largest_temporary).then_some(())?;
        let len = self.add_input(format!("{name}.len()"), Value::usize(len as usize), true);
        self.tables.arrays.push(Array { name, ty, len });
        Some(ArrayId(self.tables.arrays.len() - 1))
    }

    pub fn is_temporary(&self, array: ArrayId) -> bool {
        array >= self.first_temporary
    }

    pub fn site_like(&mut self, site: SiteId) -> SiteId {
        self.tables.sites.push(self.tables.sites[site.0].clone());
        SiteId(self.tables.sites.len() - 1)
    }

    /// Gives each variable that the statements declare a new identity, and each access and check a site of its own.
    pub fn freshened(&mut self, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let mut renamed = BTreeMap::new();
        for old in declared(&body) {
            let new = self.tables.add_var(self.name(old).to_owned(), self.read(old).ty);
            if self.mutable.contains(&old) {
                self.mutable.insert(new);
            }
            renamed.insert(old, new);
        }
        let rename = |var: &mut VarId| *var = renamed.get(var).copied().unwrap_or(*var);
        walk_mut(&mut body, &mut |stmt| match stmt {
            Stmt::Let(var, _) | Stmt::Assign(var, _) => rename(var),
            Stmt::For(counted) => rename(&mut counted.var),
            Stmt::Store { site, .. } | Stmt::Check { site, .. } => *site = self.site_like(*site),
            _ => {}
        });
        each_node_mut(&mut body, &mut |node| match &mut node.kind {
            ExprKind::Var(var) => rename(var),
            ExprKind::Load { site, .. } => *site = self.site_like(*site),
            _ => {}
        });
        body
    }

    pub fn slot(&mut self, var: VarId) -> InputId {
        if !self.slots.contains_key(&var) {
            let slot = self.add_input(self.name(var).to_owned(), Value::zero(self.read(var).ty), false);
            self.slots.insert(var, slot);
        }
        self.slots[&var]
    }

    /// Whether the host may change this input.
    pub fn is_variable(&self, input: InputId) -> bool {
        self.slots.iter().any(|(var, slot)| *slot == input && self.mutable.contains(var))
    }

    pub fn on_host(&mut self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.walk_mut(&mut |node| {
            if let ExprKind::Var(var) = node.kind {
                node.kind = ExprKind::Input(self.slot(var));
            }
        });
        expr
    }

    /// A nest of these statements, which takes the variables around them from the host.
    pub fn outlined(&mut self, mut body: Vec<Stmt>) -> Nest {
        let (inner, assigned) = (declared(&body), assigned(&body));
        let free: BTreeMap<VarId, InputId> =
            (&mentioned(&body) - &inner).into_iter().map(|var| (var, self.slot(var))).collect();
        each_node_mut(&mut body, &mut |node| match node.kind {
            ExprKind::Var(var) if free.contains_key(&var) && !assigned.contains(&var) => {
                node.kind = ExprKind::Input(free[&var])
            }
            _ => {}
        });
        let carried = (&assigned - &inner).into_iter().map(|var| Carried { var, start: free[&var], live_after: true });
        let at = if let Some(Stmt::For(counted)) = body.last() { counted.at } else { self.tables.at };
        Nest { at, carried: carried.collect(), body, ..self.tables.clone() }
    }
}
