//! Sound kernels run without complaint.

use crate::rig::*;
use acc_executor::garbage;
use acc_ir::{Expr, Op, Stmt, ThreadStmt, Ty};

fn sum_over_lanes(masks: &[u32]) -> Vec<Stmt> {
    masks.iter().flat_map(|&mask| [shuffle(mask), Stmt::Assign(X, read(X).binary(Op::Add, read(Y)))]).collect()
}

#[test]
fn blocks_reduce_by_shuffles_shared_memory_and_a_barrier() {
    let mut rig = Rig::new(128);
    let index = block().binary(Op::Mul, at(128)).binary(Op::Add, thread());
    let last_steps =
        vec![Stmt::Assign(X, Expr::int(Ty::F32, 0)), when(thread(), Op::Lt, 4, vec![load_shared(thread())])];
    let body = [
        vec![when(index.clone(), Op::Lt, LEN as i128, vec![load(INPUT, index)])],
        sum_over_lanes(&[16, 8, 4, 2, 1]),
        vec![
            when(thread().binary(Op::Rem, at(32)), Op::Eq, 0, vec![store_shared(thread().binary(Op::Div, at(32)))]),
            BARRIER,
            when(thread(), Op::Lt, 32, [last_steps, sum_over_lanes(&[2, 1])].concat()),
            when(thread(), Op::Eq, 0, vec![store(OUTPUT, block())]),
        ],
    ];
    rig.run(2, body.concat()).unwrap();
    assert_eq!(rig.output(2).unwrap(), [(0..128).sum::<usize>() as f32, (128..LEN).sum::<usize>() as f32]);
}

#[test]
fn a_barrier_orders_global_accesses_only_in_a_kernel_that_says_so() {
    let mut rig = Rig::new(4);
    let neighbour = thread().binary(Op::Xor, at(1));
    let write = || store(OUTPUT, thread());
    let body = vec![load(INPUT, thread()), write(), BARRIER, load(OUTPUT, neighbour), BARRIER, write()];
    assert!(Rig::new(4).run(1, body.clone()).unwrap_err().to_string().contains("race"));
    rig.kernel.exchanges = true;
    rig.run(1, body).unwrap();
    assert_eq!(rig.output(4).unwrap(), [1.0, 0.0, 3.0, 2.0]);
}

#[test]
fn a_thread_never_races_with_itself_or_with_an_earlier_launch() {
    let mut rig = Rig::new(2);
    rig.fill(OUTPUT, 2).unwrap();
    let increment = Stmt::Assign(X, read(X).binary(Op::Add, Expr::int(Ty::F32, 1)));
    for index in [thread(), thread().binary(Op::Xor, at(1))] {
        let update = [load(OUTPUT, index.clone()), increment.clone(), store(OUTPUT, index)];
        rig.run(1, [update.clone(), update].concat()).unwrap();
    }
    assert_eq!(rig.output(2).unwrap(), [4.0, 5.0]);
}

#[test]
fn loading_ahead_may_race_and_gives_nan_for_unwritten_cells() {
    let mut rig = Rig::new(2);
    rig.fill(OUTPUT, 1).unwrap();
    rig.run(1, vec![load_pair(OUTPUT, at(0)), store_pair(thread().binary(Op::Mul, at(2)))]).unwrap();
    let output = rig.output(4).unwrap();
    assert_eq!([output[0], output[2]], [0.0; 2]);
    assert!(output[1].is_nan() && output[3].is_nan() && garbage(Ty::F64).as_f64().is_nan());
}

#[test]
fn faults_and_published_values_arrive_with_the_next_wait() {
    let mut rig = Rig::new(1);
    let publish = Stmt::Thread(ThreadStmt::Publish { slot: 63, value: read(X) });
    rig.run(1, vec![load(INPUT, at(7)), publish, Stmt::Thread(ThreadStmt::Fault)]).unwrap();
    assert!(rig.queue.published(63, Ty::F32).as_f64().is_nan());
    assert_eq!(rig.queue.wait(), Ok(true));
    assert_eq!(rig.queue.published(63, Ty::F32).as_f64(), 7.0);
    assert_eq!(rig.queue.wait(), Ok(false));
}
