/* SMMLA: eight int8 inputs of two pixels by eight int8 weights of two filters. */

#ifndef __ARM_FEATURE_MATMUL_INT8
#error "compile this file with -march=armv8.2-a+dotprod+i8mm"
#endif

QC_INLINE qc_inputs qc_pair_inputs(const int8_t *first, const int8_t *second) {
  return vcombine_s8(vld1_s8(first), vld1_s8(second));
}

QC_INLINE qc_i32 qc_dot_pair(qc_i32 sum, qc_inputs inputs, qc_weights weights) {
  sum = (qc_i32)vmmlaq_s32((int32x4_t)sum, inputs, weights);
  __asm__ volatile("" : "+w"(sum));
  return sum;
}

QC_INLINE qc_i32 qc_halves(qc_i32 a, qc_i32 b, int high) {
  return (qc_i32)(high ? vzip2q_s64((int64x2_t)a, (int64x2_t)b)
                       : vzip1q_s64((int64x2_t)a, (int64x2_t)b));
}
