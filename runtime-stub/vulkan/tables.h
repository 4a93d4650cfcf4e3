#include <stdlib.h>
#include <string.h>

enum { TIERS = 3 };
/* The memory that shaders see. The model's inputs and then its outputs follow. */
enum { ARENA, WEIGHTS, STATE, STATUS, FIRST_PORT };

struct shader {
  /* For each tier; null where the tier before it serves. */
  const uint32_t *code[TIERS];
  size_t bytes[TIERS];
  uint32_t bindings;
};

struct binding {
  uint32_t region;
  VkDeviceSize offset, bytes;
};

struct dispatch {
  uint32_t shader;
  /* Its bindings are neighbours in their table, and the first is its result. */
  uint32_t first_binding;
  /* Whether it touches memory that one since the last barrier does, and either writes. */
  int waits;
  /* Its items are `factor`, times `ceil(size * per_size / divisor)` unless `per_size` is 0. */
  uint32_t factor, per_size, divisor, per_group;
  /* Of its result: for a run, and for each step of the size if that is not 0. */
  uint32_t bytes, step;
};

/* An input or an output, and its place in the buffers that hold them all after the status. */
struct port {
  VkDeviceSize offset;
  uint32_t bytes, step;
};

/* A reset repeats `word`, or copies from `source` among the weights if that is not negative. */
struct state {
  VkDeviceSize offset, bytes;
  uint32_t word;
  int64_t source;
};
