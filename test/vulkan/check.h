#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
  if (!(condition))                                                                                \
  fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)
