//! Carried scalars end with the values that the plain loops give them.

use crate::case::{Case, GPU, add, flat, index};
use crate::emulate::{assert_matches_plain_loops, emulate};
use crate::nests::fold;
use crate::reference::interpret;
use acc_analysis::ReductionOp::*;
use acc_compile::{combine, identity};
use acc_ir::{Check, Expr, Op, Stmt, Ty, Value};

#[test]
fn an_identity_changes_no_bit() {
    for ty in Ty::ALL {
        let mut values = vec![ty.lowest(), ty.highest(), Value::zero(ty)];
        let mut ops = vec![Min, Max, Least, Greatest];
        values.extend(ty.is_float().then(|| Value::float(ty, -0.0)));
        ops.extend(if ty == Ty::Bool { &[][..] } else { &[Sum, Product] });
        ops.extend(if ty.is_float() { &[][..] } else { &[And, Or, Xor] });
        for (op, value) in ops.iter().flat_map(|op| values.iter().map(|value| (*op, *value))) {
            assert_eq!(combine(op, value, identity(op, ty)), value, "{op:?}");
            assert_eq!(combine(op, identity(op, ty), value), value, "{op:?}");
        }
    }
}

#[test]
fn only_a_comparison_keeps_a_nan_start() {
    let (nan, one) = (Value::float(Ty::F64, f64::NAN), Value::int(Ty::F64, 1));
    assert_eq!((combine(Greatest, nan, one), combine(Max, nan, one)), (nan, one));
}

#[test]
fn each_operation_reduces() {
    use {Op::*, Ty::*};
    for (op, ty) in [(Add, F32), (Add, I128), (Mul, U8), (Min, F64), (Max, I16), (And, U32), (Or, Bool), (Xor, U64)] {
        let odd = |x: Expr| if op == Mul { x.binary(Or, Expr::int(ty, 1)) } else { x };
        assert_matches_plain_loops(&fold(Value::int(ty, 42), 301, |_, _, total, x| total.binary(op, odd(x))));
    }
}

#[test]
fn a_sum_is_right_in_any_block_and_over_many_strides() {
    for (threads, len) in [(1, 50), (31, 1500), (33, 1), (96, 700), (1000, 2100), (1024, 3)] {
        let sum = fold(Value::int(Ty::F64, 5), len, |_, _, total, x| add(&total, &x));
        assert_matches_plain_loops(&sum.with_loop(0, |i| i.clauses.vector = Some(threads)));
    }
}

#[test]
fn the_finishing_kernel_takes_any_number_of_partials() {
    let sum = fold(Value::zero(Ty::U32), 1, |_, _, total, x| add(&total, &x));
    let finish = sum.compile(GPU).program.finish.unwrap();
    let device = acc_emu::open(&Default::default()).unwrap();
    for blocks in [1u32, 1025, 9000] {
        let (partials, mut queue) = (Vec::from_iter(1..=blocks), device.queue().unwrap());
        let scratch = queue.allocate(4 * partials.len()).unwrap();
        // SAFETY: the strip is all of both arrays, and the emulator checks the kernel's accesses.
        unsafe {
            queue.upload(scratch, partials.as_ptr().cast(), &[acc_ir::Strip::run(0..scratch.bytes)]).unwrap();
            let inputs: Vec<Value> = finish.inputs.iter().map(|input| Value::int(input.ty, blocks.into())).collect();
            let buffers = [queue.allocate(0).unwrap(), scratch];
            queue.launch(&device.load(&finish).unwrap(), [1; 3], &buffers, &inputs).unwrap();
        }
        queue.wait().unwrap();
        assert_eq!(queue.published(0, Ty::U32), Value::int(Ty::U32, partials.iter().sum::<u32>().into()));
    }
}

