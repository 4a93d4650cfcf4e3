#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <string>
#include <vector>

namespace qc::recipes {

/// How one layer is quantized.
struct Scheme {
  enum class Activations : uint8_t { Float, Int8, Int16, Dynamic };
  enum class Granularity : uint8_t { Tensor, Channel, Group };

  Activations activations = Activations::Float;
  /// 0 for float.
  int64_t weightBits = 0;
  Granularity granularity = Granularity::Channel;
  int64_t groupSize = 32;
  /// The weights take `2^weightBits` values that suit them, and not even steps.
  bool hasCodebook = false;

  /// 0 unless the activations need calibration.
  int staticBits() const {
    return activations == Activations::Int8 ? 8 : activations == Activations::Int16 ? 16 : 0;
  }
  /// As in `8da4w, groups of 32`.
  std::string describe() const;
};

struct Recipe {
  struct Override {
    /// A pattern for a node or a module around it, and one of `operatorNames`. Either may be empty.
    std::string name;
    std::string kind;
    Scheme scheme;

    bool matches(llvm::StringRef node, llvm::StringRef nodeKind) const;
  };

  std::string name;
  Scheme scheme;
  /// The last that matches holds.
  std::vector<Override> overrides = {};

  /// Null if none does.
  const Override *overrideFor(llvm::StringRef node, llvm::StringRef kind) const;
};

inline constexpr const char *operatorNames[] = {"conv", "depthwise", "linear", "embedding",
                                                "other"};

/// By its name, or from a TOML file.
Recipe findRecipe(const std::string &nameOrPath);
std::vector<std::string> recipeNames();
std::string describeRecipes();

} // namespace qc::recipes
