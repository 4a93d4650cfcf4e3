/* Generates text with a language model that was compiled as `llm`, always taking the likeliest
 * token. It reads the prompt's token ids, and writes one id a line; tokens.py turns text into ids
 * and back. */

#define _POSIX_C_SOURCE 200809L
#include "llm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static _Alignas(LLM_ARENA_ALIGN) unsigned char arena[LLM_ARENA_BYTES];
static _Alignas(LLM_ARENA_ALIGN) unsigned char state[LLM_STATE_BYTES];
static float logits[LLM_OUTPUT0_BYTES / sizeof(float)];
static int64_t tokens[LLM_SIZE_MAX];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int64_t likeliest(void) {
  size_t best = 0;
  for (size_t i = 1; i < sizeof logits / sizeof *logits; ++i)
    best = logits[i] > logits[best] ? i : best;
  return (int64_t)best;
}

static int fail(const char *problem) {
  fprintf(stderr, "generate: %s\n", problem);
  return 1;
}

int main(int count, char **words) {
  if (count != 3)
    return fail("usage: generate WEIGHTS END_TOKEN < prompt");
  int32_t size = 0;
  for (int64_t token; scanf("%" SCNd64, &token) == 1; tokens[size++] = token)
    if (size == LLM_SIZE_MAX)
      return fail("the prompt is too long");
  const void *weights = llm_map_weights(words[1]);
  if (!weights) {
    perror(words[1]);
    return 1;
  }
  void *pool = llm_start_pool(LLM_THREADS);
  if (!pool)
    return fail("cannot start the threads");

  llm_reset(state, weights);
  const int64_t end = atoll(words[2]), prompt = size;
  int64_t position = 0;
  double seconds[2] = {0, 0};
  /* The whole prompt goes in one run, and then a token at a time, until the cache is full. */
  for (;; size = 1) {
    const double start = now();
    if (llm_run_parallel(llm_pool_for, pool, arena, state, weights, size, tokens, &position,
                         logits) != 0)
      break;
    seconds[position > 0] += now() - start;
    position += size;
    if ((tokens[0] = likeliest()) == end)
      break;
    printf("%" PRId64 "\n", tokens[0]);
  }
  llm_stop_pool(pool);
  llm_unmap_weights(weights);
  if (position == 0)
    return fail("the prompt is empty, or holds a token that the model does not have");
  fprintf(stderr, "prompt: %" PRId64 " tokens in %.3f s; then %" PRId64 " tokens in %.3f s\n",
          prompt, seconds[0], position - prompt, seconds[1]);
  return 0;
}
