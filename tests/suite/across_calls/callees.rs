//! Only a region that is called directly takes over. Any other callee sees current values.

use super::*;
use acc::Device;

trait Stepper {
    fn step(&mut self);
}

/// Plain, with the name and the type of the region that it calls.
impl Stepper for Rod {
    fn step(&mut self) {
        self.heat[1] = digest(&self.heat) % 100;
        Rod::step(self);
        self.time += self.heat[2];
    }
}

struct Direct(Vec<i64>);

impl Stepper for Direct {
    #[acc::region]
    fn step(&mut self) {
        bump(&mut self.0, 1);
    }
}

#[acc::region]
fn drive<S: Stepper + ?Sized>(stepper: &mut S) {
    for _ in 0..20 {
        stepper.step();
    }
}

#[test]
fn each_instance_of_a_generic_caller_learns_its_own_callee() {
    stays_resident(1, || {
        let mut direct = Direct(integers(LEN, 1));
        drive(&mut direct);
        direct.0
    });
    is_right(|| {
        let (mut rod, mut direct) = (Rod::new(), Direct(integers(LEN, 1)));
        drive(&mut rod);
        drive::<dyn Stepper>(&mut direct);
        drive::<dyn Stepper>(&mut rod);
        (rod, direct.0)
    });
}

#[test]
fn wrappers_pointers_and_closures_see_current_values() {
    mod wrapped {
        #[track_caller]
        pub fn bump(a: &mut [i64], by: i64) {
            a[0] = super::digest(a) % 100;
            super::bump(a, by);
            a[1] += a[2];
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        for step in 0..4 {
            let pointer: fn(&mut [i64], i64) = if step < 2 { bump } else { wrapped::bump };
            let closure = |a: &mut [i64]| bump(a, a[5]);
            bump(a, 1);
            wrapped::bump(a, 2);
            bump(a, 3);
            pointer(a, 4);
            bump(a, 5);
            closure(a);
        }
    }
    is_right(on_size(LEN, run));
}

#[test]
fn a_plain_callee_that_tracks_its_caller_or_never_returns_is_unchanged() {
    #[track_caller]
    fn line_of(_: &[i64]) -> u32 {
        std::panic::Location::caller().line()
    }
    fn give_up(_: &[i64]) -> ! {
        panic!("gave up")
    }
    #[acc::region]
    fn run(a: &mut [i64]) -> (u32, u32) {
        if a.is_empty() {
            give_up(a);
        }
        (line_of(a), line!())
    }
    let (found, wanted) = run(&mut [1]);
    assert_eq!(found, wanted);
}

#[test]
#[deny(warnings)]
fn a_method_means_the_same_when_it_tracks_its_caller() {
    struct Words<'a>(Vec<&'a str>);
    #[acc::region]
    impl<'a> Words<'a> {
        fn add(&mut self, word: &'a str, mut times: usize) -> &mut Self {
            while times > 0 {
                self.0.push(word);
                times -= 1;
            }
            self
        }
        fn parse(&self, k: usize) -> Result<i64, Box<dyn std::error::Error>> {
            Ok(self.0.get(k).ok_or("too few")?.parse()?)
        }
        fn show(&self, is_joined: bool) -> Box<dyn std::fmt::Debug + '_> {
            if is_joined {
                return Box::new(self.0.concat());
            }
            Box::new(&self.0)
        }
        fn longest(&self, other: String) -> (usize, Option<&&'a str>) {
            (other.len(), self.0.iter().max_by_key(|word| word.len()))
        }
    }
    let mut words = Words(Vec::new());
    words.add("4", 1).add("two", 2);
    assert_eq!((words.parse(0).ok(), words.parse(1).ok()), (Some(4), None));
    assert_eq!(format!("{:?}", words.show(true)), r#""4twotwo""#);
    assert_eq!(words.longest("x".into()), (1, Some(&"two")));
}

