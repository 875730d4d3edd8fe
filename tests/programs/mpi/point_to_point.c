// Every way to send, receive and wait, with wildcards, short messages and several messages of one envelope.
// ranks: 2 4
// routes: plugin-O0 opt-O2
#include "../../support/ranks.h"

enum { BLOCKING, SENDRECV, REPLACE, WAIT, WAITALL, WAITANY, WAITSOME, TESTS, OUT_OF_ORDER, ANY_SOURCE, ANY_TAG,
       PROBE, WORKERS, OPEN_ENDS, SEND_MODES, LONG, CASES };

// Starts three messages to the right. The first two share their envelope.
static void post(double *x, MPI_Request *requests, int source) {
  for (int k = 0; k < 3; k++) MPI_Irecv(x + 32 + 8 * k, 8, MPI_DOUBLE, source, k / 2, WORLD, &requests[k]);
  for (int k = 0; k < 3; k++) MPI_Isend(x + 8 * k, 5 + k, MPI_DOUBLE, right, k / 2, WORLD, &requests[3 + k]);
}

static void f(int which, double *x) {
  MPI_Request requests[6];
  MPI_Status status, statuses[6];
  int index, count, flag, indices[6];
  stir(x);
  switch (which) {
  case BLOCKING: // The other ranks make no call at all.
    if (rank == 0) MPI_Send(x, 4, MPI_DOUBLE, 1, 3, WORLD), MPI_Recv(x + 2, 4, MPI_DOUBLE, 1, 3, WORLD, &status);
    if (rank == 1) MPI_Recv(x + 9, 9, MPI_DOUBLE, 0, 3, WORLD, MPI_STATUS_IGNORE), MPI_Send(x + 7, 4, MPI_DOUBLE, 0, 3, WORLD);
    break;
  case SENDRECV:
    MPI_Sendrecv(x, 6, MPI_DOUBLE, right, 1, x + 10, 8, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    x[20] *= 1 + status.MPI_SOURCE + status.MPI_TAG;
    MPI_Sendrecv(x + 10, 3, MPI_DOUBLE, rank, 2, x + 30, 3, MPI_DOUBLE, rank, 2, WORLD, MPI_STATUS_IGNORE);
    break;
  case REPLACE: MPI_Sendrecv_replace(x + 3, 9, MPI_DOUBLE, right, 1, left, 1, WORLD, MPI_STATUS_IGNORE); break;
  case WAIT:
    post(x, requests, left);
    for (int k = 0; k < 6; k++) MPI_Wait(&requests[k], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], &status);
    break;
  case WAITALL:
    post(x, requests, left);
    MPI_Waitall(6, requests, statuses);
    MPI_Get_count(&statuses[1], MPI_DOUBLE, &count);
    x[40] *= count;
    break;
  case WAITANY:
    post(x, requests, MPI_ANY_SOURCE);
    while (MPI_Waitany(6, requests, &index, MPI_STATUS_IGNORE), index != MPI_UNDEFINED)
      if (index < 3) x[32 + 8 * index] *= x[33 + 8 * index];
    break;
  case WAITSOME:
    post(x, requests, left);
    do MPI_Waitsome(6, requests, &count, indices, MPI_STATUSES_IGNORE);
    while (count != MPI_UNDEFINED);
    break;
  case TESTS:
    post(x, requests, left);
    do MPI_Test(&requests[2], &flag, &status);
    while (!flag);
    do MPI_Testany(1, requests + 1, &index, &flag, MPI_STATUS_IGNORE);
    while (!flag);
    MPI_Testsome(6, requests, &count, indices, statuses);
    do MPI_Testall(6, requests, &flag, MPI_STATUSES_IGNORE);
    while (!flag);
    break;
  case OUT_OF_ORDER:
    post(x, requests, MPI_ANY_SOURCE);
    MPI_Send(x + 24, 8, MPI_DOUBLE, right, 0, WORLD);
    MPI_Recv(x + 56, 8, MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
    for (int k = 5; k >= 0; k--) MPI_Wait(&requests[k], MPI_STATUS_IGNORE), x[56] *= k < 3 ? x[32 + 8 * k] : 1;
    break;
  case ANY_SOURCE:
    MPI_Barrier(WORLD); // No rank may send for the next run yet.
    if (rank != 0) MPI_Send(x, rank + 1, MPI_DOUBLE, 0, 10 + rank, WORLD);
    for (int k = 1; k < size && rank == 0; k++) {
      double got[8];
      MPI_Recv(got, 8, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
      x[status.MPI_TAG] *= got[status.MPI_SOURCE];
    }
    break;
  case ANY_TAG: // The tangents of the first message are in the way of the second receive.
    MPI_Irecv(x + 32, 8, MPI_DOUBLE, left, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Isend(x, 8, MPI_DOUBLE, right, 4, WORLD, &requests[1]);
    MPI_Isend(x + 8, 8, MPI_DOUBLE, right, 5, WORLD, &requests[2]);
    MPI_Recv(x + 40, 8, MPI_DOUBLE, left, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    break;
  case PROBE:
    MPI_Isend(x, 2 + rank, MPI_DOUBLE, right, 6, WORLD, &requests[0]);
    do MPI_Iprobe(left, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
    while (!flag);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    MPI_Recv(x + 20, count, MPI_DOUBLE, status.MPI_SOURCE, status.MPI_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    break;
  case WORKERS: // Workers that have finished send adjoints while the master still takes any message.
    for (int k = 1; k < size && rank == 0; k++) {
      MPI_Send(x + k, 2, MPI_DOUBLE, k, 1, WORLD);
      MPI_Send(NULL, 0, MPI_INT, k, 2, WORLD);
    }
    for (int k = 1; k < size && rank == 0; k++) MPI_Recv(&count, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status), x[count] *= 2;
    if (rank == 0) break;
    do MPI_Recv(x, 2, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, &status);
    while (status.MPI_TAG != 2);
    MPI_Send(&rank, 1, MPI_INT, 0, 3, WORLD);
    break;
  case OPEN_ENDS: {
    int from = rank == 0 ? MPI_PROC_NULL : left, to = right == 0 ? MPI_PROC_NULL : right;
    MPI_Sendrecv(x, 3, MPI_DOUBLE, to, 0, x + 3, 3, MPI_DOUBLE, from, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(x + 9, 3, MPI_DOUBLE, to, 0, WORLD, &requests[0]);
    MPI_Isend(x + 3, 3, MPI_DOUBLE, from, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    break;
  }
  case SEND_MODES:
    for (int k = 0; k < 6; k++) MPI_Irecv(x + 32 + k, 1, MPI_DOUBLE, left, 0, WORLD, &requests[k]);
    MPI_Barrier(WORLD);
    MPI_Ssend(x, 1, MPI_DOUBLE, right, 0, WORLD);
    MPI_Bsend(x + 1, 1, MPI_DOUBLE, right, 0, WORLD);
    MPI_Rsend(x + 2, 1, MPI_DOUBLE, right, 0, WORLD);
    MPI_Request sends[3];
    MPI_Issend(x + 3, 1, MPI_DOUBLE, right, 0, WORLD, &sends[0]);
    MPI_Ibsend(x + 4, 1, MPI_DOUBLE, right, 0, WORLD, &sends[1]);
    MPI_Irsend(x + 5, 1, MPI_DOUBLE, right, 0, WORLD, &sends[2]);
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
    break;
  case LONG: { // Too long to be sent before it is received.
    enum { LENGTH = 1 << 15 };
    double *out = malloc(LENGTH * sizeof(double)), *in = malloc(LENGTH * sizeof(double));
    for (int i = 0; i < LENGTH; i++) out[i] = x[i % N];
    MPI_Irecv(in, LENGTH, MPI_DOUBLE, left, 0, WORLD, &requests[0]);
    MPI_Send(out, LENGTH, MPI_DOUBLE, right, 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    memcpy(x, in + LENGTH - 9, 9 * sizeof(double));
    free(out), free(in);
  }
  }
  stir(x);
}

int main(void) {
  static char room[4096];
  start();
  MPI_Buffer_attach(room, sizeof room);
  CHECK(f, CASES, 1e-12)
  return finish();
}
