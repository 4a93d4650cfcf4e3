/* Prints how many dot instructions a second this core does, with its operands in the first cache.
 * Follows a target's helpers, and PEAK_INPUT, the type of their staged inputs. */

#include <stdio.h>
#include <time.h>

#ifndef QC_LANES
typedef qc_i32 qc_inputs;
#define qc_load_inputs(from) *(from)
#define qc_dot(sum, inputs, weights) ((sum) + (inputs) * (weights))
#endif

enum { STEPS = 64, STEP = 64, REPEATS = 2000, DOTS = 12 };
PEAK_INPUT peak_inputs[(STEPS + 8) * STEP] __attribute__((aligned(64)));
volatile qc_i32 peak_sink;

#define PEAK_ROW(row, a, b)                                                                        \
  const qc_inputs in##row = qc_load_inputs(at + (2 + (row)) * STEP);                               \
  a = qc_dot(a, in##row, w0);                                                                      \
  b = qc_dot(b, in##row, w1)

QC_KERNEL void peak_pass(void) {
  qc_i32 a = peak_sink, b = a, c = a, d = a, e = a, f = a, g = a, h = a, i = a, j = a, k = a, l = a;
  for (int step = 0; step < STEPS * REPEATS; ++step) {
    const PEAK_INPUT *at = peak_inputs + step % STEPS * STEP;
    const qc_inputs w0 = qc_load_inputs(at), w1 = qc_load_inputs(at + STEP);
    PEAK_ROW(0, a, b);
    PEAK_ROW(1, c, d);
    PEAK_ROW(2, e, f);
    PEAK_ROW(3, g, h);
    PEAK_ROW(4, i, j);
    PEAK_ROW(5, k, l);
  }
  peak_sink = a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l;
}

int main(void) {
  double best = 1e30;
  for (int round = 0; round < 40; ++round) {
    const clock_t start = clock();
    for (int pass = 0; pass < 10; ++pass)
      peak_pass();
    const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC / 10;
    best = seconds > 0 && seconds < best ? seconds : best;
  }
  printf("%g", (double)DOTS * STEPS * REPEATS / best);
  return 0;
}
