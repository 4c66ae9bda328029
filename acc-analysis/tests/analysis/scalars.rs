use crate::build::*;
use acc_analysis::ReductionOp::{self, *};
use acc_analysis::{Obstacle, Role, Scan, plans, sum_checks};
use acc_ir::{Check, Math, Nest, Op, Ty};

/// Takes the scalar, an array of its type, and the loop's variable.
type Body = fn(E, Slice, E);

fn carrying(ty: Ty, live_after: bool, body: Body) -> Nest {
    nest(|| {
        let (s, x, [n]) = (carried("s", ty, live_after), array_of("x", ty), inputs(["n"]));
        each("i", 0, n, |i| body(s, x, i));
    })
}

#[track_caller]
fn expect(ty: Ty, expected: Option<ReductionOp>, bodies: &[Body]) {
    for (number, body) in bodies.iter().enumerate() {
        let found = match plans(&carrying(ty, true, *body)).map(|plans| plans[0].roles[0]) {
            Ok(Role::Reduction(reduction)) => Some(reduction.op),
            Err(Obstacle::CarriedScalar { .. }) | Ok(Role::Scan(_) | Role::Selected) => None,
            other => panic!("form {number}: {other:?}"),
        };
        assert_eq!(found, expected, "form {number}");
    }
}

#[test]
fn sums_are_found_in_every_form() {
    expect(
        Ty::F64,
        Some(Sum),
        &[
            |s, x, i| s.set(s + x.at(i)),
            |s, x, i| s.set(x.at(i) + s),
            |s, x, i| s.set(s + x.at(i) - x.at(i + 1) + 1),
            |s, x, i| s.set(local(local(s) + x.at(i))),
            |s, x, i| s.set(i.with(Op::Gt, 3).select(s + x.at(i), s)),
            |s, x, i| {
                s.set(s + 1);
                when(x.at(i).with(Op::Lt, 0), || s.set(s - 2));
            },
            |s, x, i| either(i.with(Op::Gt, 3), || each("k", 0, i, |k| s.set(s + x.at(k))), || s.set(s + 1)),
            |s, x, i| {
                block(|next| {
                    when(x.at(i).with(Op::Lt, 0), || exit(next));
                    s.set(s + 1);
                })
            },
            |s, x, i| (0..100).for_each(|k| when(x.at(i).with(Op::Lt, k), || s.set(s + 1))),
        ],
    );
    expect(Ty::F64, Some(Product), &[|s, x, i| s.set(x.at(i) * s * 2)]);
    expect(Ty::U32, Some(Xor), &[|s, x, i| s.set(s ^ x.at(i))]);
}

#[test]
fn lookalikes_are_carried() {
    expect(
        Ty::F64,
        None,
        &[
            |s, x, i| s.set(x.at(i) - s),
            |s, x, i| s.set(s * 2 + x.at(i)),
            |s, _, _| s.set(s + s),
            |s, x, i| s.set(s / x.at(i)),
            |s, x, i| s.set(s.unary(Op::Math(Math::Sqrt)) + x.at(i)),
            |s, x, i| {
                s.set(s + x.at(i));
                s.set(s.with(Op::Max, 0));
            },
            |s, x, i| {
                s.set(s + 1);
                x.set(i, s);
            },
            |s, x, _| s.set(s + x.at(s)),
            |s, x, i| when(s.with(Op::Lt, 9), || s.set(s + x.at(i))),
            |s, x, i| either(x.at(i).with(Op::Lt, 0), || s.set(s + 1), || s.set(x.at(i))),
            |s, _, _| {
                s.set(s + 1);
                each("k", 0, s.cast(Ty::I64), |_| {});
            },
            |s, x, i| {
                block(|next| {
                    when(s.with(Op::Gt, 9), || exit(next));
                    s.set(s + x.at(i));
                })
            },
            |s, _, _| {
                s.set(s + 1);
                check(Check::Panic, s.with(Op::Lt, 9));
            },
            |s, _, _| {
                s.set(s + 1);
                carried("other", Ty::F64, true).set(s);
            },
            |s, x, i| {
                let stale = local(s);
                each("k", 0, i, |k| s.set(stale + x.at(k)));
            },
            |s, x, i| {
                let before = local(x.at(i));
                each("k", 0, i, |_| {
                    s.set(s + before);
                    before.set(s);
                });
            },
        ],
    );
}

#[test]
fn extremes_are_found_by_method_and_by_test() {
    let by_method: [Body; 2] =
        [|m, x, i| m.set(m.with(Op::Max, x.at(i))), |m, x, i| m.set(x.at(i).with(Op::Max, m).with(Op::Max, 3))];
    let by_test: [Body; 8] = [
        |m, x, i| when(x.at(i).with(Op::Gt, m), || m.set(x.at(i))),
        |m, x, i| when(m.with(Op::Lt, x.at(i)), || m.set(x.at(local(i)))),
        |m, x, i| either(x.at(i).with(Op::Ge, m), || m.set(x.at(i)), || m.set(m)),
        |m, x, i| m.set(x.at(i).with(Op::Gt, m).select(x.at(i), m)),
        |m, x, i| when(i.with(Op::Gt, 2) & x.at(i).with(Op::Gt, m), || m.set(x.at(i))),
        |m, x, i| when(and_then(i.with(Op::Gt, 2), || x.at(i).with(Op::Gt, m)), || m.set(x.at(i))),
        |m, x, i| when(x.at(i).with(Op::Gt, m), || when(i.with(Op::Gt, 2), || m.set(x.at(i)))),
        |m, x, i| [i, i + 1].into_iter().for_each(|k| when(x.at(k).with(Op::Gt, m), || m.set(x.at(k)))),
    ];
    expect(Ty::F64, Some(Max), &by_method);
    expect(Ty::F64, Some(Greatest), &by_test);
    expect(Ty::I64, Some(Max), &by_test);
    expect(Ty::F64, Some(Least), &[|m, x, i| when(m.with(Op::Gt, x.at(i)), || m.set(x.at(i)))]);
}

