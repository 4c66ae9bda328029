//! Arrays cross the bus once, however the work is split among regions.

use super::*;

#[test]
fn fields_stay_resident_through_methods_at_any_depth() {
    #[acc::region]
    fn simulate(rod: &mut Rod) -> i64 {
        let mut sum = 0;
        for _ in 0..20 {
            rod.step();
            sum += norm(&rod.heat) + rod.time + rod.heat.len() as i64;
        }
        sum
    }
    stays_resident(2, || {
        let mut rod = Rod::new();
        (simulate(&mut rod), rod)
    });
}

#[test]
fn locals_stay_resident_between_small_functions() {
    #[acc::region]
    fn solve(x: &mut [i64]) -> i64 {
        let (mut r, mut rod) = (x.to_vec(), Rod::new());
        let mut ratio = 1;
        for _ in 0..20 {
            bump(&mut r, -ratio);
            bump(x, ratio + 1);
            rod.step();
            ratio = dot(&r, x) / (1 + dot(&r, &r).abs() % 7) % 50;
        }
        ratio + rod.look()
    }
    stays_resident(4, || {
        let mut x = integers(LEN, 3);
        (solve(&mut x), x)
    });
}

#[test]
fn a_loop_of_nothing_but_calls_keeps_its_data() {
    #[acc::region]
    fn repeat(a: &mut [i64], _: &mut [i64]) {
        for step in 0..20 {
            bump(a, step);
        }
    }
    stays_resident(1, on_size(LEN, repeat));
}

#[test]
fn a_time_loop_may_record_a_history() {
    #[acc::region]
    fn record(rod: &mut Rod, history: &mut [i64]) {
        for step in 0..history.len() {
            rod.step();
            history[step] = norm(&rod.heat);
        }
    }
    stays_resident(2, || {
        let mut history = [0; 20];
        record(&mut Rod::new(), &mut history);
        history
    });
}

#[test]
fn chains_use_what_calls_have_left_on_the_device() {
    #[acc::region]
    fn total(values: &[i64]) -> i64 {
        values.iter().sum()
    }
    #[acc::region(if(false))]
    fn largest(values: &[i64]) -> i64 {
        values.iter().fold(0, |most, &value| most.max(value))
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> i64 {
        let mut sum = 0;
        for step in 0..20 {
            bump(a, 1);
            sum += total(a) + a.iter().map(|x| x % 3).sum::<i64>() + norm(a);
            if step > 17 {
                sum += largest(a);
            }
        }
        sum
    }
    stays_resident(3, on_size(LEN, run));
}

#[test]
fn rows_and_structs_stay_resident() {
    #[derive(Debug)]
    struct Body {
        x: i64,
        v: i64,
    }
    #[acc::region]
    fn drift(bodies: &mut [Body]) {
        for i in 0..bodies.len() {
            bodies[i].x += bodies[i].v;
        }
    }
    #[acc::region]
    fn count(rows: &mut [Vec<i64>]) {
        for i in 0..rows.len() {
            for j in 0..rows[i].len() {
                rows[i][j] += 1;
            }
        }
    }
    #[acc::region]
    fn run(bodies: &mut [Body], rows: &mut Vec<Vec<i64>>) {
        for _ in 0..20 {
            drift(bodies);
            count(rows);
        }
        rows.push(vec![bodies[0].x]);
    }
    stays_resident(3, || {
        let mut bodies: Vec<Body> = integers(LEN, 1).into_iter().map(|v| Body { x: 0, v }).collect();
        let mut rows = vec![integers(LEN / 10, 2); 10];
        run(&mut bodies, &mut rows);
        (bodies, rows)
    });
}

#[test]
fn recursion_and_generic_callees_keep_their_data() {
    #[acc::region]
    fn descend<T>(a: &mut [i64], tag: &T, depth: i64) {
        bump(a, depth);
        if depth > 0 {
            descend(a, tag, depth - 1);
        }
    }
    stays_resident(1, on_size(LEN, |a, _| descend(a, &(), 20)));
}

struct Wave {
    height: Vec<i64>,
    speed: Vec<i64>,
    force: Vec<i64>,
    mass: Vec<i64>,
}

#[acc::region]
impl Wave {
    fn find_forces(&mut self) {
        for i in 0..LEN {
            self.force[i] = self.height[(i + 1) % LEN] - self.height[i];
        }
    }

    fn accelerate(&mut self, dt: i64) {
        for i in 0..LEN {
            self.speed[i] += dt * self.force[i] / self.mass[i];
        }
    }

    fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            self.find_forces();
            self.accelerate(2);
            self.advance();
        }
    }

    fn step_once(&mut self) {
        self.advance();
        self.find_forces();
        self.accelerate(3);
        bump(&mut self.speed, 1);
        self.advance();
    }
}

impl Wave {
    fn new() -> Wave {
        Wave { height: integers(LEN, 1), speed: integers(LEN, 2), force: vec![0; LEN], mass: vec![3; LEN] }
    }

    #[acc::region]
    pub fn advance(&mut self) {
        for i in 0..LEN {
            self.height[i] = (self.height[i] + self.speed[i]) % 1009;
        }
    }
}

/// The device goes first, so that no site has learnt anything from an earlier call.
#[track_caller]
fn moves_fields(expected: (u64, u64), solve: fn(&mut Wave)) {
    let work = || {
        let mut wave = Wave::new();
        solve(&mut wave);
        [wave.height, wave.speed, wave.force]
    };
    let (_, stats) = measure_on(acc::Device::Emu, work);
    assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (expected.0 * BYTES, expected.1 * BYTES));
    agree(work);
}

#[test]
fn a_solver_in_three_methods_moves_each_field_once_from_its_first_call() {
    // The forces need not go in, nor the masses come out.
    moves_fields((3, 3), |wave| wave.run(5));
}

#[test]
fn a_region_that_calls_each_callee_once_moves_each_field_once() {
    moves_fields((3, 3), Wave::step_once);
}

#[test]
fn a_site_that_has_to_learn_its_callee_uploads_nothing_twice() {
    #[acc::region]
    fn negate<T: std::ops::Neg<Output = T> + Copy>(a: &mut [T], _unit: &T, from: T, to: T) -> [T; 2] {
        for i in 0..a.len() {
            a[i] = -a[i];
        }
        [from, to]
    }
    #[acc::region]
    fn run(wave: &mut Wave) {
        let one = 1;
        for _ in 0..5 {
            wave.advance();
            negate(&mut wave.height, &one, 2, 3);
        }
    }
    moves_fields((2, 2), run);
}
