//! Runs a nest as written, and a recipe with the points of each launch out of order.

use acc_analysis::{Extent, Role};
use acc_ir::{Expr, ExprKind, Label, Nest, Stmt, Value};
use acc_rewrite::{Launcher, Recipe};
use std::collections::HashMap;

enum Stop {
    Exit(Label),
    Fault,
}

/// The value of each axis, by its variable.
type Point = Vec<(usize, i128)>;

struct Machine {
    /// A temporary starts with no values.
    arrays: Vec<Vec<Option<Value>>>,
    inputs: Vec<Value>,
    vars: HashMap<usize, Value>,
    point: Point,
    /// By element: each point of the launch that has touched it, and whether it wrote.
    touches: HashMap<(usize, usize), Vec<(Point, bool)>>,
}

impl Machine {
    fn new(nest: &Nest, inputs: &[Value]) -> Machine {
        let array = |(k, array): (usize, &acc_ir::Array)| {
            let element = |at: i128| Some(Value::int(array.ty, (at * at * 7 + at * 3 + k as i128 * 5) % 11));
            (0..inputs[array.len.0].as_i128()).map(element).collect()
        };
        let (vars, point, touches) = Default::default();
        Machine {
            arrays: nest.arrays.iter().enumerate().map(array).collect(),
            inputs: inputs.to_vec(),
            vars,
            point,
            touches,
        }
    }

    fn run(&mut self, body: &[Stmt]) -> Result<(), Stop> {
        for stmt in body {
            let values: Vec<Value> = stmt.exprs().into_iter().map(|expr| self.evaluate(expr)).collect();
            match stmt {
                Stmt::Let(var, _) | Stmt::Assign(var, _) => drop(self.vars.insert(var.0, values[0])),
                Stmt::Store { array, .. } => *self.touch(array.0, values[0], true) = Some(values[1]),
                Stmt::If { then, otherwise, .. } => self.run(if values[0].is_true() { then } else { otherwise })?,
                Stmt::For(counted) => {
                    let pinned = self.point.iter().find(|axis| axis.0 == counted.var.0);
                    let mut range: Vec<_> =
                        pinned.map_or(values[0].as_i128()..values[1].as_i128(), |it| it.1..it.1 + 1).collect();
                    if counted.reverse {
                        range.reverse();
                    }
                    for value in range {
                        self.vars.insert(counted.var.0, Value::int(counted.lo.ty, value));
                        self.run(&counted.body)?;
                    }
                }
                Stmt::Loop(body) => loop {
                    self.run(body)?;
                },
                Stmt::Block(label, body) => match self.run(body) {
                    Err(Stop::Exit(left)) if left == *label => {}
                    outcome => outcome?,
                },
                Stmt::Exit(label) => return Err(Stop::Exit(*label)),
                Stmt::Check { .. } => values[0].is_true().then_some(()).ok_or(Stop::Fault)?,
                Stmt::Thread(_) => unreachable!("only kernels hold these"),
            }
        }
        Ok(())
    }

    fn touch(&mut self, array: usize, index: Value, writes: bool) -> &mut Option<Value> {
        let index = index.bits() as usize;
        if !self.point.is_empty() {
            let touches = self.touches.entry((array, index)).or_default();
            assert!(
                touches.iter().all(|(point, wrote)| *point == self.point || !(writes || *wrote)),
                "two points conflict"
            );
            touches.push((self.point.clone(), writes));
        }
        &mut self.arrays[array][index]
    }

    fn evaluate(&mut self, expr: &Expr) -> Value {
        let operands: Vec<Value> = expr.children().iter().map(|operand| self.evaluate(operand)).collect();
        match &expr.kind {
            ExprKind::Const(value) => *value,
            ExprKind::Var(var) => self.vars[&var.0],
            ExprKind::Input(input) => self.inputs[input.0],
            ExprKind::Load { array, .. } => {
                self.touch(array.0, operands[0], false).expect("the element has been written")
            }
            ExprKind::Op(op, _) => op.apply(&operands),
            _ => unreachable!("no linked nest holds these"),
        }
    }
}

struct Shuffler<'a>(&'a Recipe, Machine);

