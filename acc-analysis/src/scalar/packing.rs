//! Compaction: arrays that are indexed by a counter which only ever moves one way.
//!
//! Each index is `scale * counter + offset + base`. Iterations stay apart if each moves the counter past what it has
//! touched: if the highest offset from the counter's value at the end is below the lowest from its value at the start.

use crate::outline::{Outline, assigned_in};
use crate::{Extent, Plan, Role};
use acc_ir::{ArrayId, Expr, ExprKind, Label, Op, Stmt, Ty, Value, VarId, walk};
use std::collections::BTreeMap;

/// Larger constants are not followed, so a counter of 64 bits never comes round to a value again.
const LARGEST: i128 = 1 << 12;

/// An array of which no two iterations, of any loop that moves the counter, touch one element.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    pub array: ArrayId,
    /// The index of the carried scalar.
    pub counter: usize,
    /// The array is only written, at every index from the counter's first value up to its last.
    pub is_dense: bool,
    /// The width of the narrowest integer on the way to an index.
    bits: u32,
    /// How far the index moves at most if each statement runs once, with the spread of its offsets.
    stride: i128,
}

/// The packings that hold for a plan with these extents: those whose index cannot wrap round to an earlier value.
pub fn packed(outline: &Outline, plan: &Plan, extents: &[Extent]) -> Vec<Packing> {
    let (nest, mut repeated) = (outline.nest, vec![]);
    if !plan.has_scans() {
        return vec![];
    }
    walk(&nest.body, &mut |stmt| match stmt {
        Stmt::For(counted) if plan.axes.iter().any(|axis| axis.var == counted.var) => {}
        Stmt::For(_) | Stmt::Loop(_) => repeated.extend(assigned_in(stmt.bodies()[0])),
        _ => {}
    });
    let points: f64 = extents.iter().map(|extent| extent.count as f64).product();
    let has_room = |it: &Packing| {
        !repeated.contains(&nest.carried[it.counter].var) && points * it.stride as f64 <= 2f64.powi(it.bits as i32)
    };
    let holds = |it: &Packing| matches!(plan.roles[it.counter], Role::Scan(_)) && (it.bits >= 64 || has_room(it));
    packings(outline).into_iter().filter(holds).collect()
}

pub fn packings(outline: &Outline) -> Vec<Packing> {
    let (nest, mut found) = (outline.nest, Vec::<Packing>::new());
    let counters = nest.carried.iter().enumerate().filter(|(_, it)| nest.vars[it.var.0].ty.is_integer());
    for ((counter, carried), direction) in counters.flat_map(|it| [(it, 1), (it, -1)]) {
        let (uses, exits, bits) = (BTreeMap::new(), vec![], nest.vars[carried.var.0].ty.bits());
        let mut walker =
            Walker { outline, counter: carried.var, direction, uses, exits, bits, steps: 0, has_gaps: vec![] };
        if walker.iteration(&nest.body, BTreeMap::new()).is_none() || walker.steps == 0 {
            continue;
        }
        for (&array, used) in &walker.uses {
            let Some(Use { scale, lowest, highest, is_dense, .. }) = *used else { continue };
            if highest < lowest {
                let stride = scale.abs() * walker.steps + lowest - highest - 1;
                // The host learns the range from the counter's last value.
                let is_dense = is_dense && carried.live_after && walker.bits >= 64 && !walker.has_gaps.contains(&array);
                found.push(Packing { array, counter, is_dense, bits: walker.bits, stride });
            }
        }
    }
    found
}

/// `scale` times the counter's progress, plus an offset in `lo..=hi`, plus multiples of uniform values.
#[derive(Clone, Default, PartialEq)]
struct Form {
    scale: i128,
    lo: i128,
    hi: i128,
    base: Vec<(i128, Expr)>,
}

impl Form {
    fn between(lo: i128, hi: i128) -> Form {
        Form { lo, hi, ..Form::default() }
    }

    fn plus(mut self, factor: i128, other: Form) -> Option<Form> {
        let (a, b) = (factor * other.lo, factor * other.hi);
        (self.scale, self.lo, self.hi) = (self.scale + factor * other.scale, self.lo + a.min(b), self.hi + a.max(b));
        self.base.extend(other.base.into_iter().map(|(times, value)| (times.wrapping_mul(factor), value)));
        let is_small = [self.scale, self.lo, self.hi].iter().all(|it| it.abs() <= LARGEST) && self.base.len() <= 8;
        is_small.then_some(self)
    }

    fn as_constant(&self) -> Option<i128> {
        (self.scale == 0 && self.lo == self.hi && self.base.is_empty()).then_some(self.lo)
    }
}

