/* What loops over data rather than over shapes, and so has no kernel builder. A routine has the
 * signature of a user's operator: each of `shapes` is a rank and then the extents. */

#define QC_ROUTINE(name)                                                                           \
  static inline void name(const void *const *inputs, void *const *outputs,                         \
                          const int32_t *const *shapes)
#define QC_WORDS(i) ((const int32_t *)inputs[i])
#define QC_FLOATS(i) ((const float *)inputs[i])
#define QC_RESULT(i) ((int32_t *)outputs[i])
#define QC_COUNT(i) qc_element_count(shapes[i])
#define QC_LAST(i) (shapes[i][shapes[i][0]])

static inline int32_t qc_element_count(const int32_t *shape) {
  int32_t count = 1;
  for (int32_t axis = 1; axis <= shape[0]; ++axis)
    count *= shape[axis];
  return count;
}
