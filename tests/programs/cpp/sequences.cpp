// The standard library's sequences and algorithms, on active data.
#include "../../support/check.h"

#include <algorithm>
#include <deque>
#include <list>
#include <numeric>
#include <vector>

using Vector = std::vector<double>;

void vectors(int n, double *x, int m, double *y) {
  Vector v(x, x + n), w(3, x[1]);
  v.insert(v.begin() + 2, x[0] * x[3]);
  v.erase(v.begin());
  w.resize(m);
  w.swap(v);
  std::vector<Vector> rows(2, w);
  rows.push_back(v);
  for (int i = 0; i < m; i++) y[i] *= rows[i % 3].at(i) * rows[1].back();
}

void records(int n, double *x, int m, double *y) {
  std::vector<std::pair<double, int>> ranked;
  for (int i = 0; i < n; i++) ranked.emplace_back(x[i], i);
  std::sort(ranked.begin(), ranked.end());
  for (int i = 0; i < m; i++) y[i] = ranked[i].first * x[ranked[i + 1].second];
}

void algorithms(int n, double *x, int m, double *y) {
  std::sort(x, x + n);
  std::rotate(x, x + 2, x + n);
  std::reverse(y, y + m);
  std::transform(y, y + m, x, y, std::multiplies<>());
  std::partial_sum(y, y + m, y);
  y[0] = std::inner_product(x, x + m, y, *std::max_element(x, x + n)) / m;
}

void stable_sort(int n, double *x, int m, double *y) {
  std::stable_sort(x, x + n, std::greater<>());
  y[0] = x[0] * x[m];
}

void lists(int n, double *x, int m, double *y) {
  std::list<double> list(x, x + n), other{y[0], y[1] * y[2]};
  list.pop_front();
  list.splice(std::next(list.begin()), other);
  list.reverse();
  list.swap(other);
  for (double value : other) y[0] = sin(y[0]) + value * value;
}

void deques(int n, double *x, int m, double *y) {
  std::deque<double> queue;
  for (int i = 0; i < n; i++) queue.push_back(x[i] * x[0]), queue.push_front(x[i]);
  for (int i = 0; i < m; i++) y[i] *= queue.back() * queue[i], queue.pop_back();
}

int main() {
  CHECK(vectors);
  CHECK(records);
  CHECK(algorithms);
  CHECK(stable_sort);
  CHECK(lists);
  CHECK(deques);
  puts("PASS");
}
