// Checks the derivatives of generated programs. It is compiled without the plugin, and serves both languages.
//
// A program is a map from the contents of its four buffers to their contents afterwards. So the shadow of an input both
// starts and ends non-zero, and one dot product covers inputs, outputs and arguments that are updated in place.

#include <fenv.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFERS = 4, MAX_SETS = 4, MAX_LENGTH = 8192 };
enum role { CONSTANT, INPUT, OVERWRITTEN };
enum entry { PLAIN, FORWARD, REVERSE, FORWARD_FORWARD, FORWARD_REVERSE, REVERSE_FORWARD, REVERSE_REVERSE };

struct description {
  int seed, real_bytes, n, m, k, lengths[BUFFERS], roles[BUFFERS];
};

struct limits {
  double step;       // the least step of the finite differences
  double difference; // their tolerance
  double rounding;   // the tolerance of results that differ only by rounding
  double slope;      // beyond this, a program is ill-conditioned
  double nudge;      // far more than rounding, and too little to change most branches
};

static const struct limits SINGLE = {1e-3, 2e-2, 1e-4, 20, 1e-3}, DOUBLE = {1e-7, 1e-5, 1e-10, 1e3, 1e-5};

// The four buffers, end to end.
typedef struct {
  double at[MAX_LENGTH];
} state;

static const struct description *subject;
static const struct limits *limits;
static void *const *entries;
static int *ints, length, failures;
static enum role roles[MAX_LENGTH];
static char verdict[256];
static bool is_compared;

#define EACH(i) for (int i = 0; i < length; i++)
#define FAIL(...) (snprintf(verdict, sizeof verdict, __VA_ARGS__), false)

static double rounded(double value) { return subject->real_bytes == 4 ? (float)value : value; }

// Magnitudes from 0.2 to 1.
static state random_state(void) {
  state result = {};
  EACH(i) result.at[i] = rounded((0.2 + 0.8 * drand48()) * (drand48() < 0.35 ? -1 : 1));
  return result;
}

static state moved(state x, double step, const state *direction) {
  EACH(i) if (roles[i] != CONSTANT) x.at[i] = rounded(x.at[i] + step * direction->at[i]);
  return x;
}

// Each buffer is a block of its own, so that memory checkers see a stray access.
static void call(enum entry entry, state *sets) {
  int set_count = entry == PLAIN ? 1 : entry <= REVERSE ? 2 : 4;
  bool single = subject->real_bytes == 4;
  void *p[MAX_SETS][BUFFERS];
  for (int set = 0; set < set_count; set++)
    for (int b = 0, at = 0; b < BUFFERS; b++) {
      p[set][b] = malloc(subject->lengths[b] * subject->real_bytes);
      for (int i = 0; i < subject->lengths[b]; i++, at++)
        if (single) ((float *)p[set][b])[i] = sets[set].at[at];
        else ((double *)p[set][b])[i] = sets[set].at[at];
    }

#define TYPES void *, void *, void *, void *
#define SET(set) p[set][0], p[set][1], p[set][2], p[set][3]
  if (set_count == 1) ((void (*)(int *, TYPES))entries[entry])(ints, SET(0));
  else if (set_count == 2) ((void (*)(int *, TYPES, TYPES))entries[entry])(ints, SET(0), SET(1));
  else ((void (*)(int *, TYPES, TYPES, TYPES, TYPES))entries[entry])(ints, SET(0), SET(1), SET(2), SET(3));

  for (int set = 0; set < set_count; set++)
    for (int b = 0, at = 0; b < BUFFERS; b++) {
      for (int i = 0; i < subject->lengths[b]; i++, at++)
        sets[set].at[at] = single ? ((float *)p[set][b])[i] : ((double *)p[set][b])[i];
      free(p[set][b]);
    }
}

static state plain(state x) {
  call(PLAIN, &x);
  return x;
}

// False for NaN.
static bool is_close(double got, double expected, double tolerance) { return fabs(got - expected) <= tolerance; }

