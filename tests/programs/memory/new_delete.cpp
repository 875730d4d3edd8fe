// Memory from new and delete, owned by an object or linked into a list.
#include "../../support/check.h"

struct Buffer {
  explicit Buffer(int n) : data(new double[n]()) {}
  ~Buffer() { delete[] data; }
  double *data;
};

void owned(int n, double *x, int m, double *y) {
  for (int step = 0; step < 3; step++) {
    Buffer work(m);
    for (int i = 1; i < m; i++) work.data[i] += y[i] * x[i] + sin(work.data[i - 1]);
    for (int i = 0; i < m; i++) y[i] = cos(work.data[i]);
  }
}

struct Node {
  int index;
  double value;
  Node *next;
};

void linked(int n, double *x, int m, double *y) {
  Node *head = nullptr;
  for (int i = 0; i < n; i++) head = new Node{i, x[i] * (head ? cos(head->value) : 1), head};
  while (Node *node = head) {
    y[node->index % m] *= node->value;
    head = node->next;
    delete node;
  }
}

int main() {
  CHECK(owned);
  CHECK(linked);
  puts("PASS");
}
