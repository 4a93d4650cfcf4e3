#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <string>

namespace qc {

/// One line of status on a terminal's standard error, erased when the work ends.
class Progress {
public:
  explicit Progress(std::string activity);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void update(size_t done, size_t total) const;

private:
  std::string activity;
};

} // namespace qc
