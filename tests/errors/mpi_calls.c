// Calls of MPI that derivatives cannot pass through.
// ranks: 2
// routes: plugin-O0 opt-O2
// error: derivatives pass through `MPI_Scan`, which has no rule
// error: `MPI_Recv_init` cannot be used in differentiated code
// error: derivatives pass through `MPI_Send` as raw bytes
// error: an MPI reduction that is not a sum, maximum or minimum
// error: MPI messages have first derivatives only
#include <mpi.h>

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

// Only another rank uses the result.
void scan(double *x) {
  double unused;
  MPI_Scan(x, &unused, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void persistent(double *x, MPI_Request *request) { MPI_Recv_init(x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, request); }
void bytes(double *x) { MPI_Send(x, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD); }
void product(double *x) { MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_PROD, MPI_COMM_WORLD); }
void share(double *x) { MPI_Bcast(x, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD); }
void inner(double *x, double *dx) { __enzyme_autodiff(share, x, dx); }

void all(double *x, double *dx, MPI_Request *request) {
  __enzyme_autodiff(scan, x, dx);
  __enzyme_autodiff(persistent, x, dx, request, request + 1);
  __enzyme_fwddiff(bytes, x, dx);
  __enzyme_autodiff(product, x, dx);
  __enzyme_fwddiff(inner, x, x + 1, dx, dx + 1);
}
