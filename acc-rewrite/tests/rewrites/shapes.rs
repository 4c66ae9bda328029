use crate::build::*;
use crate::machine::checked_recipe;
use acc_ir::{LoopClauses, Op, Ty};

/// The rewrites of a nest over three arrays and a size, in words, with the number of pieces.
fn rewrites(write: impl Fn([Slice; 3], E)) -> Option<(String, usize)> {
    let nest = nest(|| write(arrays(["a", "b", "c"]), inputs(["n"])[0]));
    let recipe =
        |n| checked_recipe(&nest, &values(&nest, &[&[800, 800, 800, n], &[3; 2][..nest.carried.len()]].concat()));
    (0..4).for_each(|n| drop(recipe(n)));
    let recipe = recipe(9)?;
    Some((recipe.rewrites.iter().map(|(_, rewrite)| format!("{rewrite}; ")).collect(), recipe.pieces.len()))
}

#[track_caller]
fn expect(words: &[&str], pieces: usize, write: impl Fn([Slice; 3], E)) {
    let (text, found) = rewrites(write).expect("there is a recipe");
    assert!(words.iter().all(|word| text.contains(word)) && found == pieces, "{found} pieces: {text}");
}

#[test]
fn a_forward_dependence_is_cut_by_distribution() {
    expect(&["distributed into 2"], 2, |[a, b, c], n| {
        each("i", 1, n, |i| {
            a.set(i, c.at(i) * 2);
            b.set(i, local(a.at(i - 1)) + c.at(i));
        })
    });
}

#[test]
fn a_backward_dependence_turns_the_statements_round() {
    expect(&["distributed into 2"], 2, |[a, b, c], n| {
        each("i", 1, n, |i| {
            b.set(i, a.at(i - 1) + 1);
            a.set(i, c.at(i) * 2);
        })
    });
}

#[test]
fn a_recurrence_has_no_recipe() {
    assert_eq!(rewrites(|[a, ..], n| each("i", 1, n, |i| a.set(i, a.at(i - 1) * a.at(i - 1) + 1))), None);
}

#[test]
fn elimination_runs_its_pivots_on_the_host_and_passes_the_factors_in_an_array() {
    expect(&["on the host", "temporary arrays"], 2, |[a, ..], n| {
        each("k", 0, n, |k| {
            each("i", k + 1, n, |i| {
                let factor = local(a.at(i * n + k) + a.at(k * n + k));
                each("j", k, n, |j| a.set(i * n + j, a.at(i * n + j) - factor * a.at(k * n + j)));
            })
        })
    });
}

#[test]
fn shortest_paths_are_split_at_the_pivot() {
    expect(&["before, at and after `k`"], 9, |[a, ..], n| {
        each("k", 0, n, |k| {
            grid(0, [n, n], |i, j| {
                a.set(i * n + j, a.at(i * n + j).with(Op::Min, a.at(i * n + k) + a.at(k * n + j) - 3))
            })
        })
    });
}

#[test]
fn gauss_seidel_is_skewed_as_far_as_its_stencil_needs() {
    expect(&["one `i + j`"], 1, |[a, ..], n| {
        grid(1, [n, n], |i, j| a.set(i * n + j, a.at(i * n + j - 1) + a.at(i * n + j - n) * 3))
    });
    expect(&["one `2 * i + j`"], 1, |[a, ..], n| {
        grid(1, [n, n], |i, j| a.set(i * n + j, a.at(i * n + j - 1) + a.at(i * n + j - n + 1) * 3))
    });
}

#[test]
fn a_triangular_table_is_filled_by_diagonals() {
    expect(&["one `-i + j`"], 1, |[a, ..], n| {
        each_with(LoopClauses::default(), true, "i", [0.into(), n], |i| {
            each("j", i + 1, n, |j| {
                each("k", i, j, |k| a.set(i * n + j, a.at(i * n + j) ^ (a.at(i * n + k) + a.at((k + 1) * n + j))))
            })
        })
    });
}

#[test]
fn a_symmetric_matrix_is_filled_in_one_launch() {
    expect(&["rectangle"], 1, |[a, b, _], n| {
        each("i", 0, n, |i| {
            each("j", i, n, |j| {
                a.set(i * n + j, b.at(i) * b.at(j));
                a.set(j * n + i, a.at(i * n + j));
            })
        })
    });
}

#[test]
fn one_colour_of_a_chessboard_is_parallel() {
    expect(&["on the host"], 1, |[a, ..], n| {
        each("colour", 0, 2, |colour| {
            grid(1, [n, n], |i, j| {
                let c = i * n + j;
                when(((i + j) % 2).with(Op::Eq, colour), || {
                    a.set(c, a.at(c - 1) + a.at(c + 1) + a.at(c - n) + a.at(c + n))
                })
            })
        })
    });
}

#[test]
fn a_scratch_row_is_privatised() {
    expect(&["`b` is private", "distributed"], 2, |[a, b, _], n| {
        each("r", 0, n, |r| {
            each("c", 0, n, |c| b.set(c, a.at(r * n + c) + a.at(r * n + (c + 1) % n)));
            each("c", 0, n, |c| a.set(r * n + c, b.at(n - 1 - c)));
        })
    });
}

#[test]
fn the_scratch_of_a_tridiagonal_solve_is_privatised() {
    let (text, _) = rewrites(|[a, b, _], n| {
        each("r", 0, n, |r| {
            b.set(0, a.at(r * n));
            each("c", 1, n, |c| b.set(c, a.at(r * n + c) - b.at(c - 1) * b.at(c - 1)));
            each_with(LoopClauses::default(), true, "c", [1.into(), n], |c| {
                a.set(r * n + c - 1, b.at(c) * a.at(r * n + c))
            });
        })
    })
    .unwrap();
    assert!(text.contains("`b` is private"), "{text}");
}

#[test]
fn a_cell_collects_a_reduction() {
    expect(&["reduction into `b[0]`"], 3, |[a, b, _], n| grid(0, [n, n], |i, j| b.set(0, b.at(0) + a.at(i * n + j))));
}

#[test]
fn rows_and_columns_are_summed_by_two_launches() {
    expect(&["interchanged"], 2, |[a, b, c], n| {
        grid(0, [n, n], |i, j| {
            b.set(i, b.at(i) + a.at(i * n + j));
            c.set(j, c.at(j) + a.at(i * n + j));
        })
    });
}

#[test]
fn scalars_pass_between_the_launches_under_a_sequential_loop() {
    expect(&["on the host"], 2, |[a, ..], n| {
        let total = carried("total", Ty::I64, true);
        each("k", 0, n, |k| {
            let norm = local(k);
            each("i", 0, n, |i| norm.set(norm + a.at(i)));
            each("i", 0, n, |i| a.set(i, a.at(i) * 3 - norm + total));
            total.set(total ^ norm);
        })
    });
}
