/* TFLite's fixed-point functions whose multipliers depend on the data. Qm.n has m integer bits. */

static inline int qc_top_zeros(uint32_t x) {
  int count = 32;
  for (; x != 0; x >>= 1)
    --count;
  return count;
}

static inline int32_t qc_saturate(int64_t x) {
  return (int32_t)(x < INT32_MIN ? INT32_MIN : x > INT32_MAX ? INT32_MAX : x);
}

static inline int32_t qc_times(int32_t a, int32_t b) {
  return qc_saturate(((int64_t)a * b + (1 << 30)) >> 31);
}

/* x * 2^exponent, saturated, with ties away from zero. */
static inline int32_t qc_scaled(int32_t x, int exponent) {
  if (exponent >= 0)
    return qc_saturate(x * ((int64_t)1 << (exponent > 31 ? 31 : exponent)));
  const int bits = exponent < -40 ? 40 : -exponent;
  return (int32_t)((x + ((int64_t)1 << (bits - 1)) - (x < 0)) >> bits);
}

static inline int32_t qc_rescaled(int32_t x, int32_t multiplier, int exponent) {
  return exponent > 0 ? qc_times(qc_scaled(x, exponent), multiplier)
                      : qc_scaled(qc_times(x, multiplier), exponent);
}

static inline int32_t qc_midpoint(int32_t a, int32_t b) {
  const int64_t sum = (int64_t)a + b;
  return (int32_t)((sum + (sum < 0 ? -1 : 1)) / 2);
}

/* 1 / (1 + x) in Q0.31, by three Newton steps from the line 48/17 - 32/17 d. */
static inline int32_t qc_inverse_of_one_plus(int32_t x) {
  const int32_t half = qc_midpoint(x, INT32_MAX);
  int32_t guess = 1515870810 + qc_times(half, -1010580540);
  for (int step = 0; step < 3; ++step)
    guess += qc_scaled(qc_times(guess, (1 << 29) - qc_times(half, guess)), 2);
  return qc_scaled(guess, 1);
}

/* 1 / sqrt(x) as a multiplier and an exponent, by five Newton steps in Q3.28. */
static inline int32_t qc_inverse_root(int32_t x, int *exponent) {
  *exponent = 0;
  if (x <= 1)
    return INT32_MAX;
  int bits = 11;
  for (; x >= 1 << 29; x /= 4)
    ++bits;
  for (; x < 1 << 27; x *= 4)
    --bits;
  const int32_t half = qc_scaled(x >> 1, -1);
  int32_t guess = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = qc_scaled(qc_times(qc_times(guess, guess), guess), 6);
    guess = qc_scaled(qc_times(3 << 27, guess) - qc_times(half, cube), 3);
  }
  *exponent = bits < 0 ? 0 : -bits;
  return qc_scaled(qc_times(guess, 1518500250), bits < 0 ? -bits : 0);
}

/* ln x, from Q12.19 to Q5.26: a power of two, and a Pade approximant around 2^(-1/4). */
static inline int32_t qc_logarithm(int32_t x) {
  const int32_t root_half = 1518500250, centre = 1805811301, quarter = 1 << 23;
  const int room = qc_top_zeros((uint32_t)x) - 1,
            lower_room = qc_top_zeros((uint32_t)qc_times(x, root_half)) - 1;
  const int32_t above = qc_scaled(qc_times(qc_scaled(x, room), root_half), 1),
                below = qc_scaled(x, lower_room), rest = above < below ? above : below;
  const int32_t first = (11 - room) * (1 << 25) + quarter,
                second = (12 - lower_room) * (1 << 25) - quarter;
  const int32_t mean = qc_midpoint(rest, centre), gap = 2 * (rest - centre),
                square = qc_times(gap, gap);
  const int32_t top = qc_times(gap, rest) + qc_times(qc_times(gap, square), 117049297),
                bottom = qc_times(mean, 1057819769 + gap + qc_times(127690142, square)) +
                         qc_times(638450708, gap);
  return qc_scaled(qc_times(first > second ? first : second, 1488522236) +
                       qc_times(qc_scaled(top, -6), qc_inverse_of_one_plus(bottom)),
                   1);
}

/* Each value over the root of the matching sum of squares, times 2^bits. */
QC_ROUTINE(qc_over_root) {
  const int32_t *x = QC_WORDS(0), *sums = QC_WORDS(1), bits = *QC_WORDS(2);
  const int32_t length = QC_COUNT(0) / QC_COUNT(1);
  for (int32_t row = 0; row < QC_COUNT(1); ++row) {
    int exponent;
    const int32_t multiplier = qc_inverse_root(sums[row], &exponent);
    for (int32_t i = row * length; i < (row + 1) * length; ++i)
      QC_RESULT(0)[i] = qc_rescaled(x[i], multiplier, exponent + bits);
  }
}

/* Each exponential, in Q0.31, over its row's sum, in Q12.19. The result is in Q0.16. */
QC_ROUTINE(qc_shares) {
  const int32_t length = QC_LAST(0);
  for (int32_t row = 0; row < QC_COUNT(1); ++row) {
    const uint32_t sum = (uint32_t)QC_WORDS(1)[row] | (QC_WORDS(1)[row] == 0);
    const int zeros = qc_top_zeros(sum);
    const int32_t inverse = qc_inverse_of_one_plus((int32_t)((sum << zeros) & INT32_MAX));
    for (int32_t i = row * length; i < (row + 1) * length; ++i)
      QC_RESULT(0)[i] = qc_scaled(qc_times(inverse, QC_WORDS(0)[i]), zeros - 27);
  }
}

QC_ROUTINE(qc_log_of_sums) {
  for (int32_t i = 0, count = QC_COUNT(0); i < count; ++i)
    QC_RESULT(0)[i] = QC_WORDS(0)[i] > 0 ? qc_logarithm(QC_WORDS(0)[i]) : 0;
}

/* Quotients of codes, times a multiplier and 2^exponent. A divisor of 0 gives 0. */
QC_ROUTINE(qc_scaled_quotient) {
  const int32_t multiplier = QC_WORDS(2)[0], exponent = QC_WORDS(2)[1];
  for (int32_t i = 0, count = QC_COUNT(0); i < count; ++i) {
    const int32_t sign = QC_WORDS(1)[i] < 0 ? -1 : QC_WORDS(1)[i] > 0, top = QC_WORDS(0)[i] * sign;
    const uint32_t bottom = sign ? (uint32_t)(QC_WORDS(1)[i] * sign) : 1;
    const int zeros = qc_top_zeros(bottom),
              room = qc_top_zeros((uint32_t)(top < 0 ? ~top : top)) - 1;
    const int32_t inverse = qc_inverse_of_one_plus((int32_t)((bottom << zeros) & INT32_MAX));
    QC_RESULT(0)
    [i] = qc_scaled(qc_times(qc_times(qc_scaled(top, room), inverse), multiplier),
                    exponent - (31 - zeros) - room);
  }
}

/* Rounds towards zero. A divisor of 0 gives 0. */
QC_ROUTINE(qc_quotient) {
  for (int32_t i = 0, count = QC_COUNT(0); i < count; ++i) {
    const int32_t top = QC_WORDS(0)[i], bottom = QC_WORDS(1)[i];
    QC_RESULT(0)[i] = bottom == -1 ? (int32_t)(0 - (uint32_t)top) : bottom ? top / bottom : 0;
  }
}
