/* The stripes model on a GPU. Link with libstripes.a and -lvulkan. */

#include "stripes.h"

#include <stdio.h>

int main(void) {
  int8_t picture[STRIPES_INPUT0_BYTES], scores[STRIPES_OUTPUT0_BYTES];
  for (int i = 0; i < STRIPES_INPUT0_BYTES; ++i)
    picture[i] = i % 8 % 3 == 0 ? INT8_MAX : INT8_MIN;

  stripes_context *context;
  int error = stripes_create(NULL, &context);
  if (error == 0) {
    error = stripes_run(context, picture, scores);
    stripes_destroy(context);
  }
  if (error != 0) {
    fprintf(stderr, "error %d\n", error);
    return 1;
  }
  printf("vertical %.2f\n", (scores[1] - STRIPES_OUTPUT0_ZERO_POINT) * STRIPES_OUTPUT0_SCALE);
  return 0;
}
