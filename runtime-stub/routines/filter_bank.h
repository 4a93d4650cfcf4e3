/* The stages of TFLite Micro's audio front end. Words are unsigned, and a uint64 is two of them. */

static inline int qc_bit_length(uint32_t x) {
  int length = 0;
  for (; x != 0; x >>= 1)
    ++length;
  return length;
}

/* The operands are the energies, the end of each channel's terms, and for each term the energy's
 * position and its weight. */
QC_ROUTINE(qc_filter_bank) {
  const int32_t *terms = QC_WORDS(2);
  for (int32_t channel = 0, i = 0; channel < QC_LAST(1); ++channel) {
    uint64_t sum = 0;
    for (; i < QC_WORDS(1)[channel]; ++i)
      sum += (uint64_t)terms[2 * i + 1] * (uint32_t)QC_WORDS(0)[terms[2 * i]];
    QC_RESULT(0)[2 * channel] = (int32_t)(uint32_t)sum;
    QC_RESULT(0)[2 * channel + 1] = (int32_t)(uint32_t)(sum >> 32);
  }
}

/* To the nearest that fits half as many bits, and then shifted down. */
QC_ROUTINE(qc_filter_bank_root) {
  for (int32_t i = 0, count = QC_COUNT(0) / 2; i < count; ++i) {
    const uint32_t high = (uint32_t)QC_WORDS(0)[2 * i + 1];
    uint64_t rest = (uint64_t)high << 32 | (uint32_t)QC_WORDS(0)[2 * i], root = 0;
    for (uint64_t bit = (uint64_t)1 << (high ? 62 : 30); bit != 0; bit >>= 2) {
      const int fits = rest >= root + bit;
      rest -= fits ? root + bit : 0;
      root = (root >> 1) + (fits ? bit : 0);
    }
    root += rest > root && root != (high ? UINT32_MAX : UINT16_MAX);
    QC_RESULT(0)[i] = (int32_t)(uint32_t)(root >> (*QC_WORDS(1) & 31));
  }
}

/* From the signal and the old noise to the cleaned signal and the new noise. */
QC_ROUTINE(qc_subtract_noise) {
  enum { SMOOTHING, KEPT = 2, FLOOR = 4, SMOOTHING_BITS, BITS, CLAMPS };
  const int32_t *settings = QC_WORDS(2);
  for (int32_t i = 0, count = QC_COUNT(0); i < count; ++i) {
    const uint32_t x = (uint32_t)QC_WORDS(0)[i], raised = x << settings[SMOOTHING_BITS];
    const uint32_t noise =
        (uint32_t)(((uint64_t)raised * (uint32_t)settings[SMOOTHING + i % 2] +
                    (uint64_t)(uint32_t)QC_WORDS(1)[i] * (uint32_t)settings[KEPT + i % 2]) >>
                   settings[BITS]);
    const uint32_t taken = noise < raised ? noise : raised,
                   left = (raised - taken) >> settings[SMOOTHING_BITS],
                   least = (uint32_t)((uint64_t)x * (uint32_t)settings[FLOOR] >> settings[BITS]);
    QC_RESULT(0)[i] = (int32_t)(left > least ? left : least);
    QC_RESULT(1)[i] = (int32_t)(settings[CLAMPS] ? taken : noise);
  }
}

/* The table has a parabola for each power of two. */
static inline int16_t qc_gain(uint32_t noise, const int32_t *table) {
  if (noise <= 2)
    return (int16_t)table[noise];
  const int length = qc_bit_length(noise);
  const int32_t *parabola = table + 4 * length - 6;
  const int64_t x = (int64_t)((uint64_t)noise << 11 >> length & 0x3ff);
  return (int16_t)(parabola[0] +
                   ((((parabola[2] * x >> 5) + parabola[1] * 32) * x + (1 << 14)) >> 15));
}

/* Per-channel gain control. The operands are the signal, the noise, the table and a shift. */
QC_ROUTINE(qc_control_gain) {
  for (int32_t i = 0, count = QC_COUNT(0); i < count; ++i) {
    const uint32_t gain = (uint32_t)qc_gain((uint32_t)QC_WORDS(1)[i], QC_WORDS(2)),
                   ratio = (uint32_t)((uint64_t)(uint32_t)QC_WORDS(0)[i] * gain >> *QC_WORDS(3));
    QC_RESULT(0)[i] = (int32_t)(ratio < 2 << 12 ? ratio * ratio >> 20 : (ratio >> 6) - 64);
  }
}

/* The operands are the signal, log2(1 + f) - f at 129 points, and a shift with a scale. */
QC_ROUTINE(qc_filter_bank_log) {
  const int32_t *table = QC_WORDS(1);
  for (int32_t i = 0, count = QC_COUNT(0); i < count; ++i) {
    const uint32_t x = (uint32_t)QC_WORDS(0)[i] << QC_WORDS(2)[0];
    const int whole = qc_bit_length(x | 1) - 1;
    const int32_t fraction = (int32_t)((uint64_t)x << 16 >> whole & 0xffff), at = fraction >> 9,
                  log2 = (whole << 16) + fraction + table[at] +
                         ((table[at + 1] - table[at]) * (fraction & 511) >> 16);
    const uint32_t natural = (uint32_t)(((uint64_t)45426 * (uint32_t)log2 + 0x8000) >> 16),
                   scaled = ((uint32_t)QC_WORDS(2)[1] * natural + 0x8000) >> 16;
    QC_RESULT(0)[i] = scaled < INT16_MAX ? (int32_t)scaled : INT16_MAX;
  }
}
