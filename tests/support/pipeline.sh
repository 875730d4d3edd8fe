# For the scripts of tests/pipelines. They also get TESTS, EXAMPLES, PLUGIN, CONFIG, MODULES, PYTHON and FPM.

# Runs the program that was linked last.
passes() { [ "$(./a.out)" = PASS ]; }

# fails_with TEXT COMMAND...: the command must exit with 1 and say so.
fails_with() {
  local text=$1 status=0
  shift
  "$@" 2>errors || status=$?
  cat errors >&2
  [ $status = 1 ] && grep -qF -- "$text" errors
}

has() { grep -qE -- "$2" "$1"; }
lacks() { [ -f "$1" ] && ! has "$@"; }

# run_passes PASSES INPUT OUTPUT [OPTION...]
run_passes() { opt -load-pass-plugin="$PLUGIN" -passes="$1" "$2" -S -o "$3" "${@:4}"; }
