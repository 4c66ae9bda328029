//! Drops what a nest never uses. A record brings in every field that any code names, and only some are read.

use crate::{ArraySource, InputSource, Linked};
use acc_ir::{ArrayId, Expr, ExprKind, InputId, Stmt, walk, walk_mut};

pub fn prune(linked: &mut Linked) {
    see_through_copies(linked);
    remove_unread(&mut linked.nest.body, linked.nest.vars.len());

    let nest = &mut linked.nest;
    let is_optional = |source: &ArraySource| matches!(source, ArraySource::Path(_) | ArraySource::Lengths(_));
    let mut arrays: Vec<bool> = linked.arrays.iter().map(|source| !is_optional(source)).collect();
    let mut inputs: Vec<bool> = linked.inputs.iter().map(|source| matches!(source, InputSource::Capture(_))).collect();
    visit(&mut nest.body, &mut |array| arrays[array.0] = true, &mut |input| inputs[input.0] = true);
    nest.arrays.iter().zip(&arrays).for_each(|(array, used)| inputs[array.len.0] |= used);
    nest.carried.iter().for_each(|carried| inputs[carried.start.0] = true);

    let [array_numbers, input_numbers] = [&arrays, &inputs].map(|kept| renumbering(kept));
    visit(&mut nest.body, &mut |array| array.0 = array_numbers[array.0], &mut |input| input.0 = input_numbers[input.0]);
    nest.arrays.iter_mut().for_each(|array| array.len.0 = input_numbers[array.len.0]);
    nest.carried.iter_mut().for_each(|carried| carried.start.0 = input_numbers[carried.start.0]);
    for source in &mut linked.inputs {
        if let InputSource::Length(array) = source {
            *array = array_numbers[*array];
        }
    }
    keep(&mut nest.arrays, &arrays);
    keep(&mut linked.arrays, &arrays);
    keep(&mut nest.inputs, &inputs);
    keep(&mut linked.inputs, &inputs);
}

/// Makes each outer index name the variable that it is a copy of, before the copies go.
fn see_through_copies(linked: &mut Linked) {
    let mut copies: Vec<Option<Expr>> = vec![None; linked.nest.vars.len()];
    walk(&linked.nest.body, &mut |stmt| match stmt {
        Stmt::Let(var, original @ Expr { kind: ExprKind::Var(_), .. }) => copies[var.0] = Some(original.clone()),
        Stmt::Assign(var, _) => copies[var.0] = None,
        _ => {}
    });
    for (_, index) in &mut linked.outer_indices {
        while let ExprKind::Var(var) = index.kind
            && let Some(original) = &copies[var.0]
        {
            *index = original.clone();
        }
    }
}

/// Removes the variables that nothing reads or assigns.
fn remove_unread(body: &mut Vec<Stmt>, variables: usize) {
    let mut is_used = vec![false; variables];
    let mut all = vec![];
    walk(body, &mut |stmt| all.push(stmt));
    // Backwards, so that a chain of unread variables goes at once.
    for stmt in all.into_iter().rev() {
        match stmt {
            Stmt::Let(var, _) if !is_used[var.0] => continue,
            Stmt::Assign(var, _) => is_used[var.0] = true,
            _ => {}
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |expr| {
                if let ExprKind::Var(var) = expr.kind {
                    is_used[var.0] = true;
                }
            });
        }
    }
    let mut sweep = |list: &mut Vec<Stmt>| list.retain(|stmt| !matches!(stmt, Stmt::Let(var, _) if !is_used[var.0]));
    sweep(body);
    walk_mut(body, &mut |stmt| stmt.bodies_mut().into_iter().for_each(&mut sweep));
}

fn visit(body: &mut [Stmt], on_array: &mut dyn FnMut(&mut ArrayId), on_input: &mut dyn FnMut(&mut InputId)) {
    walk_mut(body, &mut |stmt| {
        if let Stmt::Store { array, .. } = stmt {
            on_array(array);
        }
        for expr in stmt.exprs_mut() {
            expr.walk_mut(&mut |expr: &mut Expr| match &mut expr.kind {
                ExprKind::Load { array, .. } => on_array(array),
                ExprKind::Input(input) => on_input(input),
                _ => {}
            });
        }
    });
}

fn renumbering(kept: &[bool]) -> Vec<usize> {
    kept.iter().scan(0, |next, &keep| Some(std::mem::replace(next, *next + usize::from(keep)))).collect()
}

fn keep<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    items.retain(|_| kept.next() == Some(&true));
}
