#pragma once

#include "compiler/package/Library.h"

namespace qc {

/// NAME.json.
std::string toJson(const Library &library);

/// The same for a person: a table of layers, the totals, and what runs in float.
std::string toText(const Library &library);

std::string describePorts(const Model &model);
std::string describeFloats(const Model &model);
/// One line of totals.
std::string describeSizes(const Library &library);
/// The parts that make up `ramBytes`.
std::string describeRam(const Library &library);

} // namespace qc
