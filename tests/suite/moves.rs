//! A variable that is moved and assigned again in a loop compiles, and means what it did.

use crate::harness::*;

struct Token(i64);

impl Token {
    fn spend(self) -> i64 {
        self.0 + 1
    }
}

fn mint(value: i64) -> Token {
    Token(value)
}

#[acc::routine]
fn square(x: i64) -> i64 {
    x * x
}

#[test]
fn a_variable_is_moved_after_each_assignment() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        let mut token;
        for i in 0..a.len() {
            token = mint(a[i]);
            a[i] = token.spend();
        }
    }
    stays_in_order("`token`, which may not be a number", on_each_size(run));
}

#[test]
fn a_variable_is_moved_before_the_loop_that_assigns_it() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> i64 {
        let mut token = mint(1);
        let first = token.spend();
        for i in 0..a.len() {
            token = mint(a[i] + first);
            a[i] = token.0;
        }
        first
    }
    is_right(on_each_size(run));
}

#[test]
fn a_field_is_moved_before_its_owner_is_assigned() {
    fn pair(value: i64) -> (Token, Token) {
        (mint(value), mint(-value))
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let mut tokens = pair(0);
        for i in 0..a.len() {
            a[i] = tokens.0.spend();
            tokens = pair(b[i]);
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn a_number_may_be_assigned_the_result_of_a_call() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut last = 0;
        let mut private: i64;
        for i in 0..a.len() {
            private = square(a[i]);
            last = square(private);
            b[i] = last;
        }
        last
    }
    agree(on_each_size(run));
}
