// Structs passed and returned by value, in registers and in memory.
#include "../../support/check.h"

template <class T> struct Pair {
  T a, b;
};
template <class T> struct Tagged {
  int tag;
  T value;
};
struct Large {
  double v[5];
  int count;
};

template <class T> NOINLINE Pair<T> twist(Pair<T> p) { return {p.a * p.b, p.a - p.b}; }
template <class T> NOINLINE Tagged<T> bump(Tagged<T> t) { return {t.tag + 1, t.value * t.value * t.tag}; }

template <class T> void small(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    Pair<T> p = twist(twist(Pair<T>{T(x[i]), T(x[i + 1])}));
    Tagged<T> t = bump(Tagged<T>{i % 3, p.b});
    y[i] = p.a * t.tag + t.value;
  }
}

static NOINLINE Large advance(Large state, double rate) {
  for (int i = 1; i < 5; i++) state.v[i] = cos(state.v[i] * state.v[i - 1]) * rate;
  state.count++;
  return state;
}

void large(int n, double *x, int m, double *y) {
  Large state = {{x[0], x[1], x[2], x[3], x[4]}, 0};
  for (int i = 0; i < m; i++) {
    y[i] = advance(state, y[i]).v[4] * state.v[2];
    state = advance(state, x[state.count]);
  }
}

int main() {
  CHECK(large);
  CHECK(small<double>);
  CHECK_SINGLE(small<float>, small<double>);
  puts("PASS");
}
