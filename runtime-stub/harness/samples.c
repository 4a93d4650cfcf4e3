/* Runs a library on samples, for qcompile's run, verify and bench. A platform's file follows this
 * one. For each sample it writes a record for each call of the layer hook, if that is on, then a
 * record of the stack used, then the outputs. */

static int harness_read(void *to, size_t bytes);
static void harness_write(const void *from, size_t bytes);
static void harness_fail(const char *problem);
static void *harness_allocate(size_t bytes);
/* Runs the model, and gives the stack that it used, or 0 if that is not known. */
static int32_t harness_measure(void);
/* Called on entering and on leaving the model's own code. */
void harness_mark(void);

enum {
  ARENA,
  SLOW_ARENA,
  STATE,
  WEIGHTS,
  FIRST_INPUT,
  FIRST_OUTPUT = FIRST_INPUT + HARNESS_INPUTS
};
static void *buffers[HARNESS_BUFFERS];
static int32_t size;

static inline __attribute__((always_inline)) size_t port_bytes(int i) {
  return harness_buffers[i].step ? harness_buffers[i].step * (size_t)size
                                 : harness_buffers[i].bytes;
}

/* At the end of its memory, where an access past it is seen. */
static inline __attribute__((always_inline)) void *port(int i) {
  return (char *)buffers[i] +
         (harness_buffers[i].offset < 0 ? harness_buffers[i].bytes - port_bytes(i) : 0);
}

static void check_status(int status) {
#if HARNESS_CHOOSES
  if (status == HARNESS_MACRO(ERROR_CPU))
    harness_fail("this CPU can run none of the targets\n");
#endif
  if (status != 0)
    harness_fail("an index or a position in the input is outside its table or its cache\n");
}

#ifdef HARNESS_HOOK
static int is_timing;
static void harness_time_layer(int layer);

void HARNESS_HOOK(int layer, const void *result, int32_t bytes) {
  if (is_timing) {
    harness_time_layer(layer);
    return;
  }
  harness_mark();
  const int32_t record[2] = {layer, bytes};
  harness_write(record, sizeof record);
  harness_write(result, (size_t)bytes);
  harness_mark();
}
#endif

static void prepare_buffers(void) {
  for (int i = 0; i < HARNESS_BUFFERS; ++i)
    buffers[i] = harness_buffers[i].offset < 0
                     ? harness_allocate(harness_buffers[i].bytes)
                     : (char *)buffers[HARNESS_INPUT_ARENA] + harness_buffers[i].offset;
#if HARNESS_TAKES_WEIGHTS
  if (!harness_read(buffers[WEIGHTS], port_bytes(WEIGHTS)) ||
      HARNESS_NAME(check_weights)(buffers[WEIGHTS], port_bytes(WEIGHTS)) != 0)
    harness_fail("the library refuses its own weights\n");
#endif
  __builtin_memset(buffers[STATE], 0xa5, port_bytes(STATE));
}

static int read_inputs(void) {
  int is_whole = harness_read(&size, sizeof size);
  for (int i = FIRST_INPUT; is_whole && i < FIRST_OUTPUT; ++i)
    is_whole = harness_read(port(i), port_bytes(i));
  return is_whole;
}

static void run_samples(void) {
  for (int sample = 0;; ++sample) {
    /* No result may depend on what an arena held. */
    for (int i = ARENA; i <= SLOW_ARENA; ++i)
      __builtin_memset(buffers[i], sample % 2 ? 0xff : 0xa5 + sample, port_bytes(i));
    if (!read_inputs())
      return;
    const int32_t end[2] = {-1, harness_measure()};
    harness_write(end, sizeof end);
    for (int i = FIRST_OUTPUT; i < HARNESS_BUFFERS; ++i)
      harness_write(port(i), port_bytes(i));
  }
}