#[test]
fn the_last_point_in_source_order_leaves_its_value() {
    for reversed in [[false, false], [true, false], [false, true]] {
        let mut case = Case::default();
        let (m, n, a) = (case.size("m", 5), case.size("n", 11), case.array("a", Ty::USIZE, 55));
        let ((i_var, i), (j_var, j)) = (case.var("i", Ty::USIZE), case.var("j", Ty::USIZE));
        let ((last, _), mut body) = (case.carried("last", Value::usize(0)), vec![]);
        let element = case.load(&mut body, a, flat(&i, &n, &j));
        body.push(Stmt::Assign(last, flat(&element, &index(100), &flat(&i, &n, &j))));
        let case = case.around(vec![(i_var, index(1), m), (j_var, index(3), n)], body);
        assert_matches_plain_loops(
            &case.with_loop(0, |i| i.reverse = reversed[0]).with_loop(1, |j| j.reverse = reversed[1]),
        );
    }
}

#[test]
fn a_short_circuit_hides_no_bad_index_that_the_plain_loops_reach() {
    // Column by column, `found = found || table[a[i * n + j]] < 99` meets the bad index before the good one.
    let mut case = Case::default();
    let (n, a, table) = (case.size("n", 2), case.array("a", Ty::U32, 4), case.array("table", Ty::U32, 2));
    case.arrays = [&[0, 1, 9, 0][..], &[99, 0]].map(|x| x.iter().map(|&x| Value::int(Ty::U32, x)).collect()).into();
    let ((i_var, i), (j_var, j)) = (case.var("i", Ty::USIZE), case.var("j", Ty::USIZE));
    let ((found_var, found), mut then) = (case.carried("found", Value::bool(false)), vec![]);
    let place = case.load(&mut then, a, flat(&i, &n, &j)).cast(Ty::USIZE);
    let element = case.load(&mut then, table, place);
    then.push(Stmt::Assign(found_var, element.binary(Op::Lt, Expr::int(Ty::U32, 99))));
    let body = vec![Stmt::If { condition: found.unary(Op::Not), then, otherwise: vec![] }];
    let case = case.around(vec![(j_var, index(0), n.clone()), (i_var, index(0), n)], body);
    assert_eq!((interpret(&case), emulate(&case, GPU)), (None, None));
}

/// `total += x[i]` or `total -= x[i]`, with overflow checked.
fn checked_sum(op: Op, start: Value, terms: &[i128]) -> Case {
    let mut case = fold(start, terms.len(), |case, body, total, x| {
        let overflows = if op == Op::Add { Op::AddOverflows } else { Op::SubOverflows };
        case.check(body, Check::Overflow, total.clone().binary(overflows, x.clone()).unary(Op::Not));
        total.binary(op, x)
    });
    case.arrays[0] = terms.iter().map(|&term| Value::int(start.ty(), term)).collect();
    case
}

#[test]
fn a_checked_sum_may_reach_the_ends_of_its_type() {
    assert_matches_plain_loops(&checked_sum(Op::Add, Value::zero(Ty::U8), &[200, 50, 5]));
    assert_matches_plain_loops(&checked_sum(Op::Sub, Value::int(Ty::U64, 7), &[3, 4]));
    assert_matches_plain_loops(&checked_sum(Op::Add, Value::int(Ty::I8, -1), &[100, -127, 28]));
    assert_matches_plain_loops(&checked_sum(Op::Add, Value::zero(Ty::U128), &[1 << 120, 1]));
}

#[test]
fn a_checked_sum_that_overflows_on_its_way_has_no_result() {
    assert_eq!(emulate(&checked_sum(Op::Add, Value::int(Ty::U8, 1), &[200, 50, 5]), GPU), None);
    assert_eq!(emulate(&checked_sum(Op::Sub, Value::int(Ty::U64, 6), &[3, 4]), GPU), None);
    assert_eq!(emulate(&checked_sum(Op::Add, Value::zero(Ty::I8), &[100, 100, -100]), GPU), None);
    assert_eq!(emulate(&checked_sum(Op::Sub, Value::zero(Ty::I8), &[-128]), GPU), None);
    // The small terms vanish when they are added as floats.
    assert_eq!(emulate(&checked_sum(Op::Add, Value::zero(Ty::U64), &[(1 << 64) - 2048, 1000, 1000, 48]), GPU), None);
}
