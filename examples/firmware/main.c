/* Two models on one arena, with no heap and no C library: a small one wakes the other. */

#include "light.h"
#include "stripes.h"

static union {
  _Alignas(LIGHT_ARENA_ALIGN) unsigned char light[LIGHT_ARENA_BYTES];
  _Alignas(STRIPES_ARENA_ALIGN) unsigned char stripes[STRIPES_ARENA_BYTES];
} arena;

/* Returns 0 if it sees vertical stripes. */
int main(void) {
  int8_t picture[STRIPES_INPUT0_BYTES], scores[STRIPES_OUTPUT0_BYTES];
  for (int i = 0; i < STRIPES_INPUT0_BYTES; ++i)
    picture[i] = i % 8 % 3 == 0 ? INT8_MAX : INT8_MIN;

  enum { DARK = -400, VERTICAL = 1, SURE = 100 };
  int32_t light;
  if (light_run(&arena, picture, &light) != 0 || light < DARK)
    return 1;
  return stripes_run(&arena, picture, scores) != 0 || scores[VERTICAL] < SURE;
}
