/* The harness on this machine. With an argument, it writes seconds as doubles instead: the best
 * for the first sample, then for each layer if the hook is on. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static FILE *inputs, *results;
static double layer_start, layer_seconds[HARNESS_LAYERS];

static void harness_fail(const char *problem) {
  fprintf(stderr, "%s\n", problem);
  exit(1);
}

static int harness_read(void *to, size_t bytes) { return fread(to, 1, bytes, inputs) == bytes; }

static void harness_write(const void *from, size_t bytes) {
  if (fwrite(from, 1, bytes, results) != bytes)
    harness_fail("cannot write the results");
}

/* Of the exact size, so that a sanitizer sees any access outside. */
static void *harness_allocate(size_t bytes) {
  void *memory = NULL;
  if (posix_memalign(&memory, HARNESS_ALIGN < 16 ? 16 : HARNESS_ALIGN, bytes ? bytes : 1) != 0)
    harness_fail("out of memory");
  return memory;
}

/* Models of instructions that count themselves define this. */
extern long qc_modelled_instructions __attribute__((weak));

void harness_mark(void) {
  if (&qc_modelled_instructions)
    printf("%ld\n", qc_modelled_instructions);
}

static int32_t harness_measure(void) {
  harness_mark();
  harness_check(HARNESS_RUN);
  harness_mark();
  return 0;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#ifdef HARNESS_HOOK
static void harness_time_layer(int layer) {
  const double end = now();
  layer_seconds[layer] += end - layer_start;
  layer_start = end;
}
#endif

/* A model that counts its position in its state comes to the end of its cache. */
static void run_again(void) {
  if (HARNESS_RUN == 0)
    return;
  HARNESS_RESET;
  harness_check(HARNESS_RUN);
}

/* The best of many batches, each long enough for the clock. */
static void time_sample(void) {
  double best[1 + HARNESS_LAYERS];
  for (int i = 0; i <= HARNESS_LAYERS; ++i)
    best[i] = 1e30;
  long batch = 1;
  /* A driver may compile on first use. */
  harness_check(HARNESS_RUN);
  __builtin_memset(layer_seconds, 0, sizeof layer_seconds);
  for (const double start = now(); now() - start < 0.5;) {
    const double before = layer_start = now();
    for (long i = 0; i < batch; ++i)
      run_again();
    const double whole = now() - before;
    for (int i = 0; i <= HARNESS_LAYERS; ++i) {
      const double seconds = (i == 0 ? whole : layer_seconds[i - 1]) / (double)batch;
      best[i] = seconds < best[i] ? seconds : best[i];
    }
    __builtin_memset(layer_seconds, 0, sizeof layer_seconds);
    if (whole < 1e-3)
      batch *= 2;
  }
  harness_profile(best + 1);
  harness_write(best, sizeof best);
}

int main(int count, char **words) {
  (void)words;
  inputs = fopen(harness_input_path, "rb");
  results = fopen(harness_result_path, "wb");
  if (!inputs || !results)
    harness_fail("cannot open the files");
  prepare_buffers();
  harness_start();
  HARNESS_RESET;
#ifdef HARNESS_HOOK
  is_timing = count > 1;
#endif
  if (count == 1)
    run_samples();
  else if (read_inputs())
    time_sample();
  harness_stop();
  if (fclose(inputs) != 0 || fclose(results) != 0)
    harness_fail("cannot write the results");
  return 0;
}
