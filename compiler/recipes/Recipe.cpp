#include "compiler/recipes/Recipe.h"

#include "support/Error.h"
#include "support/Files.h"
#include "support/Table.h"
#include "support/Text.h"

#include <llvm/Support/GlobPattern.h>
#include <toml++/toml.h>

using llvm::StringRef;

namespace qc::recipes {
namespace {

using enum Scheme::Activations;
using enum Scheme::Granularity;

const std::vector<Recipe> &builtIn() {
  static const std::vector<Recipe> recipes = {
      {"8a8w", {Int8, 8}},
      {"8a4w", {Int8, 4}},
      {"16a8w", {Int16, 8}},
      {"16a4w", {Int16, 4}},
      {"16a16w", {Int16, 16}},
      {"8da8w", {Dynamic, 8}},
      {"8da4w", {Dynamic, 4, Group}},
      {"8w", {Float, 8}},
      {"4w", {Float, 4, Group}},
      {"float", {}},
      {"xnnpack_pt2e_int8_static_per_tensor", {Int8, 8, Tensor}},
      {"xnnpack_pt2e_int8_static_per_channel", {Int8, 8}},
      {"xnnpack_pt2e_int8_dynamic_per_channel", {Dynamic, 8}},
      {"xnnpack_torchao_int8da_int4w_per_channel", {Dynamic, 4}},
      {"xnnpack_torchao_int8da_int4w_per_tensor", {Dynamic, 4, Group}},
      {"use_8a8w", {Int8, 8}},
      {"use_8a4w", {Int8, 4}},
      {"use_16a16w", {Int16, 16}},
      {"use_16a8w", {Int16, 8}},
      {"use_16a4w", {Int16, 4}},
      {"use_16a2w", {Int16, 2}},
      {"use_16a4w_block", {Int16, 4, Group}},
      {"use_fp16a8w", {Float, 8}},
      {"coreml_pt2e_int8_static", {Int8, 8}},
      {"coreml_pt2e_int8_weight_only", {Float, 8}},
      {"coreml_torchao_int4_weight_only_per_channel", {Float, 4}},
      {"coreml_torchao_int4_weight_only_per_group", {Float, 4, Group}},
      {"coreml_torchao_int8_weight_only_per_channel", {Float, 8}},
      {"coreml_torchao_int8_weight_only_per_group", {Float, 8, Group}},
      {"coreml_codebook_weight_only", {.weightBits = 4, .hasCodebook = true}},
      {"CadenceDefaultQuantizer", {Int8, 8, Tensor}},
      {"CadenceWithLayerNormQuantizer", {Int8, 8, Tensor}},
      {"CadenceWakeWordQuantizer", {Int8, 8, Tensor}},
      {"CadenceFusedConvReluQuantizer", {Int8, 8, Tensor}},
      {"CadenceWithSoftmaxQuantizer", {Int8, 8, Tensor}},
      {"CadenceWith16BitLinearActivationsQuantizer",
       {Int8, 8, Tensor},
       {{"", "linear", {Int16, 8, Tensor}}}},
      {"CadenceWith16BitConvActivationsQuantizer",
       {Int16, 8, Tensor},
       {{"", "linear", {Int8, 8, Tensor}}}},
      {"CadenceWith16BitMatmulActivationsQuantizer", {Int8, 8, Tensor}},
      {"CadenceW8A32MixedQuantizer", {Float, 8, Tensor}}};
  return recipes;
}

/// Qualcomm's names work without their `use_`.
const Recipe &builtInRecipe(const std::string &name) {
  for (const std::string &spelling : {name, "use_" + name})
    for (const Recipe &recipe : builtIn())
      if (StringRef(recipe.name).equals_insensitive(spelling))
        return recipe;
  throw UsageError(fmt::format("there is no recipe \"{}\"{}; `qcompile recipes` lists them",
                               toPrintable(name), suggestionFor(name, recipeNames())));
}

/// One table of the user's file.
class Section {
public:
  Section(const toml::table &table, std::vector<std::string> keys) : table(table) {
    keys.insert(keys.end(),
                {"recipe", "activations", "weight_bits", "granularity", "group_size", "codebook"});
    for (const auto &[key, value] : table)
      if (!llvm::is_contained(keys, key.str()))
        fail("line {}: there is no key \"{}\"{}", key.source().begin.line, toPrintable(key.str()),
             suggestionFor(key.str(), keys));
  }

  template <typename T>
  std::optional<T> get(const char *key, StringRef expected,
                       llvm::function_ref<bool(const T &)> isValid = nullptr) const {
    const toml::node *node = table.get(key);
    std::optional<T> value = node ? node->value_exact<T>() : std::nullopt;
    if (node && (!value || (isValid && !isValid(*value))))
      fail("line {}: {} must be {}", node->source().begin.line, key, expected);
    return value;
  }

  std::optional<size_t> choice(const char *key, llvm::ArrayRef<const char *> names) const {
    auto isListed = [&](const std::string &name) { return llvm::is_contained(names, name); };
    auto name =
        get<std::string>(key, fmt::format("one of \"{}\"", fmt::join(names, "\", \"")), isListed);
    return name ? std::optional(llvm::find(names, *name) - names.begin()) : std::nullopt;
  }