#[test]
fn threads_share_a_call_site() {
    let work = |device| {
        let mut rod = Direct(integers(LEN, 1));
        acc::on(device, || drive(&mut rod));
        rod.0
    };
    std::thread::scope(|scope| {
        let threads = [Device::Emu, Device::Cpu, Device::Emu].map(|device| scope.spawn(move || work(device)));
        threads.into_iter().for_each(|thread| assert_eq!(thread.join().unwrap(), work(Device::Seq)));
    });
}

#[test]
fn a_plain_function_whose_path_is_spelt_as_a_regions_sees_current_values() {
    static TWIN: std::sync::OnceLock<fn(&mut [i64])> = std::sync::OnceLock::new();
    {
        #[acc::region]
        fn twin(a: &mut [i64]) {
            bump(a, 1);
        }
        TWIN.get_or_init(|| twin);
    }
    {
        fn twin(a: &mut [i64]) {
            a[0] = digest(a) % 100;
            TWIN.get().unwrap()(a);
            a[1] += a[2];
        }
        #[acc::region]
        fn run(a: &mut [i64], _: &mut [i64]) {
            for _ in 0..4 {
                bump(a, 2);
                twin(a);
            }
        }
        is_right(on_size(LEN, run));
    }
}

#[test]
fn a_method_that_tracks_its_caller_and_wraps_its_namesake_sees_current_values() {
    struct Wrapped(Vec<i64>);
    #[acc::region]
    impl Wrapped {
        fn step(&mut self) {
            bump(&mut self.0, 1);
        }
    }
    impl Stepper for Wrapped {
        #[track_caller]
        fn step(&mut self) {
            self.0[1] = digest(&self.0) % 100;
            Wrapped::step(self);
            self.0[2] += self.0[3];
        }
    }
    is_right(|| {
        let mut wrapped = Wrapped(integers(LEN, 1));
        drive(&mut wrapped);
        wrapped.0
    });
}

#[test]
fn a_traits_method_that_wins_over_a_region_sees_current_values() {
    struct Shadowed(Vec<i64>);
    #[acc::region]
    impl Shadowed {
        fn look(&self) -> i64 {
            norm(&self.0)
        }
    }
    trait Look {
        fn look(&mut self) -> i64;
    }
    impl Look for Shadowed {
        fn look(&mut self) -> i64 {
            digest(&self.0) + Shadowed::look(self)
        }
    }
    #[acc::region]
    fn run(shadowed: &mut Shadowed) -> i64 {
        let mut sum = 0;
        for _ in 0..4 {
            bump(&mut shadowed.0, 1);
            sum += shadowed.look();
        }
        sum
    }
    is_right(|| run(&mut Shadowed(integers(LEN, 1))));
}

#[test]
#[rustfmt::skip]
fn a_region_that_only_looks_like_a_modules_function_is_not_taken_for_its_namesake() {
#[acc::region]
fn scramble(a: &mut [i64]) {
    bump(a, 1);
}
#[acc::region]
fn run(a: &mut [i64], _: &mut [i64]) {
    scramble(a);
    self::scramble(a);
}
    is_right(on_size(LEN, run));
}

fn scramble(a: &mut [i64]) {
    a[0] = digest(a);
}

#[test]
#[deny(warnings)]
fn parameters_are_dropped_in_their_usual_order() {
    use std::cell::RefCell;
    struct Noisy<'a>(char, &'a RefCell<String>);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }
    #[acc::region]
    fn run(_: &[i64], _unused: Noisy, mut pair: (Noisy, Noisy), last: RefCell<Noisy>) -> char {
        pair.1.0 = 'C';
        last.borrow().0
    }
    let log = RefCell::default();
    let noisy = |name| Noisy(name, &log);
    assert_eq!(run(&[], noisy('a'), (noisy('b'), noisy('c')), noisy('d').into()), 'd');
    assert_eq!(log.take(), "dbCa");
}