// Adds the squares of the terms to `squares`, from which the rounding error follows.
static double dot(const state *a, const state *b, double *squares) {
  double sum = 0;
  EACH(i) if (roles[i] != CONSTANT) {
    double term = a->at[i] * b->at[i];
    sum += term;
    if (isfinite(term)) *squares += term * term;
  }
  return sum;
}

// The slopes of the outputs along a direction. One-sided differences at three steps must agree: where they do not, a
// branch or kink is near, and the slope is NaN. Returns the greatest slope, which a single jump does not affect.
static double finite_differences(const state *x, const state *y, const state *direction, state *slopes) {
  static const double STEPS[] = {1, -1, 2.3, -2.3, 5, -5};
  state least, most, gentlest;
  EACH(i) least.at[i] = gentlest.at[i] = INFINITY, most.at[i] = -INFINITY, slopes->at[i] = 0;
  for (int s = 0; s < 6; s++) {
    double step = STEPS[s] * limits->step;
    state beside = plain(moved(*x, step, direction));
    EACH(i) {
      double slope = (beside.at[i] - y->at[i]) / step;
      least.at[i] = fmin(least.at[i], slope);
      most.at[i] = fmax(most.at[i], slope);
      gentlest.at[i] = fmin(gentlest.at[i], fabs(slope));
      slopes->at[i] += slope / 6;
    }
  }
  double steepest = 0;
  EACH(i) {
    steepest = fmax(steepest, gentlest.at[i]);
    if (most.at[i] - least.at[i] > 0.5 * limits->difference * (1 + gentlest.at[i])) slopes->at[i] = NAN;
  }
  return steepest;
}

static bool has_plain_outputs(const char *mode, const state *got, const state *y, double tolerance) {
  EACH(i) {
    if (roles[i] != OVERWRITTEN && got->at[i] != y->at[i])
      return FAIL("%s changed a read-only argument: element %d is %.17g, not %.17g", mode, i, got->at[i], y->at[i]);
    if (!is_close(got->at[i], y->at[i], tolerance * (1 + fabs(y->at[i]))))
      return FAIL("%s primal differs from a plain call: element %d is %.17g, not %.17g", mode, i, got->at[i], y->at[i]);
  }
  return true;
}

static const char *const NAMES[] = {"forward over forward", "forward over reverse", "reverse over forward",
                                    "reverse over reverse"};

// Each pairing of modes gives the second derivative of w.f along u and v.
static bool second_derivatives_agree(const state *x, const state *y, const state *v, const state *w, double tolerance) {
  state u = random_state(), zero = {};
  state sets[4][MAX_SETS] = {{*x, *v, u, zero}, {*x, *w, u, zero}, {*x, *v, zero, *w}, {*x, *w, zero, *v}};
  const state *results[4][2] = {{&sets[0][3], w}, {&sets[1][3], v}, {&sets[2][2], &u}, {&sets[3][2], &u}};
  double values[4], squares = 1;
  for (int pairing = 0; pairing < 4; pairing++) {
    call(FORWARD_FORWARD + pairing, sets[pairing]);
    if (!has_plain_outputs(NAMES[pairing], &sets[pairing][0], y, tolerance)) return false;
    values[pairing] = dot(results[pairing][0], results[pairing][1], &squares);
  }
  for (int pairing = 1; pairing < 4; pairing++)
    if (!is_close(values[pairing], values[0], 10 * tolerance * sqrt(squares)))
      return FAIL("second derivatives disagree: %s %.17g, %s %.17g, %s %.17g, %s %.17g", NAMES[0], values[0], NAMES[1],
                  values[1], NAMES[2], values[2], NAMES[3], values[3]);
  return true;
}

// At a zero residual every inner derivative is zero, and yet changes. Here its rate of change is v or w, so each pairing
// gives the first derivative of w.f along v.
static bool passes_at_zero_residual(const state *x, const state *v, const state *w, double expected, double tolerance) {
  for (int pairing = 0; pairing < 4; pairing++) {
    bool is_mixed = pairing == 1 || pairing == 2;
    state sets[MAX_SETS] = {*x, {}, pairing < 2 ? random_state() : (state){}, is_mixed ? *w : *v};
    call(FORWARD_FORWARD + pairing, sets);
    double squares = 0, got = dot(&sets[3], is_mixed ? v : w, &squares);
    if (!is_close(got, expected, 10 * tolerance))
      return FAIL("second derivative is wrong at a zero residual: %s gives %.17g, not %.17g", NAMES[pairing], got, expected);
  }
  return true;
}

