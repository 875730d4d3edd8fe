// A time loop with messages gives the same gradient whatever each rank's budget, and a long one stays within it.
// ranks: 2 4
// routes: plugin-O2 opt-O0
#include "../../support/ranks.h"

#include <sys/resource.h>

extern int enzyme_budget;
enum { CELLS = 2000, SHORT = 16, LONG = 2000 };
static int sends;
static MPI_Comm comm = WORLD;

static void advance(int cells, int steps, double *x) {
  // The receive into `late` is always started one step ahead.
  double *u = calloc(cells + 2, sizeof *u), *v = calloc(cells + 2, sizeof *v), late = 0, scale = 1, gathered[8] = {0};
  MPI_Request ahead, both[2];
  for (int i = 0; i < cells; i++) u[i + 1] = x[i % N];
  MPI_Irecv(&late, 1, MPI_DOUBLE, left, 3, comm, &ahead);
  for (int step = 0; step < steps; step++) {
    // These are read before they are received into again.
    u[1] += 0.01 * scale * u[0] * gathered[1];
    MPI_Irecv(u, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, comm, both);
    MPI_Isend(u + cells, 1, MPI_DOUBLE, right, 1, comm, both + 1);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    MPI_Datatype alternate;
    MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Sendrecv(u + 1, 1, alternate, left, 2, u + cells - 1, 1, alternate, right, 2, comm, MPI_STATUS_IGNORE);
    MPI_Type_free(&alternate);
    MPI_Send(u + 2, 1, MPI_DOUBLE, right, 3, comm);
    MPI_Wait(&ahead, MPI_STATUS_IGNORE);
    sends++;
    int turn = (step + rank) % 3;
    MPI_Allreduce(MPI_IN_PLACE, &turn, 1, MPI_INT, MPI_MAX, comm);
    const double source = 0.01 * late * turn;
    for (int i = 1; i <= cells; i++) v[i] = 0.9 * u[i] + 0.05 * sin(u[i - 1] * u[i + 1]) * scale + source;
    MPI_Irecv(&late, 1, MPI_DOUBLE, left, 3, comm, &ahead);
    MPI_Allreduce(v + 3, &scale, 1, MPI_DOUBLE, step % 2 ? MPI_MAX : MPI_SUM, comm);
    MPI_Allgather(v + 4, 2, MPI_DOUBLE, gathered, 2, MPI_DOUBLE, comm);
    MPI_Bcast(v + 7, 2, MPI_DOUBLE, step % size, comm);
    MPI_Bcast(x, 1, MPI_DOUBLE, step % size, comm);
    x[0] = cos(x[0] + v[5]), v[6] += 0.1 * x[0] * x[1];
    scale = cos(scale);
    double *old = u;
    u = v, v = old;
  }
  MPI_Send(u + 2, 1, MPI_DOUBLE, right, 3, comm);
  MPI_Wait(&ahead, MPI_STATUS_IGNORE);
  for (int i = 1; i < N; i++) x[i] = u[i] + late;
  free(u), free(v);
}

static Run gradient(int cells, int steps, int budget) {
  Run run = new_run(1);
  sends = 0;
  __enzyme_autodiff((void *)advance, enzyme_budget, budget, cells, steps, run.x, run.dx);
  compare(budget, "the count of steps", 0, sends, steps, 0);
  return run;
}

static long peak_mebibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

int main(void) {
  start();
  Run tangent = new_run(0), direction = tangent, seed = new_run(1), whole = gradient(N, SHORT, 1000);
  __enzyme_fwddiff((void *)advance, N, SHORT, tangent.x, tangent.dx);
  double dots[2] = {0, 0};
  for (int i = 0; i < N; i++) dots[0] += tangent.dx[i] * seed.dx[i], dots[1] += whole.dx[i] * direction.dx[i];
  MPI_Allreduce(MPI_IN_PLACE, dots, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  compare(0, "the dot product", 0, dots[1], dots[0], 1e-12);
  for (int others = 0; others <= 1000; others += 1000) {
    Run run = gradient(N, SHORT, rank == 0 ? 0 : others);
    for (int i = 0; i < N; i++) {
      compare(others, "the primal", i, run.x[i], whole.x[i], 1e-13);
      compare(others, "the gradient", i, run.dx[i], whole.dx[i], 1e-13);
    }
  }
  // Ranks that wait for each other spin, so the long run is on each alone.
  const long before = peak_mebibytes();
  comm = MPI_COMM_SELF, left = right = 0, size = 1;
  gradient(CELLS, LONG, 8);
  compare(0, "the growth in MiB past 32", 0, fmax(peak_mebibytes() - before, 32), 32, 0);
  return finish();
}
