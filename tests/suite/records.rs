//! Structs as constants, patterns, literals and outer variables.

use crate::harness::*;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, Default)]
struct Point {
    x: i64,
    y: i64,
}

#[acc::routine]
impl Point {
    const ORIGIN: Point = Point { x: 3, y: -4 };

    fn shift(&mut self, by: i64) {
        self.x += by;
    }

    fn size(&self) -> i64 {
        self.x.abs() + self.y.abs()
    }
}

#[acc::routine]
impl std::ops::AddAssign for Point {
    fn add_assign(&mut self, other: Point) {
        self.x += other.x;
        self.y += other.y;
    }
}

#[acc::routine]
impl std::iter::Sum for Point {
    fn sum<I: Iterator<Item = Self>>(points: I) -> Self {
        points.fold(Point::ORIGIN, |total, point| Point { x: total.x + point.x, y: total.y - point.y })
    }
}

fn on_points<R>(run: fn(&mut [Point], &mut [i64]) -> R) -> impl Fn() -> Vec<(R, Vec<Point>, Vec<i64>)> {
    move || {
        let case = |len| {
            let mut points: Vec<_> = integers(len, 1).into_iter().map(|x| Point { x, y: x * x % 17 }).collect();
            let mut out = integers(len, 2);
            (run(&mut points, &mut out), points, out)
        };
        SIZES.map(case).into()
    }
}

#[test]
fn constants_may_be_structs_and_nested_tables() {
    const STEPS: [(i64, i64); 3] = [(1, 0), (0, -1), (2, 2)];
    const KERNEL: [[i64; 3]; 2] = [[1, 2, 3], [-4, 5, 6]];
    const CORNERS: &[Point] = &[Point { x: 1, y: 2 }, Point { x: 5, y: 7 }];
    #[acc::region]
    fn run(points: &mut [Point], out: &mut [i64]) {
        for i in 0..out.len() {
            out[i] = KERNEL[i % 2][i % 3] * Point::ORIGIN.y + CORNERS[i % 2].x + Point::ORIGIN.size();
            for (dx, dy) in STEPS {
                out[i] += dx * points[i].x + dy;
            }
            for &(dx, _) in &STEPS {
                out[i] -= dx;
            }
        }
        for point in points.iter_mut() {
            if point.x > point.y {
                *point = Point::ORIGIN;
            }
        }
    }
    agree(on_points(run));
}

#[test]
fn structs_are_taken_apart_and_built_from_others() {
    #[derive(Clone, Copy)]
    struct Metres(i64);
    struct Span(i64, i64);
    #[acc::routine]
    fn width(Span(lo, hi): Span) -> Metres {
        Metres(hi - lo)
    }
    #[acc::region]
    fn run(points: &mut [Point], out: &mut [i64]) {
        for (Point { x, y }, to) in points.iter_mut().zip(out.iter()) {
            *x += *y * to;
        }
        for i in 0..out.len() {
            let Point { x: across, .. } = points[i];
            out[i] = match points[i] {
                Point { y: 0..=3, x } => x,
                Point { y, .. } => width(Span(y, across)).0,
            };
            points[i] = Point { y: out[i], ..points[i] };
        }
    }
    agree(on_points(run));
}

#[test]
fn arrays_are_taken_apart() {
    #[acc::region]
    fn grey(pixels: &[[u8; 3]]) -> Vec<u32> {
        pixels.iter().map(|&[r, g, b]| r as u32 * 2 + g as u32 * 5 + b as u32).collect()
    }
    agree(|| grey(&integers(40, 1).iter().map(|&x| [x as u8, 7, (x * 3) as u8]).collect::<Vec<_>>()));
}

#[test]
fn an_outer_struct_is_a_reduction_or_a_private() {
    #[acc::region]
    fn run(points: &mut [Point], out: &mut [i64]) -> (Point, Point, Point) {
        let (mut total, mut last, mut moved) = (Point::ORIGIN, Point::ORIGIN, Point::ORIGIN);
        for point in points.iter() {
            total += *point;
        }
        for i in 0..out.len() {
            last = points[i];
            last.x += out[i];
            out[i] = last.size() + last.x;
        }
        for i in 0..out.len() {
            moved.x += out[i];
        }
        (total, last, moved)
    }
    agree(on_points(run));

    #[acc::region]
    fn by_method(_: &mut [Point], out: &mut [i64]) -> Point {
        let mut moved = Point::ORIGIN;
        for i in 0..out.len() {
            moved.shift(out[i]);
        }
        moved
    }
    is_right(on_points(by_method));
}

#[test]
fn a_method_is_called_on_what_a_users_index_gives() {
    struct Cloud(Vec<Point>);
    #[acc::routine]
    impl Index<usize> for Cloud {
        type Output = Point;
        fn index(&self, at: usize) -> &Point {
            &self.0[at]
        }
    }
    #[acc::routine]
    impl IndexMut<usize> for Cloud {
        // Unlike `index`, so that the result shows which of the two was called.
        fn index_mut(&mut self, at: usize) -> &mut Point {
            let last = self.0.len() - 1;
            &mut self.0[last - at]
        }
    }
    #[acc::region]
    fn run(points: &mut [Point], out: &mut [i64]) -> Vec<Point> {
        let mut cloud = Cloud(points.to_vec());
        for i in 0..out.len() {
            cloud[i].shift(out[i]);
        }
        for i in 0..out.len() {
            out[i] = cloud[i].size() + cloud[i].x.abs();
        }
        cloud.0
    }
    agree(on_points(run));
}

#[test]
fn a_struct_is_copied_whole_if_any_routine_names_its_fields() {
    #[acc::region]
    fn run(points: &mut [Point], _: &mut [i64]) -> Vec<Point> {
        let mut mirrored = vec![Point::default(); points.len()];
        for i in 0..points.len() {
            mirrored[i] = points[points.len() - 1 - i];
        }
        points.fill(Point::ORIGIN);
        mirrored
    }
    agree(on_points(run));
}

#[test]
fn structs_are_summed_by_the_users_routine() {
    #[acc::region]
    fn run(points: &mut [Point], out: &mut [i64]) {
        for i in 0..out.len() {
            out[i] = points[..i].iter().copied().filter(|point| point.x > 0).sum::<Point>().size();
        }
    }
    agree(on_points(run));
}