impl Launcher for Shuffler<'_> {
    type Error = ();

    fn launch(&mut self, piece: usize, extents: &[Extent], values: &[Value]) -> Result<Option<Vec<Value>>, ()> {
        let (acc_rewrite::Piece { nest, plan, survey, .. }, machine) = (&self.0.pieces[piece], &mut self.1);
        assert!(extents.iter().zip(&survey.extents).all(|(now, most)| now.count <= most.count));
        let mut is_reversed = vec![];
        acc_ir::walk(&nest.body, &mut |stmt| match stmt {
            Stmt::For(counted) if plan.axes.iter().any(|axis| axis.var == counted.var) => {
                is_reversed.push(counted.reverse)
            }
            _ => {}
        });
        let mut totals: Vec<Value> = nest.carried.iter().map(|carried| values[carried.start.0]).collect();
        let count: u64 = extents.iter().map(|extent| extent.count).product();
        let is_ordered = !plan.scatters.is_empty()
            || plan.roles.iter().any(|role| !matches!(role, Role::Reduction(_) | Role::Private | Role::Last));
        (machine.inputs, machine.touches) = (values.to_vec(), HashMap::new());
        for number in (0..count).map(|k| if is_ordered { k } else { count - 1 - k }) {
            let (mut rest, mut point) = (number, vec![]);
            for ((axis, extent), is_reversed) in plan.axes.iter().zip(extents).zip(&is_reversed).rev() {
                let step = rest % extent.count;
                point.push((
                    axis.var.0,
                    extent.lo + i128::from(if *is_reversed { extent.count - 1 - step } else { step }),
                ));
                rest /= extent.count;
            }
            let start =
                |k: usize| if plan.roles[k] == Role::Last { values[nest.carried[k].start.0] } else { totals[k] };
            (machine.point, machine.vars) =
                (point, (0..totals.len()).map(|k| (nest.carried[k].var.0, start(k))).collect());
            // Points may share the elements of a scatter.
            machine.touches.retain(|(array, _), _| plan.scatters.iter().all(|scatter| scatter.array.0 != *array));
            if machine.run(&nest.body).is_err() {
                return Ok(None);
            }
            for k in (0..totals.len()).filter(|&k| plan.roles[k] != Role::Last || number == count - 1) {
                totals[k] = machine.vars[&nest.carried[k].var.0];
            }
        }
        Ok(Some(totals))
    }
}

/// The recipe, if there is one. It must fail just if the nest does, and otherwise leave the same values.
pub fn checked_recipe(nest: &Nest, inputs: &[Value]) -> Option<Recipe> {
    let mut plain = Machine::new(nest, inputs);
    plain.vars = nest.carried.iter().map(|carried| (carried.var.0, inputs[carried.start.0])).collect();
    let holds = plain.run(&nest.body).is_ok();
    let recipe =
        acc_rewrite::rewrite(nest, inputs).inspect_err(|_| assert!(!holds, "a panic is foreseen in vain")).ok()??;

    let (mut shuffler, before) = (Shuffler(&recipe, Machine::new(nest, inputs)), Machine::new(nest, inputs).arrays);
    let temporaries = recipe.pieces.first().map_or(&[][..], |piece| &piece.nest.arrays[nest.arrays.len()..]);
    for (array, bytes) in temporaries.iter().zip(&recipe.temporaries) {
        shuffler.1.arrays.push(vec![None; bytes / array.ty.bytes()]);
    }
    let results = recipe.follow(inputs, &mut shuffler).unwrap();
    assert_eq!(results.is_some(), holds, "{:?}", recipe.rewrites);
    if let Some(results) = results {
        assert!(shuffler.1.arrays[..nest.arrays.len()] == plain.arrays, "{:?}", recipe.rewrites);
        for (carried, result) in nest.carried.iter().zip(results).filter(|(carried, _)| carried.live_after) {
            assert_eq!(result, plain.vars[&carried.var.0], "{:?}", recipe.rewrites);
        }
        for ((old, new), footprint) in before.iter().zip(&plain.arrays).zip(&recipe.survey.footprints) {
            let mut changed = (0..old.len()).filter(|&k| old[k] != new[k]);
            assert!(changed.all(|k| footprint.writes.contains(&acc_analysis::Cells::range(k..k + 1))));
        }
    }
    Some(recipe)
}