static bool passes_at(const state *x) {
  state v = random_state(), w = random_state(), slopes;
  feclearexcept(FE_ALL_EXCEPT);
  state y = plain(*x);
  bool is_bounded = !fetestexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
  EACH(i) is_bounded &= fabs(y.at[i]) < 50;
  double steepest = finite_differences(x, &y, &v, &slopes);
  if (!is_bounded || steepest > limits->slope) return true;
  double tolerance = limits->rounding * (1 + steepest);

  state forward[] = {*x, v}, *tangent = &forward[1];
  call(FORWARD, forward);
  if (!has_plain_outputs("forward", &forward[0], &y, tolerance)) return false;
  EACH(i) {
    if (roles[i] != OVERWRITTEN && tangent->at[i] != v.at[i])
      return FAIL("forward changed the shadow of an input: element %d", i);
    if (roles[i] != OVERWRITTEN || isnan(slopes.at[i])) continue;
    is_compared = true;
    if (!is_close(tangent->at[i], slopes.at[i], limits->difference * (1 + fabs(slopes.at[i]))))
      return FAIL("tangent differs from finite differences: element %d is %.17g, not %.17g", i, tangent->at[i],
                  slopes.at[i]);
  }

  state reverse[] = {*x, w}, *gradient = &reverse[1];
  call(REVERSE, reverse);
  if (!has_plain_outputs("reverse", &reverse[0], &y, tolerance)) return false;
  double squares = 1, by_tangent = dot(tangent, &w, &squares), by_gradient = dot(gradient, &v, &squares);
  if (!is_close(by_gradient, by_tangent, tolerance * sqrt(squares)))
    return FAIL("gradient differs from tangent: the dot product is %.17g, not %.17g", by_gradient, by_tangent);

  return !entries[FORWARD_FORWARD] || (second_derivatives_agree(x, &y, &v, &w, tolerance) &&
                                       passes_at_zero_residual(x, &v, &w, by_tangent, tolerance * sqrt(squares)));
}

// A fault persists near the point. A failure that does not is a branch that rounding decided differently.
static bool passes_near(state x) {
  for (int attempt = 0; attempt < 3; attempt++) {
    if (passes_at(&x)) return true;
    state direction = random_state();
    EACH(i) x.at[i] = rounded(x.at[i] + limits->nudge * direction.at[i]);
  }
  return false;
}

void check_program(const struct description *description, void *const *program_entries) {
  subject = description, entries = program_entries;
  limits = subject->real_bytes == 4 ? &SINGLE : &DOUBLE;
  srand48(subject->seed);
  length = 0, is_compared = false;
  for (int b = 0; b < BUFFERS; b++)
    for (int i = 0; i < subject->lengths[b]; i++) roles[length++] = subject->roles[b];

  size_t bytes = (3 + subject->n) * sizeof(int);
  ints = malloc(bytes);
  ints[0] = subject->n, ints[1] = subject->m, ints[2] = subject->k;
  for (int i = 0; i < subject->n; i++) ints[3 + i] = i > 0 && drand48() < 0.25 ? ints[2 + i] : lrand48() % subject->n;
  int *original = memcpy(malloc(bytes), ints, bytes);

  // Two points, as they take different branches.
  bool passed = passes_near(random_state()) && passes_near(random_state());
  if (memcmp(ints, original, bytes) != 0) passed = FAIL("an integer argument changed: it is constant");
  if (!passed) printf("FAIL %d: %s\n", subject->seed, verdict);
  else if (!is_compared) printf("set aside %d\n", subject->seed);
  fflush(stdout);
  failures += !passed;
  free(original);
  free(ints);
}

void check_finish(void) {
  if (failures > 0) exit(1);
  puts("PASS");
}
