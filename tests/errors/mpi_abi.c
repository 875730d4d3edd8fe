// An MPI whose handles are pointers.
// routes: plugin-O2
// error: derivatives pass through `MPI_Bcast` of an MPI without the ABI of MPICH
extern struct Handle real, world;
int MPI_Bcast(void *, int, struct Handle *, int, struct Handle *);
void __enzyme_autodiff(void *, ...);

void share(double *x) { MPI_Bcast(x, 1, &real, 0, &world); }
void gradient(double *x, double *dx) { __enzyme_autodiff(share, x, dx); }
