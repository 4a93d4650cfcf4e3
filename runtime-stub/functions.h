/* Irrational functions on any target's vectors, so that a library needs no libm. */

QC_INLINE qc_f32 qc_clamp_f32(qc_f32 x, float min, float max) {
  return qc_min_f32(qc_splat_f32(max), qc_max_f32(qc_splat_f32(min), x));
}

QC_INLINE qc_f32 qc_power_of_two(qc_i32 n) { return qc_from_bits((n + 127) << 23); }

/* Splits x, within 104 of zero, so that e^x = 2^n * (1 + result). */
QC_INLINE qc_f32 qc_split_exp(qc_f32 x, qc_i32 *n) {
  *n = qc_round(qc_max_f32(qc_mul_f32(x, qc_splat_f32(1.44269504f)), qc_splat_f32(-151.0f)));
  /* ln 2 in two parts, of which the first has an exact product with n. */
  const qc_f32 r = x - qc_to_float(*n) * 0.693359375f + qc_to_float(*n) * 2.12194440e-4f;
  /* Taylor's series in pairs of terms, which do not wait for each other. */
  const qc_f32 square = r * r, low = r * (1.0f / 6) + 1.0f / 2,
               middle = r * (1.0f / 120) + 1.0f / 24;
  const qc_f32 high = r * (1.0f / 5040) + 1.0f / 720;
  return ((high * square + middle) * square + low) * square + r;
}

#ifndef QC_OWN_SCALE
/* 2^n comes in two factors, so that the result overflows and underflows where it should. */
QC_INLINE qc_f32 qc_scale(qc_f32 x, qc_i32 n) {
  return qc_opaque(x * qc_power_of_two(n >> 1) * qc_power_of_two(n - (n >> 1)));
}
#endif

QC_INLINE qc_f32 qc_exp(qc_f32 x) {
  qc_i32 n;
  const qc_f32 rest = qc_split_exp(qc_clamp_f32(x, -104.0f, 89.0f), &n);
  return qc_scale(rest + 1.0f, n);
}

/* From e^2x - 1, which keeps its precision near zero. */
QC_INLINE qc_f32 qc_tanh(qc_f32 x) {
  qc_i32 n;
  const qc_f32 rest = qc_split_exp(qc_clamp_f32(x, -10.0f, 10.0f) * 2.0f, &n);
  const qc_f32 power = qc_power_of_two(qc_max_i32(n, qc_splat_i32(-126)));
  const qc_f32 less_one = rest * power + (power - 1.0f);
  return less_one / (less_one + 2.0f);
}

/* Abramowitz and Stegun, formula 7.1.28: 1 - (1 + u)^-16. Leaving the 1 out of the powers keeps
 * the precision near zero. */
QC_INLINE qc_f32 qc_erf(qc_f32 x) {
  const qc_f32 t = qc_min_f32(qc_splat_f32(6.0f), qc_copy_sign(x, qc_splat_f32(1.0f)));
  qc_f32 u = t * 0.0000430638f + 0.0002765672f;
  u = u * t + 0.0001520143f;
  u = u * t + 0.0092705272f;
  u = u * t + 0.0422820123f;
  u = (u * t + 0.0705230784f) * t;
  u = u * (u + 2.0f);
  u = u * (u + 2.0f);
  u = u * (u + 2.0f);
  u = u * (u + 2.0f);
  return qc_copy_sign(u / (u + 1.0f), x);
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

#ifndef QC_OWN_SQRT
/* x times its inverse root, from a guess that halves the exponent and three Newton steps. */
QC_INLINE qc_f32 qc_sqrt(qc_f32 x) {
  const qc_f32 normal = qc_clamp_f32(x, 0x1p-126f, 0x1.fffffep127f);
  qc_f32 inverse = qc_from_bits(0x5f376000 - ((qc_bits_of(normal) & INT32_MAX) >> 1));
  for (int step = 0; step < 3; ++step)
    inverse = inverse * (1.5f - normal * inverse * inverse * 0.5f);
  const qc_i32 nan_if_negative = qc_bits_of(qc_min_f32(x, qc_splat_f32(0.0f))) >> 31;
  return qc_from_bits(qc_bits_of(x * inverse) | nan_if_negative);
}
#endif

/* sin(x - turns * pi / 2), where that angle is within pi / 2 of zero. Pi comes in parts whose
 * products with up to 2^18 quarter turns are exact. */
QC_INLINE qc_f32 qc_reduced_sin(qc_f32 x, qc_i32 quarter_turns) {
  const qc_f32 k = qc_to_float(quarter_turns);
  x = x - k * 0x1.9p0f - k * 0x1.1p-7f;
  x = x + k * 0x1.28p-18f + k * 0x1.78p-25f;
  x = qc_clamp_f32(x - k * 0x1.0b4612p-34f, -2.0f, 2.0f);
  const qc_f32 square = x * x;
  qc_f32 series = square * (1.0f / 6227020800.0f) - 1.0f / 39916800;
  series = series * square + 1.0f / 362880;
  series = series * square - 1.0f / 5040;
  series = series * square + 1.0f / 120;
  series = series * square - 1.0f / 6;
  return series * square * x + x;
}

QC_INLINE qc_i32 qc_half_turns(qc_f32 x, float offset) {
  const qc_f32 turns = qc_mul_f32(x, qc_splat_f32(0.318309886f)) + offset;
  return qc_round(qc_min_f32(qc_max_f32(turns, qc_splat_f32(-0x1p24f)), qc_splat_f32(0x1p24f)));
}

QC_INLINE qc_f32 qc_negated_if_odd(qc_f32 x, qc_i32 n) {
  return qc_from_bits(qc_bits_of(x) ^ qc_shift_left(n, qc_splat_i32(31)));
}

/* Adding x - x gives NaN for an infinity. */
QC_INLINE qc_f32 qc_sin(qc_f32 x) {
  const qc_i32 n = qc_half_turns(x, 0.0f);
  return qc_negated_if_odd(qc_reduced_sin(x, n + n), n) + (x - x);
}

QC_INLINE qc_f32 qc_cos(qc_f32 x) {
  const qc_i32 n = qc_half_turns(x, 0.5f);
  return qc_negated_if_odd(qc_reduced_sin(x, n + n - 1), n) + (x - x);
}