#[test]
fn a_failed_comparison_picks_an_extreme_only_among_integers() {
    let negated: [Body; 2] = [
        |m, x, i| m.set(m.with(Op::Gt, x.at(i)).select(m, x.at(i))),
        |m, x, i| when(x.at(i).with(Op::Le, m).unary(Op::Not), || m.set(x.at(i))),
    ];
    expect(Ty::I64, Some(Max), &negated);
    expect(Ty::F64, None, &negated);
}

#[test]
fn a_test_that_does_more_than_keep_the_extreme_is_carried() {
    expect(
        Ty::F64,
        None,
        &[
            |m, x, i| when(x.at(i).with(Op::Gt, m), || m.set(x.at(i + 1))),
            |m, x, i| {
                when(x.at(i).with(Op::Gt, m), || {
                    m.set(x.at(i));
                    carried("at", Ty::I64, true).set(i);
                })
            },
            |m, x, i| when(x.at(i).with(Op::Gt, m) | i.with(Op::Eq, 0), || m.set(x.at(i))),
            |m, x, i| {
                let beats = local(x.at(i).with(Op::Gt, m));
                x.set(i, x.at(i) * 2);
                when(beats, || m.set(x.at(i)));
            },
        ],
    );
}

#[test]
fn flags_are_found_with_and_without_short_circuits() {
    expect(
        Ty::Bool,
        Some(And),
        &[
            |s, x, i| s.set(s & x.at(i)),
            |s, x, i| when(x.at(i), || s.set(false)),
            |s, x, i| either(s, || s.set(x.at(i)), || s.set(false)),
            |s, x, i| either(x.at(i), || s.set(s), || s.set(false)),
            |s, x, i| s.set(and_then(s, || x.at(i))),
        ],
    );
    expect(
        Ty::Bool,
        Some(Or),
        &[
            |s, x, i| s.set(x.at(i) | s),
            |s, x, i| when(x.at(i), || s.set(true)),
            |s, x, i| either(s, || s.set(true), || s.set(x.at(i))),
            |s, x, i| when(and_then(s.unary(Op::Not), || x.at(i)), || s.set(true)),
        ],
    );
    expect(
        Ty::Bool,
        None,
        &[
            |s, x, i| {
                when(x.at(i), || s.set(true));
                when(x.at(i + 1), || s.set(false));
            },
            |s, x, i| {
                when(s, || {
                    s.set(x.at(i));
                    x.set(i, true);
                })
            },
            |s, x, i| s.set(s.unary(Op::Not) & x.at(i)),
        ],
    );
}

#[test]
fn a_sum_may_check_its_own_overflow() {
    let nest = carrying(Ty::I64, true, |s, x, i| s.set(local(s.checked(Op::Add, x.at(i))).checked(Op::Sub, 1)));
    let checks = sum_checks(&nest, &plans(&nest).unwrap()[0]);
    let texts: Vec<_> = checks.iter().map(|check| nest.sites[check.site.0].text.as_str()).collect();
    assert_eq!(texts, ["Not(s AddOverflows x[i])", "Not(s Add x[i] SubOverflows 1)"]);
    expect(
        Ty::I64,
        None,
        &[
            |s, x, i| s.set(s.checked(Op::Add, x.at(i)) + 1),
            |s, x, i| {
                _ = s.checked(Op::Add, 9);
                s.set(s.checked(Op::Add, x.at(i)));
            },
        ],
    );
    let product = carrying(Ty::I64, true, |s, x, i| s.set(s.checked(Op::Mul, x.at(i))));
    assert!(plans(&product).unwrap()[0].has_scans());
}

#[test]
fn a_scalar_that_is_assigned_first_is_private_or_last() {
    let role = |live_after, body| plans(&carrying(Ty::I64, live_after, body)).ok().map(|plans| plans[0].roles[0]);
    let always: Body = |s, x, i| {
        either(i.with(Op::Gt, 2), || s.set(i), || s.set(0));
        x.set(i, s);
    };
    let sometimes: Body = |s, x, i| {
        when(i.with(Op::Gt, 2), || {
            s.set(i);
            x.set(i, s);
        })
    };
    let skipped: Body = |s, _, i| {
        block(|next| {
            when(i.with(Op::Gt, 2), || exit(next));
            s.set(i);
        })
    };
    let in_a_loop: Body = |s, _, i| each("k", i, 5, |k| s.set(k));
    let read_first: Body = |s, x, i| {
        when(i.with(Op::Gt, 2), || s.set(i));
        x.set(i, s);
    };
    assert_eq!([role(false, always), role(true, always)], [Some(Role::Private), Some(Role::Last)]);
    let latest = Role::Scan(Scan { op: None, restarts: true, stage: 0 });
    for body in [sometimes, skipped, in_a_loop] {
        assert_eq!([role(false, body), role(true, body)], [Some(Role::Private), Some(Role::Selected)]);
    }
    assert_eq!(role(false, read_first), Some(latest));
}
