#pragma once

#include "support/Error.h"
#include "support/Tensor.h"
#include "support/Zip.h"

#include <nlohmann/json.hpp>

namespace qc::pt2 {

/// The library would cast any real number to an integer, however large.
template <typename T, typename = void>
struct StrictSerializer : nlohmann::adl_serializer<T> {
  template <typename AnyJson>
  // NOLINTNEXTLINE(readability-identifier-naming): the library's name.
  static void from_json(const AnyJson &json, T &value) {
    if (std::is_integral_v<T> && json.is_number_float())
      fail("the graph's JSON is damaged: {} is no integer", json.dump());
    nlohmann::adl_serializer<T>::from_json(json, value);
  }
};

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t,
                                  double, std::allocator, StrictSerializer>;

Json parseJson(llvm::StringRef text);

/// By the codes of PyTorch's export schema. A bool is stored as uint8.
DType parseDType(const Json &code);
bool isBool(const Json &code);

/// The zip that torch.export.save writes: a graph in JSON, and the raw storage of each tensor.
class Archive {
public:
  explicit Archive(const Path &path);

  const Json &program() const { return model; }
  /// A parameter, buffer or constant, by its name in the module.
  Tensor tensor(const std::string &name) const;
  /// Another view of the same storage; empty if there is none.
  std::string overlapping(const std::string &name) const;
  /// A tensor inside one that is of a subclass, as torchao's `quantize_` leaves weights.
  Tensor innerTensor(const std::string &name, const std::string &attribute) const;

private:
  const Json &payloadOf(const std::string &name) const;

  ZipReader zip;
  std::string root;
  Json model;
  /// Each tensor's entry in its config, with `path_name` made whole.
  std::map<std::string, Json> payloads;
};

} // namespace qc::pt2