/// What the accesses to one array have in common. Offsets are negated if the scale is negative.
struct Use {
    scale: i128,
    base: Vec<(i128, Expr)>,
    /// From the counter at the start of an iteration.
    lowest: i128,
    /// From the counter at its end.
    highest: i128,
    is_dense: bool,
}

#[derive(Clone, Default)]
struct Path {
    /// In terms of the counter as it is now.
    values: BTreeMap<VarId, Form>,
    /// How far the counter has surely moved in this iteration.
    progress: i128,
    /// By array, the highest offset so far from the counter as it is now.
    touched: BTreeMap<ArrayId, i128>,
    /// The arrays that have surely been stored to since the counter moved.
    filled: Vec<ArrayId>,
}

fn join(a: Option<Path>, b: Option<Path>) -> Option<Path> {
    let (mut a, b) = match (a, b) {
        (Some(a), Some(b)) => (a, b),
        (a, b) => return a.or(b),
    };
    a.values.retain(|var, form| b.values.get(var) == Some(form));
    a.filled.retain(|array| b.filled.contains(array));
    a.progress = a.progress.min(b.progress);
    for (array, offset) in b.touched {
        a.touched.entry(array).and_modify(|known| *known = offset.max(*known)).or_insert(offset);
    }
    Some(a)
}

/// Its methods give `None` on finding that the scalar is no counter.
struct Walker<'a> {
    outline: &'a Outline<'a>,
    counter: VarId,
    /// 1 if it counts up, and -1 if down.
    direction: i128,
    /// `None` for an array with any other access.
    uses: BTreeMap<ArrayId, Option<Use>>,
    exits: Vec<(Label, Path)>,
    bits: u32,
    /// The sum of all its steps.
    steps: i128,
    /// The arrays in which it may pass an element that has not been stored to.
    has_gaps: Vec<ArrayId>,
}

