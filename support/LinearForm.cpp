#include "support/LinearForm.h"

#include <algorithm>
#include <cmath>

namespace qc {
namespace {

/// Sets an offset with which `form`, clamped, gives every entry, if there is one that cannot
/// overflow.
bool solveOffset(LinearForm &form, llvm::ArrayRef<int16_t> table, int64_t min, int64_t max) {
  int64_t reach = 255 * (std::abs(form.factors[0]) + std::abs(form.factors[1]));
  int64_t middle = 255 * (form.factors[0] + form.factors[1]) / 2;
  int64_t least = INT32_MIN + reach / 2 + 1 - middle, most = INT32_MAX - reach / 2 - 1 - middle;
  for (int64_t place = 0; place < std::ssize(table) && least <= most; ++place) {
    int64_t code = table[place],
            sum = form.factors[0] * (place >> 8) + form.factors[1] * (place & 255);
    if (code > min)
      least = std::max(least, (code << form.bits) - sum);
    if (code < max)
      most = std::min(most, ((code + 1) << form.bits) - 1 - sum);
  }
  form.offset = least;
  return least <= most;
}

} // namespace

std::optional<LinearForm> findLinearForm(llvm::ArrayRef<int16_t> table,
                                         std::array<double, 2> slopes, int bits, int64_t min,
                                         int64_t max) {
  if (!(std::abs(slopes[0]) + std::abs(slopes[1]) < 64))
    return std::nullopt;
  // The nearest factors can put a sum on the wrong side of a tie, where their neighbours do not.
  for (int first : {0, -1, 1, -2, 2})
    for (int second : {0, -1, 1, -2, 2}) {
      LinearForm form{{std::llround(std::ldexp(slopes[0], bits)) + first,
                       std::llround(std::ldexp(slopes[1], bits)) + second},
                      0,
                      bits};
      if (solveOffset(form, table, min, max))
        return form;
    }
  return std::nullopt;
}

} // namespace qc
