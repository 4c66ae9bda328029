//! Skewing: the host runs through the waves, and the points of one wave are a launch.

use crate::band::Band;
use crate::estimate::{Costs, Estimate, Scale, trips, work};
use crate::overflow::with_extremes;
use crate::search::{Draft, Outline};
use crate::spread::{nested, pin};
use crate::syntax::when;
use crate::workspace::Workspace;
use crate::{Rewrite, Step};
use acc_analysis::Skew;
use acc_ir::{Expr, For, Op, Ty};
use std::slice::from_ref;

pub fn wavefront(workspace: &mut Workspace, band: &Band, proof: &Skew) -> Option<Draft> {
    let (factors, number) = (proof.factors(), |value: i128| Expr::int(Ty::USIZE, value));
    let (last, reach) = (factors.len() - 1, |depth: usize| factors[depth] * (band.loops[depth].1.count as i128 - 1));
    let waves = (0..=last).map(reach).sum::<i128>() + 1;
    let wave = workspace.tables.add_var("wave", Ty::USIZE);

    let (mut axes, mut counts, mut steps, mut rest) = (vec![], vec![], vec![], workspace.read(wave));
    for (depth, &factor) in factors[..last].iter().enumerate() {
        let (counted, iterations) = band.loops[depth];
        let (mut lo, mut hi, mut most) = (number(0), band.count(workspace, depth), iterations.count as i128);
        if factor > 0 {
            // The other loops can make up only so much of the wave's number.
            let slack = waves - 1 - reach(depth);
            let short = workspace.read(wave).binary(Op::Min, workspace.size("slack", Ty::USIZE, slack));
            let excess = workspace.read(wave).binary(Op::Sub, short);
            lo = excess.binary(Op::Add, number(factor - 1)).binary(Op::Div, number(factor));
            hi = hi.binary(Op::Min, workspace.read(wave).binary(Op::Div, number(factor)).binary(Op::Add, number(1)));
            most = most.min(slack / factor + 1);
        }
        let var = workspace.tables.add_var(format!("{}_step", workspace.name(counted.var)), Ty::USIZE);
        rest = rest.binary(Op::Sub, workspace.read(var).binary(Op::Mul, number(factor)));
        axes.push(For { var, lo, hi, reverse: false, body: vec![], at: counted.at, clauses: Default::default() });
        counts.push(most as u64);
        steps.push(workspace.read(var));
    }
    steps.push(rest.clone());

    let mut point = vec![band.whole.clone()];
    for (depth, step) in steps.into_iter().enumerate() {
        let position = match band.loops[depth].0.reverse {
            true => band.count(workspace, depth).binary(Op::Sub, number(1)).binary(Op::Sub, step),
            false => step,
        };
        pin(workspace, band, depth, &mut point, position);
    }
    if last > 1 {
        point = vec![when(rest.binary(Op::Lt, band.count(workspace, last)), point)];
    }
    let bare = Outline::parallel(workspace, nested(&axes, point), counts.clone())?;
    let (body, mut starts) = with_extremes(workspace, &bare);
    let outline = Outline::parallel(workspace, body, counts)?;

    let lengths = |scale| band.loops[..=last].iter().map(move |(counted, _)| trips(band.order, counted, scale));
    let launches = |scale| match scale {
        Scale::Actual => waves as f64,
        Scale::Large => lengths(scale).zip(factors).map(|(trips, factor)| trips * *factor as f64).sum(),
    };
    let costs = Costs::of(|scale| {
        let (work, points) = (work(band.order, from_ref(band.whole), scale), lengths(scale).product::<f64>());
        Estimate::of(work / launches(scale), points / launches(scale), outline.is_awaited())
    });
    let rewrites = vec![(band.outermost().at, Rewrite::Wavefront(sum(workspace, band, factors)))];
    let draft = Draft::launch(outline, costs.times(launches), rewrites);
    let (counter, hi) = (workspace.slot(wave), workspace.size("waves", Ty::USIZE, waves));
    starts.push(Step::Repeat { counter, lo: number(0), hi, reverse: false, steps: draft.steps });
    Some(Draft { steps: starts, ..draft })
}

/// Such as `2 * i + j`.
fn sum(workspace: &Workspace, band: &Band, factors: &[i128]) -> String {
    let mut text = String::new();
    for ((counted, _), factor) in band.loops.iter().zip(factors).filter(|(_, factor)| **factor > 0) {
        text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(counted.reverse)];
        text += &if *factor > 1 { format!("{factor} * ") } else { String::new() };
        text += workspace.name(counted.var);
    }
    text
}
