/* Runs a library for qcompile's run, verify and bench: harness MODE INPUT_FILE OUTPUT_FILE.
 *
 *   run    for each sample, writes its outputs, after each layer's result if the hook is on
 *   time   on the first sample, writes seconds as doubles: of the whole, then of each hooked layer
 */

#define _POSIX_C_SOURCE 200809L
#include "harness-model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static FILE *results;
static int is_timing;
static double layer_seconds[HARNESS_LAYERS];

static void require(int condition, const char *problem) {
  if (!condition) {
    fprintf(stderr, "%s\n", problem);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void put(const void *data, size_t bytes) {
  require(fwrite(data, 1, bytes, results) == bytes, "cannot write the results");
}

/* Of the exact size, so that a sanitizer sees any access outside. */
static void *allocate(size_t bytes) {
  void *memory = NULL;
  require(posix_memalign(&memory, HARNESS_ARENA_ALIGN, bytes ? bytes : 1) == 0, "out of memory");
  return memory;
}

#ifdef HARNESS_HOOK
static double layer_start;

void HARNESS_HOOK(int layer, const void *result, int32_t bytes) {
  if (!is_timing) {
    put(result, (size_t)bytes);
    return;
  }
  const double end = now(), seconds = end - layer_start;
  if (layer_seconds[layer] == 0 || seconds < layer_seconds[layer])
    layer_seconds[layer] = seconds;
  layer_start = end;
}
#endif

static int read_inputs(FILE *file, void **buffers) {
  for (int i = 0; i < HARNESS_INPUTS; ++i)
    if (fread(buffers[i], 1, harness_bytes[i], file) != harness_bytes[i])
      return 0;
  return 1;
}

static void run_samples(FILE *inputs, void *arena, void **buffers) {
  for (int sample = 0; read_inputs(inputs, buffers); ++sample) {
    /* No result may depend on what the arena held. */
    memset(arena, 0xa5 + sample, HARNESS_ARENA_BYTES);
    require(HARNESS_RUN(arena, buffers) == 0, "the model returned an error");
    for (int i = HARNESS_INPUTS; i < HARNESS_BUFFERS; ++i)
      put(buffers[i], harness_bytes[i]);
  }
}

/* The best of many batches, each long enough for the clock. */
static void time_sample(FILE *inputs, void *arena, void **buffers) {
  require(read_inputs(inputs, buffers), "there is no sample");
  double best = 1e30;
  long batch = 1;
  for (const double start = now(); now() - start < HARNESS_SECONDS;) {
    const double before = now();
    for (long i = 0; i < batch; ++i) {
#ifdef HARNESS_HOOK
      layer_start = now();
#endif
      (void)HARNESS_RUN(arena, buffers);
    }
    const double seconds = now() - before;
    if (seconds / (double)batch < best)
      best = seconds / (double)batch;
    if (seconds < 1e-3)
      batch *= 2;
  }
  put(&best, sizeof best);
  put(layer_seconds, sizeof layer_seconds);
}

int main(int count, char **words) {
  require(count == 4, "usage: harness run|time INPUT_FILE OUTPUT_FILE");
  FILE *inputs = fopen(words[2], "rb");
  results = fopen(words[3], "wb");
  require(inputs && results, "cannot open the files");
  void *arena = allocate(HARNESS_ARENA_BYTES), *buffers[HARNESS_BUFFERS];
  for (int i = 0; i < HARNESS_BUFFERS; ++i)
    buffers[i] = allocate(harness_bytes[i]);

  is_timing = strcmp(words[1], "time") == 0;
  (is_timing ? time_sample : run_samples)(inputs, arena, buffers);

  for (int i = 0; i < HARNESS_BUFFERS; ++i)
    free(buffers[i]);
  free(arena);
  require(fclose(inputs) == 0 && fclose(results) == 0, "cannot write the results");
  return 0;
}
