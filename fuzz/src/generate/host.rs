//! What lies between the nests: time loops, swaps, copies, calls, and the host's own reads and writes.

use super::nest::SCALARS;
use super::{Generator, Passing};

impl Generator {
    /// The body of a function, which may call another.
    pub(super) fn body(&self, callee: Option<&str>) -> String {
        let steps = |most: usize| (0..=self.dice.below(most)).map(|_| self.step(callee)).collect::<String>();
        match self.dice.below(6) {
            0 | 1 => steps(2),
            2 => format!("let mut step = 0usize;\nwhile step < 3 {{\n{}step += 1;\n}}\n", steps(3)),
            3 => format!("for step in 0..4usize {{\n{}}}\n{}", steps(2), steps(1)),
            _ => format!("for step in 0..3usize {{\n{}}}\n", steps(3)),
        }
    }

    fn step(&self, callee: Option<&str>) -> String {
        let work = match (self.dice.below(17), callee) {
            (0..4, Some(callee)) => format!("bits ^= {}.3;\n", self.call(callee)),
            (4 | 5, _) => self.sweep_and_copy(),
            (6 | 7, _) => self.chain(),
            (8..11, _) => self.contention(),
            (11..14, _) => self.carried(),
            _ => self.nest(),
        };
        let work = if self.dice.percent(8) { format!("if step != 1 {{\n{work}}}\n") } else { work };
        work + &(0..self.dice.below(3)).map(|_| self.host_statement()).collect::<String>()
    }

    fn host_statement(&self) -> String {
        let k = self.any_array();
        let (array, twin) = (&self.arrays[k], &self.arrays[k ^ 1]);
        let (a, b, slices) = (&array.path, &twin.path, array.slice().zip(twin.slice()));
        let (place, number) = self.place(k, &[], 0);
        let if_any = |statement: String| format!("if n * m * l > 0 {{\n{statement}\n}}\n");
        match self.dice.below(12) {
            0..3 if self.passing == Passing::Vecs => format!("std::mem::swap({a}, {b});\n"),
            0..3 => format!("std::mem::swap(&mut {a}, &mut {b});\n"),
            3 => match slices {
                Some(_) if array.layout.has_rows() => format!("{a}.clone_from_slice(&{b});\n"),
                Some((a, b)) => format!("{a}.copy_from_slice(&{b});\n"),
                None => format!("{a}.assign(&{b});\n"),
            },
            4 | 5 => if_any(format!("{place} = {} as {number};", self.dice.pick(&SCALARS).0)),
            6 | 7 => if_any(format!("count += {place} as i16 as i64;")),
            8 => format!("bits ^= format!(\"{{:?}}\", {a}).len() as u32;\n"),
            9 => slices.map_or(format!("{a}.invert_axis(Axis(0));\n"), |(a, _)| format!("{a}.reverse();\n")),
            10 => {
                if_any(slices.map_or(format!("{a}.fill({b}.first().copied().unwrap());"), |(a, _)| {
                    format!("{a}.swap(0, n - 1);")
                }))
            }
            _ => if_any(format!("if step == 2 && {place} > 30{number} {{\nreturn (sum, peak, count, bits, last);\n}}")),
        }
    }
}
