/* How the hosted harness starts a library for Vulkan. */

#include <stdio.h>

static HARNESS_NAME(context) * context;
#define HARNESS_RUN HARNESS_NAME(run)(HARNESS_ARGUMENTS)

static void harness_check(int status) {
  switch (status) {
  case HARNESS_MACRO(ERROR_NO_DEVICE):
    harness_fail("there is no such Vulkan 1.1 device; `qcompile targets` lists the devices");
  case HARNESS_MACRO(ERROR_FEATURE):
    harness_fail("the device lacks the tier or timestamps, or the model is beyond its limits");
  case HARNESS_MACRO(ERROR_MEMORY):
    harness_fail("the device is out of memory");
  case HARNESS_MACRO(ERROR_LOST):
    harness_fail("the device was lost");
  case HARNESS_MACRO(ERROR_DRIVER):
    harness_fail("the Vulkan driver failed");
  default:
    check_status(status);
  }
}

static void harness_start(void) {
  static const char device[] = HARNESS_DEVICE;
  const HARNESS_NAME(options)
      options = {.device_name = device, .tier = HARNESS_TIER, .weights = buffers[WEIGHTS]};
  harness_check(HARNESS_NAME(create)(&options, &context));
}

static void harness_stop(void) { HARNESS_NAME(destroy)(context); }

/* Lowers each layer's time to the best of a few runs. */
static void harness_profile(double *best) {
  static const char *const tiers[] = {"", "plain", "dots", "matrices"};
  static double seconds[HARNESS_LAYERS];
  printf("device %s, tier %s\n", HARNESS_NAME(device_name)(context),
         tiers[HARNESS_NAME(tier_of)(context)]);
  for (int run = 0; run < 3; ++run) {
    harness_check(HARNESS_NAME(profile)(context, seconds));
    for (int i = 0; i < HARNESS_LAYERS; ++i)
      best[i] = run == 0 || seconds[i] < best[i] ? seconds[i] : best[i];
  }
}
