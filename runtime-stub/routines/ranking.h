/* Sorting. NaN counts as the greatest, and of equal values the earlier comes first. */

static inline int qc_ranks_before(const float *x, int32_t a, int32_t b) {
  const int a_is_nan = x[a] != x[a], b_is_nan = x[b] != x[b];
  return a_is_nan != b_is_nan ? a_is_nan : x[a] > x[b] || (!(x[a] < x[b]) && a < b);
}

/* Puts `index` in place of the root of a heap whose root ranks last. */
static inline void qc_sift(const float *x, int32_t *heap, int32_t size, int32_t at, int32_t index) {
  for (int32_t child; (child = 2 * at + 1) < size; at = child) {
    child += child + 1 < size && qc_ranks_before(x, heap[child], heap[child + 1]);
    if (!qc_ranks_before(x, index, heap[child]))
      break;
    heap[at] = heap[child];
  }
  heap[at] = index;
}

/* The positions of each row's greatest values, in order. */
QC_ROUTINE(qc_top_k) {
  const int32_t length = QC_LAST(0), k = QC_LAST(1), rows = QC_COUNT(0) / length;
  for (int32_t row = 0; row < rows; ++row) {
    const float *x = QC_FLOATS(0) + row * length;
    int32_t *heap = QC_RESULT(0) + row * k;
    for (int32_t i = k; i-- > 0;)
      qc_sift(x, heap, k, i, i);
    for (int32_t i = k; i < length; ++i)
      if (qc_ranks_before(x, i, heap[0]))
        qc_sift(x, heap, k, 0, i);
    for (int32_t size = k - 1; size > 0; --size) {
      const int32_t last = heap[0];
      qc_sift(x, heap, size, 0, heap[size]);
      heap[size] = last;
    }
  }
}

static inline float qc_overlap(const float *a, const float *b, int axis) {
  const float start = a[axis] > b[axis] ? a[axis] : b[axis],
              end = a[axis + 2] < b[axis + 2] ? a[axis + 2] : b[axis + 2];
  return end > start ? end - start : 0;
}

static inline float qc_intersection_over_union(const float *a, const float *b) {
  /* Volatile keeps the products from being fused into the sum. */
  const volatile float first = (a[2] - a[0]) * (a[3] - a[1]),
                       second = (b[2] - b[0]) * (b[3] - b[1]),
                       both = qc_overlap(a, b, 0) * qc_overlap(a, b, 1);
  return first <= 0 || second <= 0 ? 0 : both / (first + second - both);
}

/* Non-maximum suppression: for each row of scores, the boxes that stay, best first, and then -1.
 * The operands are the scores, the boxes, and the least score with the greatest overlap. The second
 * result has room for a word for each box. */
QC_ROUTINE(qc_suppress) {
  const int32_t boxes = QC_LAST(0), most = QC_LAST(3), rows = QC_COUNT(0) / boxes;
  int32_t *candidates = QC_RESULT(1);
  for (int32_t row = 0; row < rows; ++row) {
    const float *scores = QC_FLOATS(0) + row * boxes;
    int32_t count = 0;
    for (int32_t i = 0; i < boxes; ++i)
      if (scores[i] >= QC_FLOATS(2)[0])
        candidates[count++] = i;
    for (int32_t place = 0; place < most; ++place) {
      int32_t best = -1, left = 0;
      for (int32_t i = 0; i < count; ++i)
        if (best < 0 || scores[candidates[i]] > scores[best])
          best = candidates[i];
      for (int32_t i = 0; i < count; ++i)
        if (candidates[i] != best &&
            !(qc_intersection_over_union(QC_FLOATS(1) + 4 * best,
                                         QC_FLOATS(1) + 4 * candidates[i]) > QC_FLOATS(2)[1]))
          candidates[left++] = candidates[i];
      count = left;
      QC_RESULT(0)[row * most + place] = best;
    }
  }
  for (int32_t i = 0; i < boxes; ++i)
    candidates[i] = 0;
}
