#pragma once

#include "compiler/package/Library.h"

namespace qc {

/// What `bench` measured for each layer.
struct Profile {
  std::string unit;
  std::vector<double> layers;
};

/// The report as one HTML page, with no script and nothing to fetch.
std::string toHtml(const Library &library, const Profile &profile = {});

} // namespace qc
