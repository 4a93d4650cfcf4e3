/* How the hosted harness starts a library for a CPU. */

#if HARNESS_THREADS > 1
static void *pool;
#define HARNESS_RUN HARNESS_NAME(run_parallel)(HARNESS_NAME(pool_for), pool, HARNESS_ARGUMENTS)

static void harness_start(void) {
  if (!(pool = HARNESS_NAME(start_pool)(HARNESS_THREADS)))
    harness_fail("cannot start the threads");
}
static void harness_stop(void) { HARNESS_NAME(stop_pool)(pool); }
#else
#define HARNESS_RUN HARNESS_NAME(run)(HARNESS_ARGUMENTS)

static void harness_start(void) {}
static void harness_stop(void) {}
#endif

static void harness_check(int status) { check_status(status); }
/* The layer hook does this. */
static void harness_profile(double *seconds) { (void)seconds; }
