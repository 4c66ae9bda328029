//! Atomic accesses race with plain ones but not with each other, and a release hands over what came before it.

use crate::rig::*;
use acc_ir::{Bank, Expr, Op, Stmt, ThreadStmt, Ty, Update};

/// `y = bank[0]; bank[0] += 1`
fn count(bank: Bank) -> Stmt {
    let index = if bank == Bank::Shared(0) { at(0) } else { at(0).cast(Ty::USIZE) };
    let value = Expr::int(Ty::F32, 1);
    Stmt::Thread(ThreadStmt::Atomic { update: Update::Combine(Op::Add), bank, index, value, old: Some(Y) })
}

fn filled(threads: u32) -> Rig {
    let mut rig = Rig::new(threads);
    rig.fill(OUTPUT, LEN).unwrap();
    rig
}

#[test]
fn each_update_counts_and_sees_another_old_value() {
    let mut rig = filled(5);
    let ticket = read(Y).cast(Ty::U32).binary(Op::Add, at(1));
    rig.run(3, vec![count(Bank::Global(OUTPUT)), store(OUTPUT, ticket)]).unwrap();
    assert_eq!(rig.output(17).unwrap(), [&[15.0], &[0.0; 15][..], &[16.0]].concat());
}

#[test]
fn an_update_needs_a_written_cell() {
    assert_fails(Rig::new(1).run(1, vec![count(Bank::Global(OUTPUT))]), "`output`[0], which is unwritten");
    assert_fails(Rig::new(1).run(1, vec![count(Bank::Shared(0))]), "`tile`[0], which is unwritten");
}

#[test]
fn an_update_races_with_plain_accesses() {
    let update = || count(Bank::Global(OUTPUT));
    assert_fails(filled(2).run(1, vec![update(), load(OUTPUT, at(0))]), "in a race with a write");
    assert_fails(filled(2).run(1, vec![load(OUTPUT, at(0)), update()]), "in a race with a read");
    let (clear, update) = (|| store_shared(thread()), || count(Bank::Shared(0)));
    assert_fails(filled(2).run(1, vec![clear(), update()]), "in a race with a write");
    assert_fails(filled(2).run(1, vec![clear(), BARRIER, update(), load_shared(at(0))]), "in a race with a write");
    filled(2).run(2, vec![clear(), BARRIER, update(), BARRIER, load_shared(at(0))]).unwrap();
}

#[test]
fn only_a_release_that_is_acquired_orders_two_blocks() {
    for (release, acquire) in [(true, true), (true, false), (false, true)] {
        let flag = || at(0).cast(Ty::USIZE);
        let raise = ThreadStmt::AtomicStore { array: OUTPUT, index: flag(), value: read(X), release };
        let watch = ThreadStmt::AtomicLoad { into: Y, array: OUTPUT, index: flag(), acquire };
        let mut rig = filled(1);
        rig.kernel.exchanges = true;
        let first = when(block(), Op::Eq, 0, vec![store(OUTPUT, at(1)), Stmt::Thread(raise)]);
        let outcome = rig.run(2, vec![first, when(block(), Op::Eq, 1, vec![Stmt::Thread(watch), load(OUTPUT, at(1))])]);
        if release && acquire { outcome.unwrap() } else { assert_fails(outcome, "with a write by another block") }
    }
}
