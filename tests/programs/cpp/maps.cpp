// Trees and hash tables, whose nodes are linked by routines that the standard library keeps out of line.
// routes: plugin-O0 plugin-O2 opt-O0
#include "../../support/check.h"

#include <map>
#include <set>
#include <string>
#include <unordered_map>

void ordered(int n, double *x, int m, double *y) {
  std::map<int, double> sums;
  for (int i = 0; i < n; i++) sums[i * 7 % 31] += x[i] * x[i];
  for (int i = 0; i < n; i += 3) sums.erase(sums.find(i * 7 % 31) == sums.end() ? -1 : i * 7 % 31);
  for (auto [key, sum] : sums) y[key % m] *= sum;
  y[0] += sums.rbegin()->second;
}

// The tree must have the very shape that the library gives it, as other code may go on to use it.
void balance(int n, double *x, int m, double *y) {
  std::map<unsigned, double> tree;
  for (unsigned i = 0, random = 1; i < 12 * n; i++) {
    random = random * 1664525 + 1013904223;
    if (auto [at, is_new] = tree.emplace((random >> 16) % n, x[i % n]); !is_new) tree.erase(at);
  }
  for (auto at = tree.end(); at != tree.begin();) {
    auto node = (--at)._M_node;
    y[at->first % m] += at->second * (1 + node->_M_color + 2 * !node->_M_left + 4 * !node->_M_right);
  }
}

void active_keys(int n, double *x, int m, double *y) {
  std::set<double> sorted(x, x + n), copy = sorted;
  auto next = copy.begin();
  for (int i = 0; i < m; i++) y[i] *= *next++;
}

void hashed(int n, double *x, int m, double *y) {
  std::unordered_map<int, double> sums;
  for (int i = 0; i < n; i++) sums[i * 7 % 31] += x[i] * x[i];
  sums.erase(7);
  for (auto [key, sum] : sums) y[key % m] *= sum;
}

void named(int n, double *x, int m, double *y) {
  std::map<std::string, double> tree{{"mass", x[0]}, {"a name too long to be kept in place", x[1]}};
  std::unordered_map<std::string, double> table;
  for (auto &[name, value] : tree) table[name + "!"] = value * x[2];
  y[0] = table.at("mass!") * tree["a name too long to be kept in place"];
}

std::map<int, double> constants{{1, 0.5}, {2, 1.5}, {5, 2.5}};

void constant(int n, double *x, int m, double *y) {
  for (auto [key, value] : constants) y[key] *= value * x[key];
}

void grow(std::map<int, double> &map) { map[3] = map[1] * map[2]; }

void argument() {
  std::map<int, double> map{{1, 2}, {2, 5}}, tangent{{1, 1}, {2, 0}};
  __enzyme_fwddiff((void *)grow, enzyme_dup, &map, &tangent);
  EXPECT(tangent.size(), 3);
  EXPECT(tangent.at(3), 5);
}

int main() {
  argument();
  CHECK(ordered);
  CHECK(balance);
  CHECK(active_keys);
  CHECK(hashed);
  CHECK(named);
  CHECK(constant);
  puts("PASS");
}
