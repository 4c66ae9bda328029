use crate::build::values;
use crate::cells::elements;
use crate::oracle::Oracle;
use crate::random::Random;
use acc_analysis::{Axis, Cost, Plan, ReductionOp, Role, Survey, plans, survey};
use acc_ir::{Nest, Op, Stmt, Ty, Value};
use std::collections::{BTreeSet, HashMap, HashSet};

const SEEDS: u64 = 1000;

/// A plan with any of the band's loops as axes, whether or not that is legal.
fn any_plan(nest: &Nest, random: &Random) -> Plan {
    let mut axes = vec![];
    let mut body = &nest.body;
    let mut depth = 0;
    while let Some(Stmt::For(counted)) = body.last().filter(|_| body.len() <= 2)
        && nest.vars[counted.var.0].name == "i"
    {
        axes.push(Axis { var: counted.var, depth, at: counted.at });
        (body, depth) = (&counted.body, depth + 1);
    }
    let kept = random.within(0, depth as i64 - 1) as usize;
    axes.retain(|axis| axis.depth == kept || random.within(0, 2) > 0);
    Plan { axes, sequential: vec![], roles: vec![], guards: vec![], copy: None, scatters: vec![], selections: vec![] }
}

fn hold_against(plan: &Plan, found: &Survey, oracle: &Oracle, seed: u64) {
    let is_replaced = |site| plan.scatters.iter().any(|scatter| scatter.checks.contains(site));
    assert!(oracle.failed.difference(&found.unproven).all(is_replaced), "seed {seed}: a proven check fails");
    let writers: HashMap<_, _> =
        oracle.touches.iter().filter(|it| it.writes).map(|it| ((it.array, it.index), &it.point)).collect();
    let sets: Vec<_> = found.footprints.iter().map(|it| (elements(&it.needs), elements(&it.writes))).collect();
    let mut written = HashSet::new();
    for touch in &oracle.touches {
        let (element, (needs, writes)) = ((touch.array, touch.index), &sets[touch.array.0]);
        let is_alone = writers.get(&element).is_none_or(|point| **point == touch.point);
        assert!(is_alone || plan.scatter_of(touch.array).is_some(), "seed {seed}: two points conflict");
        if touch.writes {
            assert!(writes.contains(&touch.index), "seed {seed}: a write is missed");
            written.insert(element);
        } else {
            assert!(needs.contains(&touch.index) || written.contains(&element), "seed {seed}: a read is missed");
        }
        if let Some((first, steps)) = found.affine.get(&touch.site) {
            let moved = (0..touch.point.len()).map(|axis| steps[axis] * (touch.point[axis] - found.extents[axis].lo));
            assert_eq!(first + moved.sum::<i128>(), touch.index as i128, "seed {seed}: an index is not as told");
        }
    }
    for (array, (needs, writes)) in sets.iter().enumerate().filter(|_| oracle.failed.is_empty()) {
        let truly: BTreeSet<_> = written.iter().filter(|it| it.0.0 == array).map(|it| it.1).collect();
        assert!((writes - needs).is_subset(&truly), "seed {seed}: an element is neither needed nor written");
    }
}

#[test]
fn whatever_a_survey_claims_holds_when_the_nest_runs() {
    let mut passed = 0;
    for seed in 0..SEEDS {
        let random = Random::new(seed);
        let nest = random.nest_over_arrays();
        let len = || [2000, 2000, 60][random.within(0, 2) as usize];
        let inputs = values(&nest, &[len(), len(), len(), random.within(0, 6), random.within(-1, 4)].map(i128::from));
        assert!(Cost::of(&nest).work(&inputs) >= 0.0);
        let proposed = plans(&nest).into_iter().flatten().take(1);
        for plan in proposed.chain([any_plan(&nest, &random)]) {
            if let Ok(found) = survey(&nest, &plan, &inputs) {
                let oracle = Oracle::run(&nest, &plan, &inputs, None);
                hold_against(&plan, &found, &oracle, seed);
                passed += u64::from(!oracle.memory.is_empty());
            }
        }
    }
    assert!(passed > SEEDS / 4, "only {passed} nests were worth testing");
}

#[test]
fn a_reduction_gives_the_plain_result_from_partial_ones() {
    let mut passed = 0;
    for seed in 0..SEEDS {
        let (random, ty) = (Random::new(seed), [Ty::Bool, Ty::I8][seed as usize % 2]);
        let nest = random.nest_over_a_scalar(ty);
        let Some(plan) = plans(&nest).into_iter().flatten().next() else { continue };
        let Role::Reduction(reduction) = plan.roles[0] else { continue };
        let (op, identity) = match reduction.op {
            ReductionOp::Sum => (Op::Add, Value::zero(ty)),
            ReductionOp::Product => (Op::Mul, Value::int(ty, 1)),
            ReductionOp::Min | ReductionOp::Least => (Op::Min, ty.highest()),
            ReductionOp::Max | ReductionOp::Greatest => (Op::Max, ty.lowest()),
            ReductionOp::And => (Op::And, Value::int(ty, -1)),
            ReductionOp::Or => (Op::Or, Value::zero(ty)),
            ReductionOp::Xor => (Op::Xor, Value::zero(ty)),
        };
        let inputs = values(&nest, &[random.within(-3, 4).into(), 9, 9]);
        let [plain, split] = [None, Some(identity)].map(|identity| Oracle::run(&nest, &plan, &inputs, identity));
        let combined = split.partials.iter().fold(inputs[0], |total, partial| op.apply(&[total, *partial]));
        assert_eq!((combined, split.memory), (plain.vars[&nest.carried[0].var], plain.memory), "seed {seed}");
        passed += 1;
    }
    assert!(passed > SEEDS / 20, "only {passed} nests were reductions");
}
