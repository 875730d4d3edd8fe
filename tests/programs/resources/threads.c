// More threads than the tape pool has slots call hooks at once, with tapes of many sizes, and get what one thread gets.
// Each also finishes a tape that another thread recorded.
// flags: -pthread
// routes: plugin-O0 plugin-O2
#include <math.h>
#include <pthread.h>
#include <stdio.h>

int enzyme_const;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

enum { THREADS = 12, ROUNDS = 200, SIZES = 5 };

// Its hidden shadow must belong to the call.
static _Thread_local double last;

double orbit(int steps, double x) {
  last = x;
  for (int i = 0; i < steps; i++)
    last += 1e-4 * sin(last * x);
  return last;
}

void advance(int steps, double *x) {
  for (int i = 0; i < steps; i++)
    *x += 1e-4 * sin(*x);
}

static int steps(int size) { return 2 << 3 * size; }
static double start(long thread) { return 0.5 + 0.1 * thread; }
static double gradient(long thread, int size) { return __enzyme_autodiff(orbit, steps(size), start(thread)); }
static double tangent(long thread, int size) { return __enzyme_fwddiff(orbit, steps(size), start(thread), 1.0); }

static struct Split {
  double x, dx;
  void *tape;
} splits[THREADS];

static void record(long thread) {
  struct Split *split = &splits[thread];
  *split = (struct Split){start(thread), 1};
  split->tape = __enzyme_augmentfwd(advance, 10000, &split->x, &split->dx);
}

static double replay(long thread) {
  struct Split *split = &splits[thread];
  __enzyme_reverse(advance, 10000, &split->x, &split->dx, split->tape);
  return split->dx;
}

static double gradients[THREADS][SIZES], tangents[THREADS][SIZES], replays[THREADS];
static pthread_barrier_t barrier;

static void *work(void *argument) {
  long thread = (long)argument, next = (thread + 1) % THREADS, wrong = 0;
  record(thread);
  pthread_barrier_wait(&barrier);
  for (int round = 0; round < ROUNDS; round++) {
    int size = (round + thread) % SIZES;
    wrong += gradient(thread, size) != gradients[thread][size] || tangent(thread, size) != tangents[thread][size];
  }
  return (void *)(wrong + (replay(next) != replays[next]));
}

int main(void) {
  long wrong = 0;
  for (long thread = 0; thread < THREADS; thread++) {
    for (int size = 0; size < SIZES; size++) {
      gradients[thread][size] = gradient(thread, size), tangents[thread][size] = tangent(thread, size);
      wrong += !(fabs(gradients[thread][size] / tangents[thread][size] - 1) < 1e-10);
    }
    record(thread);
    replays[thread] = replay(thread);
  }
  pthread_t threads[THREADS];
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (long thread = 0; thread < THREADS; thread++)
    pthread_create(&threads[thread], NULL, work, (void *)thread);
  for (int thread = 0; thread < THREADS; thread++) {
    void *count;
    pthread_join(threads[thread], &count);
    wrong += (long)count;
  }
  puts(wrong ? "FAIL" : "PASS");
}
