// Time loops under no budget at all: in callees, one after another, with several lanes, and in second derivatives.
// flags: -mllvm -enzyme-inline-count=0
// routes: plugin-O0 plugin-O2
#include "../../support/check.h"

extern int enzyme_budget, enzyme_width;

typedef struct { int order[40], count; double *u; } Model;

static void advance(const Model *model, double rate) {
  int order[40];
  double old[40];
  memcpy(order, model->order, sizeof order);
  memcpy(old, model->u, model->count * sizeof(double));
  for (int i = 0; i < model->count; i++) model->u[i] += rate * sin(old[order[i]] - old[i]);
}

static void integrate(Model *model, double rate) {
  char text[16];
  for (int step = 0; step < 30; step++) {
    snprintf(text, sizeof text, "%d", step);
    advance(model, rate * (*strchr(text, text[0]) - '0') + 0.01 * model->u[0]);
  }
}

// The order changes after the steps that copy it.
static void twice(int n, double *x, int m, double *y) {
  Model model = {.count = 6, .u = y};
  for (int i = 0; i < 6; i++) model.order[i] = (i + 1) % 6;
  integrate(&model, 0.01 * x[0]);
  for (int i = 0; i < 6; i++) model.order[i] = (i + 2) % 6;
  model.u = x;
  integrate(&model, 0.01 * y[1]);
  memset(&model, 0, sizeof model);
}

static void gradient(int n, double *x, int m, double *y) {
  double a[6], b[6], db[6] = {1, 2, 3};
  memcpy(a, x, sizeof a), memcpy(b, x + 3, sizeof b);
  __enzyme_autodiff((void *)twice, enzyme_budget, 0, n, a, y, m, b, db);
}

static void tangent(int n, double *x, int m, double *y) {
  double a[6], b[6], db[6] = {1, 2, 3};
  memcpy(a, x, sizeof a), memcpy(b, x + 3, sizeof b);
  __enzyme_fwddiff((void *)twice, n, a, y, m, b, db);
}

int main(void) {
  Run forward = new_run(0), first = forward, second = forward;
  __enzyme_fwddiff((void *)twice, ARGUMENTS(forward));
  __enzyme_autodiff((void *)twice, enzyme_budget, 0, enzyme_width, 2, first.n, first.value, first.shadow, second.shadow,
                    first.m, first.value + Y_START, first.shadow + Y_START, second.shadow + Y_START);
  verify("twice", twice, 1e-12, 0, &forward, &first);
  EXPECT(second.shadow[1], first.shadow[1]);

  forward = first = new_run(0);
  __enzyme_fwddiff((void *)tangent, ARGUMENTS(forward));
  __enzyme_autodiff((void *)tangent, enzyme_budget, 0, ARGUMENTS(first));
  verify("tangent", tangent, 1e-12, 0, &forward, &first);

  forward = first = new_run(0);
  __enzyme_fwddiff((void *)gradient, ARGUMENTS(forward));
  __enzyme_autodiff((void *)gradient, enzyme_budget, 0, ARGUMENTS(first));
  verify("gradient", gradient, 1e-12, 0, &forward, &first);
  puts("PASS");
}
