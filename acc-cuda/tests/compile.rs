//! The printed kernels, as text and through NVRTC. No GPU is needed.

#[expect(dead_code, reason = "the operands matter only to the suite that runs the kernels")]
mod kernels;

use acc_compile::print;
use acc_cuda::Compiler;
use acc_ir::{Kernel, Ty};
use kernels::{operations, statements};

const CUBIN: (u32, u32) = (9, 0);
/// No such GPU exists, so the compiler stops at PTX.
const PTX: (u32, u32) = (9, 9);

fn compiler() -> Option<Compiler> {
    match Compiler::find(&kernels::options()) {
        Ok(compiler) => Some(compiler),
        Err(error) if std::env::var_os("CI").is_some() => panic!("{error}"),
        Err(error) => {
            eprintln!("note: skipped, since {error}");
            None
        }
    }
}

fn compile(compiler: &Compiler, kernel: &Kernel, arch: (u32, u32)) -> String {
    let image = compiler.compile(&print::cuda(kernel), kernel.fast, arch);
    String::from_utf8_lossy(&image.unwrap_or_else(|error| panic!("{}: {error}", kernel.name))).into_owned()
}

fn assert_compiles(kernels: impl IntoIterator<Item = Kernel>) {
    let Some(compiler) = compiler() else { return };
    for kernel in kernels {
        assert!(compile(&compiler, &kernel, CUBIN).contains(&print::entry_name(&kernel)));
    }
}

#[test]
fn control_flow_reads_like_c() {
    insta::assert_snapshot!(print::cuda(&statements::control_flow()));
}

#[test]
fn exchanges_between_threads_read_like_cuda() {
    insta::assert_snapshot!(print::cuda(&statements::exchange(Ty::F64)));
}

#[test]
fn every_operation_compiles_on_every_type() {
    assert_compiles(Ty::ALL.map(operations::kernel));
}

#[test]
fn every_statement_compiles_on_every_type() {
    assert_compiles(Ty::ALL.map(statements::exchange).into_iter().chain([statements::control_flow()]));
}

#[test]
fn every_atomic_access_compiles_on_every_type() {
    assert_compiles(Ty::ALL.into_iter().filter(|ty| ty.bits() <= 64).map(statements::atomics));
}

#[test]
fn only_a_fast_kernel_gets_approximate_arithmetic() {
    let Some(compiler) = compiler() else { return };
    let ptx = |fast| compile(&compiler, &Kernel { fast, ..operations::kernel(Ty::F32) }, PTX);
    let (exact, fast) = (ptx(false), ptx(true));
    // ptxas may contract an addition that has no rounding mode.
    assert!(exact.contains("add.rn.f32") && !exact.contains("add.f32"));
    assert!(exact.contains("div.rn.f32") && fast.contains("div.approx.ftz.f32"));
}
