// What only the run can refuse stops it with a message. Each case runs alone, in a child process, on one rank.
// ranks: 1
// routes: plugin-O0
#include <sys/wait.h>
#include <unistd.h>

#include "../../support/ranks.h"

static const char *const MESSAGES[] = {
    "not a sum, maximum or minimum", "of raw bytes", "could match a message of derivatives",
    "could match a message of derivatives", "Wait for it there too", "Use a smaller tag", "MPI_BOTTOM",
    "out of the variable", "out of the variable", "Start it there too", "Wait for it there too",
    "receives reals with a datatype that has none",
};
extern int enzyme_budget;

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {}
static volatile MPI_Datatype raw = MPI_BYTE;
static MPI_Op own;
static MPI_Request earlier;
static int *highest_tag;

// One datatype for two variables.
static inline __attribute__((always_inline)) void broadcast_both(void *first, void *second, MPI_Datatype type) {
  MPI_Aint start, other;
  MPI_Datatype both;
  MPI_Get_address(first, &start), MPI_Get_address(second, &other);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, other - start}, (MPI_Datatype[]){type, type}, &both);
  MPI_Type_commit(&both);
  MPI_Bcast(first, 1, both, 0, WORLD);
}

// The reverse sweep would wait for the derivative of what it sent.
static void leave_open(double *x) {
  MPI_Request requests[2];
  MPI_Irecv(x, 1, MPI_DOUBLE, 0, 0, WORLD, requests);
  MPI_Isend(x + 1, 1, MPI_DOUBLE, 0, 0, WORLD, requests + 1);
}

// The levels only choose a branch, so they have no derivatives.
static void step_by_levels(int steps, double *x) {
  double levels[N] = {0};
  static const char blank[sizeof levels];
  for (int step = 0; step < steps; step++) {
    MPI_Sendrecv(blank, sizeof blank, MPI_CHAR, 0, 0, levels, sizeof levels, raw, 0, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < steps; i++) x[i] = levels[i] > 1 ? x[i] : sin(x[i]);
  }
}

static void f(int which, double *x) {
  MPI_Request requests[2];
  if (which == 0) MPI_Allreduce(x, x + 1, 1, MPI_DOUBLE, own, WORLD);
  if (which == 1) MPI_Bcast(x, 8, raw, 0, WORLD);
  if (which == 2) MPI_Irecv(x, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests);
  for (int k = 0; k < 2 && which == 3; k++) MPI_Irecv(x + k, 1, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, requests + k);
  if (which == 4) MPI_Irecv(x, 1, MPI_DOUBLE, 0, 0, WORLD, requests);
  if (which == 5) MPI_Isend(x, 1, MPI_DOUBLE, 0, *highest_tag, WORLD, requests);
  if (which == 6) MPI_Bcast(MPI_BOTTOM, 1, MPI_DOUBLE, 0, WORLD);
  if (which == 7) {
    double low = x[0], high = x[1];
    broadcast_both(&low, &high, MPI_DOUBLE);
    x[2] = low * high;
  }
  if (which == 8) {
    int rows = 1, columns = 2;
    broadcast_both(&rows, &columns, MPI_INT);
    x[2] *= rows * columns;
  }
  if (which == 9) MPI_Send(x, 1, MPI_DOUBLE, 0, 0, WORLD), MPI_Wait(&earlier, MPI_STATUS_IGNORE);
}

int main(void) {
  for (int which = 0; which < sizeof MESSAGES / sizeof *MESSAGES; which++) {
    int ends[2], status, found;
    if (pipe(ends)) return 1;
    if (fork() == 0) {
      dup2(ends[1], 2);
      unsetenv("PMI_FD"), unsetenv("PMI_PORT"); // The child is a job of its own.
      start();
      MPI_Op_create(add, 1, &own);
      MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &highest_tag, &found);
      Run run = new_run(0);
      if (which == 9) MPI_Irecv(run.x + 1, 1, MPI_DOUBLE, 0, 0, WORLD, &earlier);
      __enzyme_fwddiff(f, which, run.x, run.dx);
      if (which == 10) __enzyme_autodiff(leave_open, run.x, run.dx);
      if (which == 11) __enzyme_autodiff(step_by_levels, enzyme_budget, 0, N, run.x, run.dx);
      return 0;
    }
    char said[1024] = "";
    close(ends[1]);
    wait(&status);
    if (read(ends[0], said, sizeof said - 1) <= 0 || !strstr(said, MESSAGES[which]) || WEXITSTATUS(status) != 1)
      return printf("FAIL case %d: %s\n", which, said), 1;
  }
  puts("PASS");
}
