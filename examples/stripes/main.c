/* A program on the library that qcompile makes from the stripes model. */

#include "stripes.h"

#include <stdio.h>

static _Alignas(STRIPES_ARENA_ALIGN) unsigned char arena[STRIPES_ARENA_BYTES];

int main(void) {
  static const char *const directions[] = {"horizontal", "vertical", "rising", "falling"};
  int8_t picture[STRIPES_INPUT0_BYTES], scores[STRIPES_OUTPUT0_BYTES];
  for (int i = 0; i < STRIPES_INPUT0_BYTES; ++i)
    picture[i] = i % 8 % 3 == 0 ? INT8_MAX : INT8_MIN;

  if (stripes_run(arena, picture, scores) != 0)
    return 1;

  for (int i = 0; i < STRIPES_OUTPUT0_BYTES; ++i)
    printf("%-10s %.2f\n", directions[i],
           (scores[i] - STRIPES_OUTPUT0_ZERO_POINT) * STRIPES_OUTPUT0_SCALE);
  return 0;
}
