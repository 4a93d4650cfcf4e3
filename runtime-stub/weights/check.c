/* Fletcher's two sums, over words: the second sees their order. */
int net_check_weights(const void *weights, size_t bytes) {
  const uint32_t *words = (const uint32_t *)weights;
  uint64_t sum = 0, sum_of_sums = 0;
  if (!weights || bytes != NET_WEIGHTS_BYTES || (uintptr_t)weights % NET_WEIGHTS_ALIGN != 0)
    return 1;
  for (size_t i = 0; i < bytes / 4; ++i) {
    sum += words[i];
    sum_of_sums += sum;
  }
  return sum != WEIGHTS_SUM || sum_of_sums != WEIGHTS_SUM_OF_SUMS;
}
