// The entry points of the library: the Fortran routine, its tangent (JVP) and its adjoint (VJP).
int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

void heat(int *n, int *steps, double *first, double *diffusivity, double *dx, double *dt, double *last);

void heat_primal(int n, int steps, double dx, double dt, double *first, double *diffusivity, double *last) {
  heat(&n, &steps, first, diffusivity, &dx, &dt, last);
}

// Sets `d_last` to the change in `last` for the changes `d_first` and `d_diffusivity`.
void heat_jvp(int n, int steps, double dx, double dt, double *first, double *d_first, double *diffusivity,
              double *d_diffusivity, double *last, double *d_last) {
  // An integer may have a shadow too. It is never used.
  int d_n = 0, d_steps = 0;
  __enzyme_fwddiff((void *)heat, enzyme_dup, &n, &d_n, enzyme_dup, &steps, &d_steps, enzyme_dup, first, d_first,
                   enzyme_dup, diffusivity, d_diffusivity, enzyme_const, &dx, enzyme_const, &dt, enzyme_dup, last,
                   d_last);
}

// Adds the gradient of `dot(d_last, last)` to `d_first` and `d_diffusivity`, and clears `d_last`.
void heat_vjp(int n, int steps, double dx, double dt, double *first, double *d_first, double *diffusivity,
              double *d_diffusivity, double *last, double *d_last) {
  __enzyme_autodiff((void *)heat, enzyme_const, &n, enzyme_const, &steps, enzyme_dup, first, d_first, enzyme_dup,
                    diffusivity, d_diffusivity, enzyme_const, &dx, enzyme_const, &dt, enzyme_dup, last, d_last);
}
