//! The command-line options, which are Enzyme's.

use std::ffi::{CStr, CString, c_char};

unsafe extern "C" {
    fn ferrozyme_declare_option(name: *const c_char, help: *const c_char);
    fn ferrozyme_option_value(name: *const c_char) -> *const c_char;
}

/// Each row gives a field, the option's name after `-enzyme-`, the default and the help.
macro_rules! options {
    ($($field:ident $name:literal $default:literal $help:literal;)*) => {
        pub struct Options {
            $(#[doc = $help] pub $field: bool,)*
            /// How many calls to inline into each copy of a procedure, at most.
            pub inline_count: usize,
            /// The options that are set and that ask for something we do not do.
            pub refused: Vec<&'static str>,
        }

        impl Options {
            pub fn read() -> Options {
                Options {
                    $($field: value($name).map_or($default, |text| is_on(&text)),)*
                    inline_count: value("inline-count").and_then(|text| text.parse().ok()).unwrap_or(usize::MAX),
                    refused: REFUSED.into_iter().filter(|name| value(name).is_some_and(|text| is_on(&text))).collect(),
                }
            }
        }

        const HONOURED: &[(&str, &str)] =
            &[$(($name, $help),)* ("inline-count", "Inline at most this many calls into each differentiated procedure")];
    };
}

options! {
    is_enabled "enable" true "Differentiate in the default pipelines";
    prints "print" false "Print each primal and its derivative";
    are_declarations_inactive "emptyfn-inactive" false "Treat procedures that have no body as constant";
    are_globals_inactive "globals-default-inactive" false "Treat globals that have no marked shadow as constant";
    fails_late "runtime-error" false "Report a missing derivative when it is reached, rather than failing the build";
    checkpoints_always "checkpoint-always" false "Give every reverse hook a budget of nothing, as a test of checkpointing";
    stores_everything "cache-always" false "Store every value that the reverse sweep needs, and recompute none";
}

const REFUSED: [&str; 2] = ["truncate-all", "auto-sparsity"];

/// These work around faults that we do not have, or tune machinery that we lack.
const IGNORED: &str = "strong-zero global-activity loose-types strict-aliasing assume-unknown-nofree runtime-activity \
    inactive-dynamic fast-math attributor preopt postopt inline always-inline smallbool zero-cache max-cache \
    cache-never mincut-cache rematerialize coalese noalias aggressive-aa lower-globals omp-opt blas-copy lapack-copy \
    max-type-offset max-type-depth max-int-offset type-warning memmove-warning name-instructions print-activity \
    print-type print-perf";

fn spelled(name: &str) -> CString {
    CString::new(format!("enzyme-{name}")).unwrap_or_default()
}

fn value(name: &str) -> Option<String> {
    // SAFETY: the shim returns null, or a string that the option owns.
    unsafe {
        let text = ferrozyme_option_value(spelled(name).as_ptr());
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}

fn is_on(text: &str) -> bool {
    !matches!(text, "0" | "false" | "False" | "FALSE")
}

#[unsafe(no_mangle)]
extern "C" fn ferrozyme_declare_options() {
    let others = IGNORED.split_whitespace().chain(REFUSED).map(|name| (name, "Accepted for Enzyme's sake"));
    for (name, help) in HONOURED.iter().copied().chain(others) {
        // SAFETY: LLVM keeps both strings, so they are never freed.
        unsafe { ferrozyme_declare_option(spelled(name).into_raw(), CString::new(help).unwrap_or_default().into_raw()) }
    }
}
