/* Transcendental functions on any target's vectors, so that a library needs no libm. */

QC_INLINE qc_f32 qc_clamp_f32(qc_f32 x, float min, float max) {
  return qc_min_f32(qc_splat_f32(max), qc_max_f32(qc_splat_f32(min), x));
}

QC_INLINE qc_f32 qc_power_of_two(qc_i32 n) { return qc_from_bits((n + 127) << 23); }

/* Splits x, within 104 of zero, so that e^x = 2^n * (1 + result). */
QC_INLINE qc_f32 qc_split_exp(qc_f32 x, qc_i32 *n) {
  *n = qc_round(qc_max_f32(qc_mul_f32(x, qc_splat_f32(1.44269504f)), qc_splat_f32(-151.0f)));
  /* ln 2 in two parts, of which the first has an exact product with n. */
  const qc_f32 r = x - qc_to_float(*n) * 0.693359375f + qc_to_float(*n) * 2.12194440e-4f;
  qc_f32 series = r * (1.0f / 5040) + 1.0f / 720;
  series = series * r + 1.0f / 120;
  series = series * r + 1.0f / 24;
  series = series * r + 1.0f / 6;
  series = series * r + 1.0f / 2;
  return series * r * r + r;
}

/* 2^n comes in two factors, so that the result overflows and underflows where it should. */
QC_INLINE qc_f32 qc_exp(qc_f32 x) {
  qc_i32 n;
  const qc_f32 rest = qc_split_exp(qc_clamp_f32(x, -104.0f, 89.0f), &n);
  return qc_opaque((rest + 1.0f) * qc_power_of_two(n >> 1) * qc_power_of_two(n - (n >> 1)));
}

/* From e^2x - 1, which keeps its precision near zero. */
QC_INLINE qc_f32 qc_tanh(qc_f32 x) {
  qc_i32 n;
  const qc_f32 rest = qc_split_exp(qc_clamp_f32(x, -10.0f, 10.0f) * 2.0f, &n);
  const qc_f32 power = qc_power_of_two(qc_max_i32(n, qc_splat_i32(-126)));
  const qc_f32 less_one = rest * power + (power - 1.0f);
  return less_one / (less_one + 2.0f);
}

/* Abramowitz and Stegun, formula 7.1.26. */
QC_INLINE qc_f32 qc_erf(qc_f32 x) {
  const qc_f32 t = 1.0f / (qc_copy_sign(x, qc_splat_f32(1.0f)) * 0.3275911f + 1.0f);
  qc_f32 series = t * 1.061405429f - 1.453152027f;
  series = series * t + 1.421413741f;
  series = series * t - 0.284496736f;
  series = series * t + 0.254829592f;
  return qc_copy_sign(1.0f - series * t * qc_exp(-x * x), x);
}

/* For a normal x > 0, or NaN: x = 2^n * m with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)). */
QC_INLINE qc_f32 qc_log(qc_f32 x) {
  const qc_i32 n = qc_sub_i32(qc_bits_of(x), qc_bits_of(qc_splat_f32(0.70710678f))) >> 23;
  const qc_f32 m = qc_from_bits(qc_sub_i32(qc_bits_of(x), qc_shift_left(n, qc_splat_i32(23))));
  const qc_f32 s = (m - 1.0f) / (m + 1.0f), square = s * s;
  qc_f32 series = square * (2.0f / 9) + 2.0f / 7;
  series = series * square + 2.0f / 5;
  series = series * square + 2.0f / 3;
  series = series * square + 2.0f;
  return series * s + qc_to_float(n) * 0.69314718f + (x - x);
}
