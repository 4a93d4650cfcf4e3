#pragma once

#include "compiler/import/pt2/Archive.h"
#include "support/Error.h"

// The shapes that values take in the JSON of PyTorch's export schema.
namespace qc::pt2 {

/// A union is an object with one key.
inline std::pair<std::string, const Json &> unpack(const Json &choice) {
  if (!choice.is_object() || choice.size() != 1)
    fail("the graph's JSON is damaged");
  return {choice.begin().key(), choice.begin().value()};
}

inline std::string nameOf(const Json &tensor) { return tensor.at("name").get<std::string>(); }

/// The tensors among arguments or results, with lists spread out.
inline std::vector<std::string> tensorNames(const Json &arguments) {
  std::vector<std::string> names;
  for (const Json &argument : arguments) {
    auto [kind, value] = unpack(argument.contains("arg") ? argument.at("arg") : argument);
    if (kind == "as_tensor")
      names.push_back(nameOf(value));
    else if (kind == "as_tensors")
      llvm::append_range(names, llvm::map_range(value, nameOf));
  }
  return names;
}

} // namespace qc::pt2
