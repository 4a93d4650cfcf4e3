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

/* The arenas, the inputs, then the outputs. */
static void *buffers[HARNESS_BUFFERS];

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

static void allocate_buffers(void) {
  for (int i = 0; i < HARNESS_BUFFERS; ++i)
    buffers[i] = harness_offsets[i] < 0 ? harness_allocate(harness_bytes[i])
                                        : (char *)buffers[HARNESS_ARENAS - 1] + harness_offsets[i];
}

static int read_inputs(void) {
  for (int i = HARNESS_ARENAS; i < HARNESS_ARENAS + HARNESS_INPUTS; ++i)
    if (!harness_read(buffers[i], harness_bytes[i]))
      return 0;
  return 1;
}

static void run_samples(void) {
  for (int sample = 0;; ++sample) {
    /* No result may depend on what an arena held. */
    for (int i = 0; i < HARNESS_ARENAS; ++i)
      __builtin_memset(buffers[i], 0xa5 + sample, harness_bytes[i]);
    if (!read_inputs())
      return;
    const int32_t end[2] = {-1, harness_measure()};
    harness_write(end, sizeof end);
    for (int i = HARNESS_ARENAS + HARNESS_INPUTS; i < HARNESS_BUFFERS; ++i)
      harness_write(buffers[i], harness_bytes[i]);
  }
}
