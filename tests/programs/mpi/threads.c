// One thread of a team exchanges a halo while the others read the data that it sends.
// flags: -fopenmp
// ranks: 2
// routes: plugin-O2
#include <mpi.h>
#include <stdio.h>

void __enzyme_autodiff(void *, ...);

enum { N = 64 };

static void product(double *x, double *total, int other) {
  double halo[N], sum = 0;
#pragma omp parallel num_threads(2)
  {
#pragma omp master
    MPI_Sendrecv(x, N, MPI_DOUBLE, other, 0, halo, N, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += x[i] * x[i];
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += x[i] * halo[i];
  }
  *total = sum;
}

int main(void) {
  int rank, level, wrong = 0;
  double x[N], dx[N] = {0}, total, seed = 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < N; i++) x[i] = i + 100 * rank;
  __enzyme_autodiff((void *)product, x, dx, &total, &seed, 1 - rank);
  for (int i = 0; i < N; i++) wrong |= dx[i] != 2 * (2 * i + 100);
  MPI_Finalize();
  if (!wrong && rank == 0) puts("PASS");
  return wrong;
}
