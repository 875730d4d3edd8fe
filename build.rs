//! Compiles the C++ shim against the LLVM that `LLVM_CONFIG` names, and links to that LLVM.

use std::process::Command;

fn llvm_config(arguments: &[&str]) -> String {
    let program = std::env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    let output = Command::new(&program).args(arguments).output().unwrap_or_else(|error| {
        panic!("cannot run {program} ({error}): run `cargo xtask dist`, or set LLVM_CONFIG to an llvm-config")
    });
    String::from_utf8_lossy(&output.stdout).trim().into()
}

fn main() {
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
