/* Sorting. NaN counts as the greatest, and of equal values the earlier comes first. */

QC_INLINE int qc_ranks_before(const float *x, int32_t a, int32_t b) {
  const int a_is_nan = x[a] != x[a], b_is_nan = x[b] != x[b];
  return a_is_nan != b_is_nan ? a_is_nan : x[a] > x[b] || (!(x[a] < x[b]) && a < b);
}

/* Puts `index` in place of the root of a heap whose root ranks last. */
QC_INLINE void qc_sift(const float *x, int32_t *heap, int32_t size, int32_t at, int32_t index) {
  for (int32_t child; (child = 2 * at + 1) < size; at = child) {
    child += child + 1 < size && qc_ranks_before(x, heap[child], heap[child + 1]);
    if (!qc_ranks_before(x, index, heap[child]))
      break;
    heap[at] = heap[child];
  }
  heap[at] = index;
}

/* The positions of the greatest values, in order. */
QC_INLINE void qc_top_k(int32_t *heap, const float *x, int32_t length, int32_t count) {
  for (int32_t i = count; i-- > 0;)
    qc_sift(x, heap, count, i, i);
  for (int32_t i = count; i < length; ++i)
    if (qc_ranks_before(x, i, heap[0]))
      qc_sift(x, heap, count, 0, i);
  for (int32_t size = count - 1; size > 0; --size) {
    const int32_t last = heap[0];
    qc_sift(x, heap, size, 0, heap[size]);
    heap[size] = last;
  }
}

QC_INLINE float qc_overlap(const float *a, const float *b, int axis) {
  const float start = a[axis] > b[axis] ? a[axis] : b[axis],
              end = a[axis + 2] < b[axis + 2] ? a[axis + 2] : b[axis + 2];
  return end > start ? end - start : 0;
}

QC_INLINE float qc_intersection_over_union(const float *a, const float *b) {
  /* Volatile keeps the products from being fused into the sum. */
  const volatile float first = (a[2] - a[0]) * (a[3] - a[1]),
                       second = (b[2] - b[0]) * (b[3] - b[1]),
                       both = qc_overlap(a, b, 0) * qc_overlap(a, b, 1);
  return first <= 0 || second <= 0 ? 0 : both / (first + second - both);
}

/* Non-maximum suppression. `candidates` has room for a position for each box. */
QC_INLINE void qc_suppress(int32_t *kept, const float *scores, const float *boxes,
                           int32_t *candidates, int32_t length, int32_t places, float least_score,
                           float greatest_overlap) {
  int32_t count = 0;
  for (int32_t i = 0; i < length; ++i)
    if (scores[i] >= least_score)
      candidates[count++] = i;
  for (int32_t place = 0; place < places; ++place) {
    int32_t best = -1, left = 0;
    for (int32_t i = 0; i < count; ++i)
      if (best < 0 || scores[candidates[i]] > scores[best])
        best = candidates[i];
    for (int32_t i = 0; i < count; ++i)
      if (candidates[i] != best &&
          !(qc_intersection_over_union(boxes + 4 * best, boxes + 4 * candidates[i]) >
            greatest_overlap))
        candidates[left++] = candidates[i];
    count = left;
    kept[place] = best;
  }
}
