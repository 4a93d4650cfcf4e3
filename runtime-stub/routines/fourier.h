/* Real Fourier transforms in fixed point, which round as KISS FFT does: each stage divides by its
 * radix first. Numbers have `bits` fraction bits, and wrap at one more. */

typedef struct {
  int32_t re, im;
} qc_complex;

static inline qc_complex qc_wrapped(int64_t re, int64_t im, int bits) {
  const int spare = 31 - bits;
  const qc_complex z = {(int32_t)((uint32_t)re << spare) >> spare,
                        (int32_t)((uint32_t)im << spare) >> spare};
  return z;
}

/* a + b * i^quarter_turns. */
static inline qc_complex qc_turned_sum(qc_complex a, qc_complex b, int quarter_turns, int bits) {
  const int64_t sign = quarter_turns & 2 ? -1 : 1;
  return quarter_turns & 1 ? qc_wrapped(a.re - sign * b.im, a.im + sign * b.re, bits)
                           : qc_wrapped(a.re + sign * b.re, a.im + sign * b.im, bits);
}

static inline qc_complex qc_product(qc_complex a, qc_complex b, int bits) {
  const int64_t half = (int64_t)1 << (bits - 1);
  return qc_wrapped(((int64_t)a.re * b.re - (int64_t)a.im * b.im + half) >> bits,
                    ((int64_t)a.re * b.im + (int64_t)a.im * b.re + half) >> bits, bits);
}

static inline qc_complex qc_share(qc_complex z, int parts, int bits) {
  const qc_complex factor = {(int32_t)((((int64_t)1 << bits) - 1) / parts), 0};
  return qc_product(z, factor, bits);
}

static inline qc_complex qc_conjugate(qc_complex z, int bits) {
  return qc_wrapped(z.re, -(int64_t)z.im, bits);
}

/* Of `size` numbers, a power of two, in stages of radix 4 after at most one of radix 2. */
static inline void qc_transform(qc_complex *to, const qc_complex *from, int32_t size,
                                const qc_complex *twiddles, int turn, int bits) {
  const int first_radix = size & 0x55555555 ? 4 : 2;
  for (int32_t i = 0; i < size; ++i) {
    int32_t place = 0;
    for (int32_t digits = i, left = size; left > 1; digits /= 4, left /= 4)
      place += digits % 4 * (left > 2 ? left / 4 : 1);
    to[place] = from[i];
  }
  for (int32_t span = 1, radix = first_radix; span < size; span *= radix, radix = 4)
    for (int32_t i = 0; i < size / radix; ++i) {
      const int32_t k = i % span;
      qc_complex *at = to + (i - k) * radix + k, z[4];
      for (int j = 0; j < radix; ++j) {
        z[j] = qc_share(at[j * span], radix, bits);
        if (j > 0)
          z[j] = qc_product(z[j], twiddles[j * k * (size / (span * radix))], bits);
      }
      for (int j = 0; j < radix; ++j)
        at[j * span] = radix == 2
                           ? qc_turned_sum(z[0], z[1], 2 * j, bits)
                           : qc_turned_sum(qc_turned_sum(z[0], z[2], 2 * j, bits),
                                           qc_turned_sum(z[1], z[3], 2 * j, bits), turn * j, bits);
    }
}

/* The operands are rows of 2n reals, the n twiddles of the half-size transform, the n / 2 that
 * untangle it, and the bits. Each row gives n + 1 complex numbers. */
QC_ROUTINE(qc_real_transform) {
  const int32_t size = QC_LAST(0) / 2, rows = QC_COUNT(0) / QC_LAST(0), bits = *QC_WORDS(3);
  for (int32_t row = 0; row < rows; ++row) {
    qc_complex *z = (qc_complex *)outputs[0] + row * (size + 1);
    qc_transform(z, (const qc_complex *)inputs[0] + row * size, size, (const qc_complex *)inputs[1],
                 3, bits);
    const qc_complex ends = qc_share(z[0], 2, bits);
    z[0] = qc_wrapped((int64_t)ends.re + ends.im, 0, bits);
    z[size] = qc_wrapped((int64_t)ends.re - ends.im, 0, bits);
    for (int32_t k = 1; k <= size / 2; ++k) {
      const qc_complex low = qc_share(z[k], 2, bits),
                       high = qc_share(qc_conjugate(z[size - k], bits), 2, bits),
                       even = qc_turned_sum(low, high, 0, bits),
                       odd = qc_product(qc_turned_sum(low, high, 2, bits),
                                        ((const qc_complex *)inputs[2])[k - 1], bits);
      z[k] = qc_wrapped(((int64_t)even.re + odd.re) >> 1, ((int64_t)even.im + odd.im) >> 1, bits);
      z[size - k] =
          qc_wrapped(((int64_t)even.re - odd.re) >> 1, ((int64_t)odd.im - even.im) >> 1, bits);
    }
  }
}

/* The reverse, whose second result has room for n complex numbers. */
QC_ROUTINE(qc_inverse_real_transform) {
  const int32_t size = QC_LAST(0) / 2 - 1, rows = QC_COUNT(0) / QC_LAST(0), bits = *QC_WORDS(3);
  qc_complex *tangled = (qc_complex *)outputs[1];
  for (int32_t row = 0; row < rows; ++row) {
    const qc_complex *z = (const qc_complex *)inputs[0] + row * (size + 1);
    tangled[0] = qc_share(
        qc_wrapped((int64_t)z[0].re + z[size].re, (int64_t)z[0].re - z[size].re, bits), 2, bits);
    for (int32_t k = 1; k <= size / 2; ++k) {
      const qc_complex low = qc_share(z[k], 2, bits),
                       high = qc_share(qc_conjugate(z[size - k], bits), 2, bits),
                       even = qc_turned_sum(low, high, 0, bits),
                       odd = qc_product(qc_turned_sum(low, high, 2, bits),
                                        ((const qc_complex *)inputs[2])[k - 1], bits);
      tangled[k] = qc_turned_sum(even, odd, 0, bits);
      tangled[size - k] = qc_conjugate(qc_turned_sum(even, odd, 2, bits), bits);
    }
    qc_transform((qc_complex *)outputs[0] + row * size, tangled, size,
                 (const qc_complex *)inputs[1], 1, bits);
  }
}
