//! What ten annotated functions add to an incremental debug build, and how expansion grows with the number of nests.
//! `cargo bench --bench build`

mod expansion;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

const FUNCTIONS: usize = 10;
const EDITS: usize = 5;

/// A Jacobi solver: a time loop with two nests.
fn solver(attribute: &str, number: usize, weight: usize) -> String {
    format!(
        "{attribute}
fn solver{number}(a: &mut [f64], next: &mut [f64], n: usize) {{
    let mut change = 1.0_f64;
    while change > 0.{number}1 {{
        change = 0.0;
        for i in 1..n - 1 {{
            for j in 1..n - 1 {{
                let c = i * n + j;
                next[c] = 0.2{weight} * (a[c - n] + a[c - 1] + a[c + 1] + a[c + n]);
                change = change.max((next[c] - a[c]).abs());
            }}
        }}
        for i in 1..n - 1 {{
            for j in 1..n - 1 {{
                a[i * n + j] = next[i * n + j];
            }}
        }}
    }}
}}
"
    )
}

/// The median seconds of a build after an edit to one of the functions.
fn rebuild(folder: &Path, attribute: &str) -> std::io::Result<f64> {
    let mut times = Vec::new();
    for edit in 0..=EDITS {
        let functions: String = (0..FUNCTIONS).map(|k| solver(attribute, k, if k == 0 { edit } else { 0 })).collect();
        let calls: String = (0..FUNCTIONS).map(|k| format!("solver{k}(&mut [1.0; 9], &mut [0.0; 9], 3);")).collect();
        std::fs::write(folder.join("src/main.rs"), format!("{functions}fn main() {{ {calls} }}"))?;
        let started = Instant::now();
        assert!(Command::new(env!("CARGO")).args(["build", "--quiet"]).current_dir(folder).status()?.success());
        times.push(started.elapsed().as_secs_f64());
    }
    // The first build is no edit.
    times[1..].sort_by(f64::total_cmp);
    Ok(times[1 + EDITS / 2])
}

fn main() -> std::io::Result<()> {
    let (folder, acc) = (Path::new(env!("CARGO_TARGET_TMPDIR")).join("build-time"), env!("CARGO_MANIFEST_DIR"));
    std::fs::create_dir_all(folder.join("src"))?;
    let package = "[package]\nname = \"solvers\"\nedition = \"2024\"\n[workspace]\n[dependencies]";
    std::fs::write(folder.join("Cargo.toml"), format!("{package}\nacc-rs = {{ path = {acc:?} }}\n"))?;
    let (plain, annotated) = (rebuild(&folder, "")?, rebuild(&folder, "#[acc::region]")?);
    println!("plain {plain:.2} s, annotated {annotated:.2} s: {FUNCTIONS} regions add {:.2} s", annotated - plain);
    expansion::report(&folder)
}