impl Walker<'_> {
    /// Follows a body that has to move the counter past all that it touches.
    fn iteration(&mut self, body: &[Stmt], values: BTreeMap<VarId, Form>) -> Option<Vec<Label>> {
        let waiting = self.exits.len();
        let end = self.run(body, Some(Path { values, ..Path::default() }))?;
        let (labels, paths): (Vec<_>, Vec<_>) = self.exits.drain(waiting..).unzip();
        for (array, offset) in paths.into_iter().chain(end).flat_map(|path| path.touched) {
            if let Some(Some(used)) = self.uses.get_mut(&array) {
                used.highest = used.highest.max(offset);
            }
        }
        Some(labels)
    }

    /// The inner option is `None` where control cannot get.
    fn run(&mut self, body: &[Stmt], mut path: Option<Path>) -> Option<Option<Path>> {
        for stmt in body {
            let Some(here) = path else { break };
            path = self.step(stmt, here)?;
        }
        Some(path)
    }

    fn step(&mut self, stmt: &Stmt, mut path: Path) -> Option<Option<Path>> {
        for expr in stmt.exprs() {
            expr.walk(&mut |node| {
                if let ExprKind::Load { array, index, .. } = &node.kind {
                    self.access(*array, index, false, &mut path);
                }
            });
        }
        match stmt {
            Stmt::Assign(var, value) if *var == self.counter => self.advance(value, &mut path)?,
            Stmt::Let(var, value) | Stmt::Assign(var, value) => match self.form(value, &path) {
                Some(form) => _ = path.values.insert(*var, form),
                None => _ = path.values.remove(var),
            },
            Stmt::Store { array, index, .. } => self.access(*array, index, true, &mut path),
            Stmt::If { then, otherwise, .. } => {
                return Some(join(self.run(then, Some(path.clone()))?, self.run(otherwise, Some(path))?));
            }
            Stmt::Block(label, body) => {
                let end = self.run(body, Some(path))?;
                return Some(self.exits.extract_if(.., |exit| exit.0 == *label).map(|it| Some(it.1)).fold(end, join));
            }
            Stmt::Exit(label) => {
                self.exits.push((*label, path));
                return Some(None);
            }
            Stmt::For(_) | Stmt::Loop(_) => return self.repeat(stmt, path),
            Stmt::Check { .. } | Stmt::Thread(_) => {}
        }
        Some(Some(path))
    }

    fn repeat(&mut self, stmt: &Stmt, mut path: Path) -> Option<Option<Path>> {
        let body = stmt.bodies()[0];
        let assigned = assigned_in(body);
        let moves = assigned.contains(&self.counter);
        path.values.retain(|var, form| !assigned.contains(var) && (form.scale == 0 || !moves));
        if let Stmt::For(counted) = stmt
            && let [Some(lo), Some(hi)] = [&counted.lo, &counted.hi].map(|it| self.form(it, &path)?.as_constant())
        {
            path.values.insert(counted.var, Form::between(lo, lo.max(hi - 1)));
        }
        if moves {
            path.filled.clear();
            let labels = self.iteration(body, path.values.clone())?;
            self.exits.extend(labels.into_iter().map(|label| (label, path.clone())));
            return Some(Some(path));
        }
        let waiting = self.exits.len();
        let end = self.run(body, Some(path.clone()))?;
        let after = join(Some(path), end);
        // An exit may come after any number of whole iterations.
        for (_, exit) in &mut self.exits[waiting..] {
            *exit = join(Some(std::mem::take(exit)), after.clone())?;
        }
        Some(after)
    }

    fn advance(&mut self, value: &Expr, path: &mut Path) -> Option<()> {
        let step = Form::default().plus(self.direction, self.form(value, path)?)?;
        (step.scale == 1 && step.base.is_empty() && step.lo >= 0).then_some(())?;
        self.steps += step.hi;
        path.progress += step.lo;
        path.values.retain(|_, form| {
            (form.lo, form.hi) = (form.lo - form.scale * step.lo, form.hi - form.scale * step.lo);
            form.scale == 0 || step.lo == step.hi
        });
        for (array, offset) in &mut path.touched {
            *offset -= self.uses[array].as_ref().map_or(0, |used| used.scale.abs()) * step.lo;
        }
        for array in (0..self.outline.written.len()).map(ArrayId).filter(|array| self.outline.written[array.0]) {
            if (step.lo, step.hi) != (1, 1) || !path.filled.contains(&array) {
                self.has_gaps.push(array);
            }
        }
        path.filled.clear();
        Some(())
    }

    fn access(&mut self, array: ArrayId, index: &Expr, stores: bool, path: &mut Path) {
        if !self.outline.written[array.0] {
            return;
        }
        let Some(Form { scale, lo, hi, base }) = self.form(index, path).filter(|form| form.scale != 0) else {
            self.uses.insert(array, None);
            return;
        };
        let first = Use { scale, base: base.clone(), lowest: i128::MAX, highest: i128::MIN, is_dense: true };
        let entry = self.uses.entry(array).or_insert(Some(first));
        entry.take_if(|used| used.scale != scale || used.base != base);
        let Some(used) = entry else { return };
        used.is_dense &= stores && (self.direction, scale, lo, hi) == (1, 1, 0, 0) && base.is_empty();
        let (lo, hi) = if scale > 0 { (lo, hi) } else { (-hi, -lo) };
        used.lowest = used.lowest.min(lo + scale.abs() * path.progress);
        path.touched.entry(array).and_modify(|known| *known = hi.max(*known)).or_insert(hi);
        path.filled.extend(stores.then_some(array));
    }

    fn form(&mut self, expr: &Expr, path: &Path) -> Option<Form> {
        let linear = match (&expr.kind, expr.children()) {
            _ if !expr.ty.is_integer() => return None,
            (ExprKind::Var(var), _) if *var == self.counter => Some(Form { scale: self.direction, ..Form::default() }),
            (ExprKind::Var(var), _) if path.values.contains_key(var) => return path.values.get(var).cloned(),
            (ExprKind::Const(value), _) => {
                Some(value.as_i128()).filter(|n| n.unsigned_abs() <= LARGEST as u128).map(|n| Form::between(n, n))
            }
            (ExprKind::Op(Op::Cast(_), _), [flag]) if flag.ty == Ty::Bool => Some(Form::between(0, 1)),
            (ExprKind::Op(Op::Cast(_), _), [inner]) => self.form(inner, path),
            (ExprKind::Op(op @ (Op::Add | Op::Sub | Op::Mul), _), [a, b]) => {
                self.form(a, path).zip(self.form(b, path)).and_then(|(a, b)| match (op, a.as_constant()) {
                    (Op::Add, _) => a.plus(1, b),
                    (Op::Sub, _) => a.plus(-1, b),
                    (_, Some(factor)) => Form::default().plus(factor, b),
                    _ => Form::default().plus(b.as_constant()?, a),
                })
            }
            _ => None,
        };
        // A form is the value modulo the width, which is harmless only where it moves with the counter.
        let linear = linear.filter(|form| {
            let fits = |n: i128| Value::int(expr.ty, n).as_i128() == n;
            form.scale != 0 || form.base.is_empty() && fits(form.lo) && fits(form.hi)
        });
        if linear.as_ref().is_some_and(|form| form.scale != 0) {
            self.bits = self.bits.min(expr.ty.bits());
        }
        linear.or_else(|| {
            self.outline.is_uniform(expr).then(|| Form { base: vec![(1, expr.clone())], ..Form::default() })
        })
    }
}
