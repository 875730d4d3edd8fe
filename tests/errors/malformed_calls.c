// Each malformed hook call gets a message of its own.
// routes: plugin-O0 plugin-O2 opt-O0 lto-O0
// error: `unknown`: the first argument is not a known procedure
// error: `too_few`: argument 2 of `product`: it is missing
// error: `marker_last`: argument 1 of `square`: it is missing
// error: `two_markers`: argument 1 of `square`: it is missing (`enzyme_out` is there instead)
// error: `shadow_is_marker`: argument 1 of `pointed`: its shadow is missing
// error: `wrong_primal`: argument 1 of `square`: it is passed as i32, but must be double
// error: `wrong_shadow`: argument 1 of `pointed`: its shadow is passed as double, but must be ptr
// error: `wrong_result`: the result is { double }, but the hook is declared to return i32
// error: `out_pointer`: argument 1 of `pointed`: enzyme_out needs a real that is passed by value
// error: `out_forward`: argument 1 of `square`: enzyme_out is for reverse mode
// error: `dup_value`: argument 1 of `square`: a real that is passed by value has no shadow in reverse mode
// error: `variable_width`: enzyme_width must be followed by a constant integer
// error: `zero_width`: enzyme_width is 0, but must be from 1 to 256
// error: `two_widths`: enzyme_width is given more than once
// error: `missing_lane`: argument 1 of `pointed`: it needs 2 shadows
// error: `real_stride`: argument 1 of `pointed`: its shadow has a stride of type double
// error: `wrong_size`: argument 1 of `square`: enzyme_byref gives 4 bytes, but it has 8
// error: `not_an_address`: argument 1 of `square`: it is passed as double, but must be an address
// error: `no_value`: enzyme_primal_return needs a procedure that returns a value
// error: `late_value`: enzyme_primal_return belongs in the first half
// error: `small_buffer`: enzyme_allocated gives 4 bytes, but the tape needs 8
// error: `no_tape`: the tape from __enzyme_augmentfwd must come last
// error: `real_tape`: the tape is passed as double, but must be ptr
// error: `whole_seed`: the seed is passed as i32, but must be double
// error: `stray_tape`: `enzyme_tape` does not belong in this call
// error: `stray_scalar`: `enzyme_scalar` does not belong in this call
// error: `batch_lane`: argument 1 of `square`: it needs 2 values
// error: `batch_surplus`: the call has 1 more argument than `square` needs
// error: `batch_marker`: argument 1 of `square`: `enzyme_dup` does not belong in a batch
// error: `research`: this research feature of Enzyme is not supported
// error: `endless` differentiates itself
extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_width, enzyme_dupv, enzyme_byref, enzyme_primal_return;
extern int enzyme_allocated, enzyme_tape, enzyme_scalar;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...), __enzyme_reverse(void *, ...);
void __enzyme_augmentfwd(void *, ...), __enzyme_batch(void *, ...), __enzyme_error_estimate(void *, ...);
int whole__enzyme_autodiff(void *, ...);

double square(double x) { return x * x; }
double product(double x, double y) { return x * y; }
void pointed(double *x) { *x *= *x; }
double endless(double x) { return __enzyme_autodiff(endless, x); }

void *volatile somewhere;
int rand(void);
double x, dx;
#define CASE(name, call) __attribute__((used)) void name(void) { call; }
CASE(unknown, __enzyme_autodiff(somewhere, x))
CASE(too_few, __enzyme_autodiff(product, x))
CASE(marker_last, __enzyme_autodiff(square, enzyme_const))
CASE(two_markers, __enzyme_autodiff(square, enzyme_const, enzyme_out, x))
CASE(shadow_is_marker, __enzyme_autodiff(pointed, &x, enzyme_dup))
CASE(wrong_primal, __enzyme_autodiff(square, 2))
CASE(wrong_shadow, __enzyme_autodiff(pointed, &x, dx))
CASE(wrong_result, whole__enzyme_autodiff(square, x))
CASE(out_pointer, __enzyme_autodiff(pointed, enzyme_out, &x))
CASE(out_forward, __enzyme_fwddiff(square, enzyme_out, x))
CASE(dup_value, __enzyme_autodiff(square, enzyme_dup, x, dx))
CASE(variable_width, __enzyme_fwddiff(square, enzyme_width, rand(), x, dx))
CASE(zero_width, __enzyme_fwddiff(square, enzyme_width, 0, x))
CASE(two_widths, __enzyme_fwddiff(square, enzyme_width, 1, enzyme_width, 1, x, dx))
CASE(missing_lane, __enzyme_fwddiff(pointed, enzyme_width, 2, &x, &dx))
CASE(real_stride, __enzyme_fwddiff(pointed, enzyme_width, 2, enzyme_dupv, 8.0, &x, &dx))
CASE(wrong_size, __enzyme_autodiff(square, enzyme_byref, 4, &x))
CASE(not_an_address, __enzyme_autodiff(square, enzyme_byref, 8, x))
CASE(no_value, __enzyme_fwddiff(pointed, enzyme_primal_return, &x, &dx))
CASE(late_value, __enzyme_reverse(square, enzyme_primal_return, x, 1.0, somewhere))
CASE(small_buffer, __enzyme_augmentfwd(square, enzyme_allocated, 4, enzyme_tape, somewhere, x))
CASE(no_tape, __enzyme_reverse(pointed, &x, &dx))
CASE(real_tape, __enzyme_reverse(square, x, 1.0))
CASE(whole_seed, __enzyme_reverse(square, x, 1, somewhere))
CASE(stray_tape, __enzyme_autodiff(square, enzyme_tape, somewhere, x))
CASE(stray_scalar, __enzyme_autodiff(square, enzyme_scalar, x))
CASE(batch_lane, __enzyme_batch(square, enzyme_width, 2, x))
CASE(batch_surplus, __enzyme_batch(square, enzyme_width, 2, x, x, x))
CASE(batch_marker, __enzyme_batch(square, enzyme_dup, x))
CASE(research, __enzyme_error_estimate(square, x, dx))
int main(void) {}
