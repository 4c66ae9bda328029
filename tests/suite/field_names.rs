//! A field's array stays on the device under the names that a method gives it.

use crate::harness::*;

const LEN: usize = 40;

#[derive(Debug)]
struct Wave {
    height: Vec<i64>,
    speed: Vec<i64>,
    edge: [i64; 4],
    damping: i64,
}

#[acc::region]
impl Wave {
    fn push(&mut self) {
        let Self { height, speed, damping, .. } = self;
        for i in 1..height.len() {
            speed[i] += (height[i - 1] - height[i]) / *damping;
        }
    }

    fn drift(&mut self) {
        let (height, speed) = (&mut self.height, &self.speed);
        for i in 0..height.len() {
            height[i] += speed[i];
        }
    }

    fn total(&self) -> i64 {
        let height = &self.height;
        height.iter().sum()
    }

    fn solve(&mut self) -> String {
        let mut total = 0;
        for _ in 0..4 {
            self.push();
            self.drift();
            total += self.total();
        }
        total.to_string()
    }

    fn meddle(&mut self) -> String {
        self.drift();
        for i in 0..4 {
            self.edge[i] += self.height[i];
        }
        let Wave { height, speed, edge, .. } = self;
        let mut seen = format!("{height:?} {edge:?} {}", height[2]);
        for i in 0..4 {
            edge[i] += height[i];
        }
        for i in 0..height.len() {
            height[i] *= 2;
        }
        std::mem::swap(height, speed);
        speed[1] = 5;
        speed.reverse();
        let tail = &mut speed[2..];
        for i in 0..tail.len() {
            tail[i] += height[i];
        }
        seen += &format!("{:?}", self.speed);
        self.push();
        let speed = &self.speed;
        let last = || speed[LEN - 1];
        seen + &last().to_string()
    }
}

fn on_wave(run: fn(&mut Wave) -> String) -> impl Fn() -> (String, Wave) {
    move || {
        let mut wave = Wave { height: integers(LEN, 1), speed: integers(LEN, 2), edge: [1; 4], damping: 2 };
        (run(&mut wave), wave)
    }
}

#[test]
fn each_field_moves_once_each_way() {
    agree(on_wave(Wave::solve));
    let (_, stats) = measure_on(acc::Device::Emu, on_wave(Wave::solve));
    assert_eq!(stats.bytes_to_device as usize, 2 * 8 * LEN);
    assert_eq!(stats.bytes_to_host as usize, 2 * 8 * LEN - 8);
}

#[test]
fn host_code_sees_current_values_under_either_name() {
    agree(on_wave(Wave::meddle));
}

#[test]
fn a_field_may_lie_deeper() {
    #[acc::region]
    fn drift(pair: &mut (Wave, Wave)) {
        for _ in 0..4 {
            let (height, speed) = (&mut pair.0.height, &pair.1.speed);
            for i in 0..height.len() {
                height[i] += speed[i];
            }
            pair.0.drift();
        }
    }
    let work = || {
        let [first, second] = [(); 2].map(|()| on_wave(|_| String::new())().1);
        let mut pair = (first, second);
        drift(&mut pair);
        pair
    };
    agree(work);
    assert_eq!(measure_on(acc::Device::Emu, work).1.bytes_to_host as usize, 8 * LEN);
}
