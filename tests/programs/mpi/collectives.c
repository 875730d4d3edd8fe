// Every collective, also in place, with blocks of different lengths and on a communicator that is freed again.
// ranks: 2 4
// routes: plugin-O2 opt-O0
#include "../../support/ranks.h"

enum { BCAST, REDUCE, ALLREDUCE, EXTREMES, LOCATED, GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL,
       ALLTOALLV, SPLIT, INTEGERS, KINDS };

static void f(int which, double *x) {
  const int root = 1, is_in_place = which >= KINDS;
  double *y = x + 32;
  void *from = is_in_place ? MPI_IN_PLACE : x, *root_from = rank == root ? from : x;
  void *root_to = is_in_place && rank == root ? MPI_IN_PLACE : y;
  int counts[4], starts[4], pairs[4];
  for (int k = 0; k < size; k++) counts[k] = (k + 2) % 4, starts[k] = 20 - 5 * k, pairs[k] = (k + rank) % 3;
  stir(x);
  switch (which % KINDS) {
  case BCAST: MPI_Bcast(x + 1, 5, MPI_DOUBLE, is_in_place, WORLD); break;
  case REDUCE: MPI_Reduce(root_from, rank == root ? y : NULL, 5, MPI_DOUBLE, MPI_SUM, root, WORLD); break;
  case ALLREDUCE: MPI_Allreduce(from, y, 5, MPI_DOUBLE, MPI_SUM, WORLD); break;
  case EXTREMES:
    MPI_Allreduce(from, y, 9, MPI_DOUBLE, is_in_place ? MPI_MAX : MPI_MIN, WORLD);
    MPI_Reduce(root_from, y + 10, 9, MPI_DOUBLE, is_in_place ? MPI_MIN : MPI_MAX, root, WORLD);
    break;
  case LOCATED: {
    struct { double value; int where; } mine[2] = {{x[0], rank}, {x[1], rank}}, best[2];
    MPI_Allreduce(mine, best, 2, MPI_DOUBLE_INT, is_in_place ? MPI_MAXLOC : MPI_MINLOC, WORLD);
    y[best[0].where] *= best[0].value + best[1].value;
    break;
  }
  case GATHER: MPI_Gather(root_from, 3, MPI_DOUBLE, y, 3, MPI_DOUBLE, root, WORLD); break;
  case GATHERV:
    MPI_Gatherv(root_from, counts[rank], MPI_DOUBLE, y, rank == root ? counts : NULL, starts, MPI_DOUBLE, root, WORLD);
    break;
  case SCATTER: MPI_Scatter(x, 3, rank == root ? MPI_DOUBLE : MPI_DATATYPE_NULL, root_to, 3, MPI_DOUBLE, root, WORLD); break;
  case SCATTERV: MPI_Scatterv(x, counts, starts, MPI_DOUBLE, root_to, counts[rank], MPI_DOUBLE, root, WORLD); break;
  case ALLGATHER: MPI_Allgather(from, 3, is_in_place ? MPI_DATATYPE_NULL : MPI_DOUBLE, y, 3, MPI_DOUBLE, WORLD); break;
  case ALLGATHERV: MPI_Allgatherv(from, counts[rank], MPI_DOUBLE, y, counts, starts, MPI_DOUBLE, WORLD); break;
  case ALLTOALL: MPI_Alltoall(from, 3, MPI_DOUBLE, y, 3, MPI_DOUBLE, WORLD); break;
  case ALLTOALLV: MPI_Alltoallv(from, pairs, starts, MPI_DOUBLE, y, pairs, starts, MPI_DOUBLE, WORLD); break;
  case SPLIT: {
    if (is_in_place) break;
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank / 2, -rank, &half);
    MPI_Bcast(x, 4, MPI_DOUBLE, 0, half);
    MPI_Comm_free(&half);
    x[0] *= half == MPI_COMM_NULL;
    break;
  }
  case INTEGERS: {
    int total = rank + 1;
    char word[4] = {rank};
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_PROD, WORLD);
    MPI_Bcast(word, 4, MPI_CHAR, root, WORLD);
    x[word[0]] *= 0.1 * total * (MPI_Wtime() >= 0);
  }
  }
  memset(counts, 0, sizeof counts);
  stir(x);
}

static void largest(double *x, double *y) { MPI_Allreduce(x, y, 1, MPI_DOUBLE, MPI_MAX, WORLD); }

int main(void) {
  start();
  CHECK(f, 2 * KINDS, 1e-12)

  // Of the ranks that tie, the lowest gets the whole derivative.
  double x = rank > 0, dx = 0, y, dy = 1;
  __enzyme_autodiff(largest, &x, &dx, &y, &dy);
  compare(0, "the gradient of a tie", 0, dx, rank == 1 ? size : 0, 0);
  dx = 10 + rank;
  __enzyme_fwddiff(largest, &x, &dx, &y, &dy);
  compare(0, "the tangent of a tie", 0, dy, 11, 0);
  return finish();
}
