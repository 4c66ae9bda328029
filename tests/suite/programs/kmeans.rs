//! Lloyd's k-means on points of a const dimension.

use crate::harness::*;

#[acc::routine]
fn distance2<const D: usize>(a: &[f64; D], b: &[f64; D]) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - y).powi(2)).sum()
}

#[acc::region]
fn assign<const D: usize>(points: &[[f64; D]], centres: &[[f64; D]], labels: &mut [usize]) -> (bool, f64) {
    let (mut changed, mut inertia) = (false, 0.0);
    for (point, label) in points.iter().zip(labels.iter_mut()) {
        let mut best = (0, f64::MAX);
        for (k, centre) in centres.iter().enumerate() {
            let d = distance2(point, centre);
            if d < best.1 {
                best = (k, d);
            }
        }
        changed |= *label != best.0;
        *label = best.0;
        inertia += best.1;
    }
    (changed, inertia)
}

#[acc::region]
fn recentre(points: &[[f64; 3]], labels: &[usize], centres: &mut [[f64; 3]]) {
    for (k, centre) in centres.iter_mut().enumerate() {
        let (mut sum, mut members) = ([0.0; 3], 0u32);
        for (point, _) in points.iter().zip(labels).filter(|(_, label)| **label == k) {
            sum.iter_mut().zip(point).for_each(|(s, x)| *s += x);
            members += 1;
        }
        if members > 0 {
            for d in 0..3 {
                centre[d] = sum[d] / members as f64;
            }
        }
    }
}

#[acc::region]
fn predict(points: &[[f64; 3]], centres: &[[f64; 3]]) -> Vec<usize> {
    points
        .iter()
        .map(|p| {
            centres
                .iter()
                .map(|c| distance2(p, c))
                .enumerate()
                .fold((0, f64::MAX), |best, next| if next.1 < best.1 { next } else { best })
                .0
        })
        .collect()
}

#[acc::region]
fn centroid(points: &[[f64; 3]]) -> ([f64; 3], (f64, f64), f64) {
    let mut mean = [0.0; 3];
    for p in points {
        for d in 0..3 {
            mean[d] += p[d];
        }
    }
    let range = points.iter().fold((f64::MAX, f64::MIN), |(lo, hi), p| (lo.min(p[0]), hi.max(p[0])));
    let top = points.iter().map(|p| p[1]).reduce(f64::max).unwrap();
    (mean.map(|m| m / points.len() as f64), range, top)
}

#[test]
fn clusters_settle() {
    agree_within(1e-12, || {
        let points: Vec<[f64; 3]> = floats(3 * 150, 1).chunks(3).map(|p| [p[0], p[1], p[2]]).collect();
        let (mut centres, mut labels, mut history) = (points[..5].to_vec(), vec![0; points.len()], Vec::new());
        while let (true, inertia) = assign(&points, &centres, &mut labels) {
            history.push(inertia);
            recentre(&points, &labels, &mut centres);
        }
        history.extend(predict(&points, &centres).iter().map(|&k| k as f64));
        let (mean, range, top) = centroid(&points);
        [history, centres.concat(), mean.into(), vec![range.0, range.1, top]].concat()
    });
}
