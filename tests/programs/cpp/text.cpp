// Strings and streams beside active data.
// routes: plugin-O0 plugin-O2 opt-O0
#include "../../support/check.h"

#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

struct Species {
  std::string name;
  double mass;
};

void strings(int n, double *x, int m, double *y) {
  std::string label = "step " + std::to_string(n);
  label.append(20, '.').insert(0, "the ");
  if (label.find("step") == 4 && label.substr(0, 3) == "the") y[0] = x[0] * x[1] * label.size() * std::stod("0.25");
}

void members(int n, double *x, int m, double *y) {
  std::vector<Species> all;
  for (int i = 0; i < m; i++) all.push_back({std::string(i % 24, 'a'), x[i] * y[i]});
  Species last = all.back();
  last.name += "b";
  all[1] = last;
  Species local{"short", x[0] * x[1]};
  local.name.append(n, '!').erase(1, 2);
  all[2] = local;
  for (int i = 0; i < m; i++) y[i] = all[i].mass * all[i].mass * all[i].name.size();
}

void output(int n, double *x, int m, double *y) {
  y[0] *= x[0];
  if (n < 0) std::cout << "y = " << std::setw(9) << y[0] << std::endl;
  std::ostringstream text;
  text << std::fixed << std::setprecision(3) << y[0] << ' ' << n;
  y[1] *= y[0] * text.str().size();
}

void input(int n, double *x, int m, double *y) {
  std::istringstream text("3 0.25 1.5");
  int count;
  double scale = x[1];
  y[1] *= scale;
  text >> count >> scale >> y[2];
  y[0] *= count * scale * x[0];
}

int main() {
  CHECK(strings);
  CHECK(members);
  CHECK(output);
  CHECK(input);
  puts("PASS");
}
