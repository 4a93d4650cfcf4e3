/* Runs a model that writes its rows into a cache of four, and returns the cache's sum. */

#include "check.h"
#include "net.h"

int main(void) {
  net_context *context;
  CHECK(net_create(&(net_options){.device_name = "no such"}, &context) == NET_ERROR_NO_DEVICE);
  CHECK(!context && net_create(NULL, &context) == 0);
  float rows[6] = {0}, sums[2] = {7, 7};
  CHECK(net_run(context, 2, rows, (int64_t[]){3}, sums) == NET_ERROR_INDEX);
  CHECK(net_run(context, 1, rows, (int64_t[]){1ll << 32}, sums) == NET_ERROR_INDEX);
  CHECK(net_run(context, NET_SIZE_MAX + 1, rows, (int64_t[]){0}, sums) == NET_ERROR_SIZE);
  CHECK(sums[0] == 7);
  CHECK(net_run(context, 1, rows, (int64_t[]){0}, sums) == 0 && sums[0] == 9);
  CHECK(net_run(context, 2, rows, (int64_t[]){2}, sums) == 0 && sums[0] == 2);
  CHECK(net_reset(context) == 0);
  CHECK(net_run(context, 1, rows, (int64_t[]){3}, sums) == 0 && sums[0] == 6);
  net_destroy(context);
}
