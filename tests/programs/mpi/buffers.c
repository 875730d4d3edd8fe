// Derived datatypes, buffers of every kind of shadow, and the vector and split modes.
// ranks: 2 4
// routes: plugin-O2 opt-O2
#include <complex.h>
#include <stddef.h>

#include "../../support/ranks.h"

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);
void __enzyme_fwdsplit(void *, ...);

enum {
  COLUMN, SUBARRAY, FACE, REPEATED, RESIZED, RECORDS, EMPTY, COMPLEX, SPARSE, GLOBAL, CONSTANT, UNTOUCHED, UNUSED,
  SAME_ENVELOPE, CASES
};

typedef struct {
  int id;
  double place[2];
  char kind;
} Particle;

static MPI_Datatype column, corner, face, repeated, interleaved, particle, nothing;
static volatile MPI_Datatype real = MPI_DOUBLE, integer = MPI_INT;
static double *work, global[8];
static const double table[4] = {1, 2, 3, 4};

static void shift(const void *out, int sent, MPI_Datatype out_type, void *in, int room, MPI_Datatype in_type) {
  MPI_Sendrecv(out, sent, out_type, right, 0, in, room, in_type, left, 0, WORLD, MPI_STATUS_IGNORE);
}

static void f(int which, double *x) {
  stir(x);
  switch (which) {
  case COLUMN: { // It is freed before the reverse sweep. The second message fills part of an element.
    MPI_Datatype own;
    MPI_Type_vector(8, 1, 8, MPI_DOUBLE, &own);
    MPI_Type_commit(&own);
    shift(x + 1, 1, own, x + 7, 1, own);
    shift(x, 3, MPI_DOUBLE, x + 5, 1, own);
    MPI_Type_free(&own);
    break;
  }
  case SUBARRAY: shift(x, 1, corner, x + 56, 6, MPI_DOUBLE); break;
  case FACE: shift(x, 1, face, x + 2, 1, face); break;
  case REPEATED: shift(x, 1, repeated, x + 40, 4, MPI_DOUBLE); break;
  case RESIZED: MPI_Allgather(x + 60, 4, MPI_DOUBLE, x, 1, interleaved, WORLD); break;
  case RECORDS: {
    Particle out[2] = {{rank, {x[0], x[1]}, 1}, {7, {x[2], x[3]}, 2}}, in[2];
    shift(out, 2, particle, in, 2, particle);
    MPI_Bcast(in + 1, 1, particle, 0, WORLD);
    for (int k = 0; k < 2; k++) x[10 + in[k].id] *= in[k].place[0] + in[k].kind * in[k].place[1];
    break;
  }
  case EMPTY: // A rank without data has a datatype of no bytes.
    MPI_Gatherv(x, 1, rank ? nothing : corner, x + 50, (int[]){6, 0, 0, 0}, (int[4]){0}, MPI_DOUBLE, 1, WORLD);
    break;
  case COMPLEX: {
    double complex z[2] = {x[0] + I * x[1], x[2] + I * x[3]}, sum[2];
    MPI_Allreduce(z, sum, 2, MPI_C_DOUBLE_COMPLEX, MPI_SUM, WORLD);
    x[4] = creal(sum[0]) * cimag(sum[1]);
    break;
  }
  case SPARSE: // The column crosses pages of the table.
    shift(x, 8, MPI_DOUBLE, work, 1, column);
    work[1000] *= work[7000];
    shift(work, 1, column, x + 8, 8, MPI_DOUBLE);
    break;
  case GLOBAL:
    MPI_Allreduce(x, global, 8, real, MPI_SUM, WORLD);
    x[9] *= global[7];
    break;
  case CONSTANT: {
    int count = rank;
    shift(rank % 2 ? table : x, 4, MPI_DOUBLE, x + 4, 4, MPI_DOUBLE);
    MPI_Bcast(&count, 1, integer, 1, WORLD);
    x[5] *= 1 + count;
    break;
  }
  case UNTOUCHED: {
    double *out = malloc(80), *in = malloc(80);
    memcpy(out, x, 80);
    shift(out, 10, real, in, 10, real);
    memcpy(x + 3, in, 80);
    free(out), free(in);
    break;
  }
  case UNUSED: {
    double ignored[4];
    if (rank == 0) shift(x, 4, MPI_DOUBLE, ignored, 4, MPI_DOUBLE);
    else shift(x, 4, MPI_DOUBLE, x + 4, 4, MPI_DOUBLE);
    break;
  }
  case SAME_ENVELOPE: {
    MPI_Request requests[4];
    for (int k = 0; k < 2; k++) MPI_Irecv(x + 8 + 2 * k, 2, MPI_DOUBLE, left, 1, WORLD, &requests[1 - k]);
    for (int k = 0; k < 2; k++) MPI_Isend(x + 2 * k, 2, MPI_DOUBLE, right, 1, WORLD, &requests[2 + k]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }
  }
  stir(x);
}

static void single(int which, double *x) {
  float mine[4] = {x[0], x[1], x[2], x[3]}, all[4];
  MPI_Allreduce(mine, all, 4, MPI_FLOAT, which ? MPI_MAX : MPI_SUM, WORLD);
  for (int i = 0; i < 4; i++) x[4 + i] *= all[i];
}

static void commit_types(void) {
  MPI_Datatype strided;
  MPI_Type_vector(8, 1, 1000, MPI_DOUBLE, &column);
  MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){2, 3}, (int[]){1, 4}, MPI_ORDER_C, MPI_DOUBLE, &corner);
  MPI_Type_vector(4, 1, 8, MPI_DOUBLE, &strided);
  MPI_Type_create_resized(strided, 0, sizeof(double), &interleaved);
  MPI_Aint offsets[] = {offsetof(Particle, id), offsetof(Particle, place), offsetof(Particle, kind)};
  MPI_Type_create_struct(3, (int[]){1, 2, 1}, offsets, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_SIGNED_CHAR}, &particle);
  MPI_Type_commit(&column), MPI_Type_commit(&corner), MPI_Type_commit(&interleaved), MPI_Type_commit(&particle);
  MPI_Type_create_hvector(3, 1, 16 * sizeof(double), MPI_DOUBLE, &face);
  MPI_Type_create_struct(2, (int[2]){0}, (MPI_Aint[2]){0}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &nothing);
  MPI_Type_create_indexed_block(4, 1, (int[]){9, 2, 9, 9}, MPI_DOUBLE, &repeated);
  MPI_Type_commit(&face), MPI_Type_commit(&repeated), MPI_Type_commit(&nothing);
  MPI_Type_free(&strided);
}

int main(void) {
  start();
  commit_types();
  work = calloc(8000, sizeof(double));
  for (int which = 0; which < CASES; which++) {
    Run forward = new_run(0), reverse = new_run(1), other = new_run(2);
    __enzyme_fwddiff(f, enzyme_width, 2, which, forward.x, other.dx, forward.dx);
    __enzyme_autodiff(f, enzyme_width, 2, which, reverse.x, reverse.dx, other.dx);
    verify(f, which, &forward, &reverse, 1e-12);

    forward = new_run(0), reverse = new_run(1);
    __enzyme_fwdsplit(f, which, forward.x, forward.dx, __enzyme_augmentfwd(f, which, forward.x, forward.dx));
    __enzyme_reverse(f, which, reverse.x, reverse.dx, __enzyme_augmentfwd(f, which, reverse.x, reverse.dx));
    verify(f, which, &forward, &reverse, 1e-12);
  }
  CHECK(single, 2, 1e-6)
  MPI_Type_free(&column), MPI_Type_free(&corner), MPI_Type_free(&interleaved), MPI_Type_free(&particle);
  MPI_Type_free(&face), MPI_Type_free(&repeated), MPI_Type_free(&nothing);
  return finish();
}
