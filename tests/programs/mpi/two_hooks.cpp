// The ranks are in different hooks, and the worker's has no active argument. The third rank calls none.
// ranks: 3
// routes: plugin-O0 opt-O2
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <vector>

double __enzyme_autodiff(...);
double __enzyme_fwddiff(...);

static void send(const std::vector<double> &values, int to) {
  MPI_Send(values.data(), values.size(), MPI_DOUBLE, to, 0, MPI_COMM_WORLD);
}

static std::vector<double> receive() {
  MPI_Status status;
  int count;
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  std::vector<double> values(count);
  MPI_Recv(values.data(), count, MPI_DOUBLE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, &status);
  return values;
}

static double master(double x) {
  send({x, 2 * x, 5}, 1);
  return receive()[0];
}

static void worker(int power) {
  std::vector<double> got = receive();
  send({std::pow(got[0], power) * got[1] * got[2]}, 0);
}

int main() {
  int rank;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    double gradient = __enzyme_autodiff(master, 3.0), tangent = __enzyme_fwddiff(master, 3.0, 1.0);
    std::puts(gradient == 30 * 9 && tangent == 30 * 9 ? "PASS" : "FAIL");
  } else if (rank == 1) {
    __enzyme_autodiff(worker, 2);
    __enzyme_fwddiff(worker, 2);
  }
  MPI_Finalize();
}
