/* The ESP32-S3's vector instructions (PIE), one macro each. No compiler allocates q0 to q7, so the
 * macros take their numbers, and being volatile keeps them in order. An _IP form adds `step` to its
 * pointer afterwards. */

#ifdef QC_INSTRUCTION_MODELS
#include "pie-models.h"
#elif !defined(__XTENSA__)
#error "compile this file for the ESP32-S3"
#else

#define QC_EE(text) __asm__ volatile("ee." text)
#define QC_EE_AT(text, pointer) __asm__ volatile("ee." text : "+r"(pointer) : : "memory")
/* Compilers set SAR for their own shifts, so it holds only within one statement. */
#define QC_EE_SHIFT(text, bits) __asm__ volatile("wsr.sar %0\n\tee." text : : "r"(bits))

#define EE_VLD_128_IP(q, from, step) QC_EE_AT("vld.128.ip q" #q ", %0, " #step, from)
#define EE_LD_128_USAR_IP(q, from, step) QC_EE_AT("ld.128.usar.ip q" #q ", %0, " #step, from)
#define EE_VLDBC_32_IP(q, from, step) QC_EE_AT("vldbc.32.ip q" #q ", %0, " #step, from)
#define EE_VST_128_IP(q, to, step) QC_EE_AT("vst.128.ip q" #q ", %0, " #step, to)
#define EE_SRC_Q(q, low, high) QC_EE("src.q q" #q ", q" #low ", q" #high)

#define EE_ZERO_Q(q) QC_EE("zero.q q" #q)
#define EE_XORQ(q, a, b) QC_EE("xorq q" #q ", q" #a ", q" #b)
#define EE_VADDS_S32(q, a, b) QC_EE("vadds.s32 q" #q ", q" #a ", q" #b)
#define EE_VMAX_S32(q, a, b) QC_EE("vmax.s32 q" #q ", q" #a ", q" #b)
#define EE_VMIN_S32(q, a, b) QC_EE("vmin.s32 q" #q ", q" #a ", q" #b)
#define EE_VCMP_LT_S8(q, a, b) QC_EE("vcmp.lt.s8 q" #q ", q" #a ", q" #b)
#define EE_VCMP_LT_S16(q, a, b) QC_EE("vcmp.lt.s16 q" #q ", q" #a ", q" #b)
#define EE_VSL_32(q, a, bits) QC_EE_SHIFT("vsl.32 q" #q ", q" #a, bits)
#define EE_VSR_32(q, a, bits) QC_EE_SHIFT("vsr.32 q" #q ", q" #a, bits)
#define EE_VZIP_8(a, b) QC_EE("vzip.8 q" #a ", q" #b)
#define EE_VZIP_16(a, b) QC_EE("vzip.16 q" #a ", q" #b)
#define EE_VUNZIP_8(a, b) QC_EE("vunzip.8 q" #a ", q" #b)
#define EE_VUNZIP_16(a, b) QC_EE("vunzip.16 q" #a ", q" #b)

#define EE_ZERO_ACCX() QC_EE("zero.accx")
#define EE_VMULAS_S8_ACCX(a, b) QC_EE("vmulas.s8.accx q" #a ", q" #b)
#define EE_VMULAS_S8_ACCX_LD_IP(q, from, step, a, b)                                               \
  QC_EE_AT("vmulas.s8.accx.ld.ip q" #q ", %0, " #step ", q" #a ", q" #b, from)
/* ESP-NN leaves two cycles between the last product and this read. */
#define RUR_ACCX_0(sum) __asm__ volatile("nop\n\tnop\n\trur.accx_0 %0" : "=r"(sum))

#define EE_ZERO_QACC() QC_EE("zero.qacc")
#define EE_VMULAS_S8_QACC(a, b) QC_EE("vmulas.s8.qacc q" #a ", q" #b)
#define EE_ST_QACC_L_L_128_IP(to, step) QC_EE_AT("st.qacc_l.l.128.ip %0, " #step, to)
#define EE_ST_QACC_L_H_32_IP(to, step) QC_EE_AT("st.qacc_l.h.32.ip %0, " #step, to)
#define EE_ST_QACC_H_L_128_IP(to, step) QC_EE_AT("st.qacc_h.l.128.ip %0, " #step, to)
#define EE_ST_QACC_H_H_32_IP(to, step) QC_EE_AT("st.qacc_h.h.32.ip %0, " #step, to)

#endif
