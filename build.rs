//! Compiles the C++ shim and the Fortran drivers with the LLVM that `LLVM_CONFIG` names, and links to that LLVM.

use std::path::{Path, PathBuf};
use std::process::Command;

fn llvm_config(arguments: &[&str]) -> String {
    let program = std::env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    let output = Command::new(&program).args(arguments).output().unwrap_or_else(|error| {
        panic!("cannot run {program} ({error}): run `cargo xtask dist`, or set LLVM_CONFIG to an llvm-config")
    });
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// The bitcode that `hooks/drivers.rs` holds. It is empty for an LLVM without flang.
fn compile_drivers() {
    let (bin, out) = (PathBuf::from(llvm_config(&["--bindir"])), PathBuf::from(std::env::var_os("OUT_DIR").unwrap()));
    println!("cargo::rerun-if-changed=fortran");
    let Some(flang) = ["flang", "flang-new"].map(|name| bin.join(name)).into_iter().find(|it| it.exists()) else {
        println!("cargo::rerun-if-changed={}", bin.display());
        return std::fs::write(out.join("ferrozyme.bc"), []).unwrap();
    };
    // From -O1 flang writes array operations as loops. Position independence is for the user's module to say.
    for file in ["enzyme.f90", "ferrozyme.f90"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("fortran").join(file);
        let mut compiler = Command::new(&flang);
        let status = compiler.current_dir(&out).args(["-O1", "-fno-pic", "-c", "-emit-llvm"]).arg(source).status();
        assert!(status.is_ok_and(|it| it.success()), "{compiler:?} failed");
    }
}

fn main() {
    compile_drivers();
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-changed=src/plugin/shim.cpp");
    println!("cargo::rustc-check-cfg=cfg(llvm_before_22)");
    if llvm_config(&["--version"]).as_str() < "22" {
        println!("cargo::rustc-cfg=llvm_before_22");
    }
    println!("cargo::rustc-env=LLVM_INCLUDE_DIR={}", llvm_config(&["--includedir"]));
    let mut shim = cc::Build::new();
    shim.cpp(true).std("c++17").debug(false).flag("-isystem").flag(llvm_config(&["--includedir"]));
    for flag in llvm_config(&["--cxxflags"]).split(' ').filter(|flag| flag.starts_with("-D") || flag.starts_with("-f"))
    {
        shim.flag(flag);
    }
    shim.file("src/plugin/shim.cpp").compile("shim");

    // The bindings are those of LLVM 22. A function that an older one lacks must fail the build, not the user's compile.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--no-undefined");
    println!("cargo::rustc-link-search={}", llvm_config(&["--libdir"]));
    for library in llvm_config(&["--link-shared", "--libs"]).split(' ').filter_map(|flag| flag.strip_prefix("-l")) {
        println!("cargo::rustc-link-lib=dylib={library}");
    }
}
