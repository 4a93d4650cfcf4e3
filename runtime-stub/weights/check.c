/* Fletcher's two sums, over words: the second sees their order. */
int QC_NAME(check_weights)(const void *weights, size_t bytes) {
  const uint32_t *words = (const uint32_t *)weights;
  uint64_t sum = 0, sum_of_sums = 0;
  if (!weights || bytes != QC_WEIGHTS_BYTES || (uintptr_t)weights % QC_ALIGN != 0)
    return 1;
  for (size_t i = 0; i < bytes / 4; ++i) {
    sum += words[i];
    sum_of_sums += sum;
  }
  return sum != QC_SUM || sum_of_sums != QC_SUM_OF_SUMS;
}