  Recipe startingFrom(Recipe recipe) const {
    if (auto name = get<std::string>("recipe", "a name in quotes"))
      recipe = withContext(fmt::format("line {}", table["recipe"].node()->source().begin.line),
                           [&] { return builtInRecipe(*name); });
    Scheme &scheme = recipe.scheme;
    if (auto index = choice("activations", {"float", "int8", "int16", "dynamic"}))
      scheme.activations = static_cast<Scheme::Activations>(*index);
    scheme.weightBits = get<int64_t>("weight_bits", "1 to 8, or 16", [](int64_t bits) {
                          return (bits >= 1 && bits <= 8) || bits == 16;
                        }).value_or(scheme.weightBits);
    if (auto size = get<int64_t>("group_size", "a positive multiple of 16",
                                 [](int64_t size) { return size > 0 && size % 16 == 0; })) {
      scheme.granularity = Group;
      scheme.groupSize = *size;
    }
    if (auto index = choice("granularity", {"tensor", "channel", "group"}))
      scheme.granularity = static_cast<Scheme::Granularity>(*index);
    scheme.hasCodebook = get<bool>("codebook", "true or false").value_or(scheme.hasCodebook);
    if (scheme.weightBits == 0 && scheme.activations != Float)
      fail("line {}: quantized activations need weight_bits", table.source().begin.line);
    if (scheme.weightBits == (scheme.hasCodebook ? 16 : 1) ||
        (scheme.weightBits == 16 && scheme.granularity == Group))
      fail("line {}: 1-bit weights need a codebook, and 16-bit weights can have neither that nor "
           "groups",
           table.source().begin.line);
    return recipe;
  }

private:
  const toml::table &table;
};

Recipe parseRecipe(StringRef text) {
  // This refuses UTF-16 by name.
  splitLines(text);
  toml::table file;
  try {
    file = toml::parse(std::string_view(text));
  } catch (const toml::parse_error &error) {
    fail("line {}: {}", error.source().begin.line, toPrintable(error.description()));
  }
  if (file.empty())
    fail("the recipe is empty; start it with a line such as recipe = \"8a8w\"");
  Recipe recipe = Section(file, {"layers"}).startingFrom(builtInRecipe("8a8w"));
  const toml::array *layers = file["layers"].as_array();
  if (file.contains("layers") && (!layers || !layers->is_array_of_tables()))
    fail("each override must follow a line [[layers]]");
  for (size_t i = 0; layers && i < layers->size(); ++i) {
    Section section(*layers->get(i)->as_table(), {"name", "operator"});
    std::optional<size_t> kind = section.choice("operator", operatorNames);
    auto isPattern = [](const std::string &name) {
      return !llvm::errorToBool(llvm::GlobPattern::create(name).takeError());
    };
    recipe.overrides.push_back(
        {section.get<std::string>("name", "a pattern in quotes", isPattern).value_or(""),
         kind ? operatorNames[*kind] : "", section.startingFrom(recipe).scheme});
  }
  return recipe;
}

} // namespace

std::string Scheme::describe() const {
  constexpr const char *prefixes[] = {"", "8a", "16a", "8da"};
  if (weightBits == 0)
    return "float";
  return fmt::format("{}{}w{}{}", prefixes[static_cast<size_t>(activations)], weightBits,
                     granularity == Group    ? fmt::format(", groups of {}", groupSize)
                     : granularity == Tensor ? ", per tensor"
                                             : "",
                     hasCodebook ? ", codebook" : "");
}

bool Recipe::Override::matches(StringRef node, StringRef nodeKind) const {
  if (!kind.empty() && kind != nodeKind)
    return false;
  // A PyTorch node is called as in `conv2d_3 (in features.2)`.
  auto [own, module] = node.split(" (in ");
  module.consume_back(")");
  llvm::GlobPattern pattern = llvm::cantFail(llvm::GlobPattern::create(name));
  while (!pattern.match(module) && module.contains('.'))
    module = module.rsplit('.').first;
  return name.empty() || name == node || pattern.match(own) || pattern.match(module);
}

const Recipe::Override *Recipe::overrideFor(StringRef node, StringRef kind) const {
  for (const Override &each : llvm::reverse(overrides))
    if (each.matches(node, kind))
      return &each;
  return nullptr;
}

Recipe findRecipe(const std::string &nameOrPath) {
  if (!StringRef(nameOrPath).contains('.') && !StringRef(nameOrPath).contains('/'))
    return builtInRecipe(nameOrPath);
  auto file = readFile(nameOrPath);
  Recipe recipe = withContext(nameOrPath, [&] { return parseRecipe(file->getBuffer()); });
  recipe.name = toPrintable(Path(nameOrPath).filename().string());
  return recipe;
}

std::vector<std::string> recipeNames() {
  auto names = llvm::map_range(builtIn(), [](const Recipe &recipe) { return recipe.name; });
  return {names.begin(), names.end()};
}

std::string describeRecipes() {
  Table table({"recipe", "--calibrate", "scheme"});
  for (const Recipe &recipe : builtIn()) {
    std::string scheme = recipe.scheme.describe();
    for (const Recipe::Override &each : recipe.overrides)
      scheme += fmt::format("; {}: {}", each.kind, each.scheme.describe());
    table.add({recipe.name, recipe.scheme.staticBits() ? "needed" : "optional", scheme});
  }
  return table.str();
}

} // namespace qc::recipes
