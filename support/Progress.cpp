#include "support/Progress.h"

#include <llvm/Support/raw_ostream.h>

namespace qc {
namespace {

void show(const std::string &line) {
  if (llvm::errs().is_displayed())
    llvm::errs() << "\r\x1b[K" + line;
}

} // namespace

Progress::Progress(std::string activity) : activity(std::move(activity)) {
  show(this->activity + "...");
}

Progress::~Progress() { show(""); }

void Progress::update(size_t done, size_t total) const {
  show(activity + "... " + std::to_string(done) + "/" + std::to_string(total));
}

} // namespace qc
