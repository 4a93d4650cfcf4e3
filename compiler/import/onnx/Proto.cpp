#include "compiler/import/onnx/Proto.h"

#include "compiler/import/GraphBuilder.h"
#include "compiler/import/Stored.h"
#include "support/Text.h"

#include <llvm/Support/Endian.h>
#include <protozero/pbf_reader.hpp>

using llvm::StringRef;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

namespace qc::onnx {
namespace {

[[noreturn]] void damaged() {
  fail("this .onnx is cut short or damaged; copy or download it again");
}

/// One field of a message, which need not be read.
class Field {
public:
  explicit Field(pbf_reader &reader) : number(reader.tag()), wire(reader.wire_type()) {
    if (wire == pbf_wire_type::length_delimited) {
      protozero::data_view view = reader.get_view();
      text = {view.data(), view.size()};
    } else {
      bits = wire == pbf_wire_type::varint    ? reader.get_uint64()
             : wire == pbf_wire_type::fixed32 ? reader.get_fixed32()
                                              : reader.get_fixed64();
    }
  }

  int64_t integer() const { return static_cast<int64_t>(bits); }
  Type type() const { return bits > UINT8_MAX ? Type::Undefined : static_cast<Type>(bits); }

  /// A repeated field may be packed or not.
  void appendTo(Shape &list) const {
    if (wire != pbf_wire_type::length_delimited)
      list.push_back(integer());
    for (const char *at = text.begin(); at != text.end();)
      list.push_back(static_cast<int64_t>(protozero::decode_varint(&at, text.end())));
  }

  void appendTo(std::string &bytes, size_t width) const {
    bytes += wire == pbf_wire_type::length_delimited
                 ? text
                 : StringRef(reinterpret_cast<const char *>(&bits), width);
  }

  const uint32_t number;
  StringRef text;

private:
  pbf_wire_type wire;
  uint64_t bits = 0;
};

void forFields(StringRef encoded, llvm::function_ref<void(const Field &)> visit) {
  try {
    for (pbf_reader reader(encoded.data(), encoded.size()); reader.next();)
      visit(Field(reader));
  } catch (const protozero::exception &) {
    damaged();
  }
}

/// The last field with that number.
StringRef textOf(StringRef encoded, uint32_t number) {
  StringRef found;
  forFields(encoded,
            [&](const Field &field) { found = field.number == number ? field.text : found; });
  return found;
}

TensorProto parseTensor(StringRef encoded) {
  enum : uint8_t { Dims = 1, DataType, Name = 8 };
  TensorProto tensor{.name = textOf(encoded, Name), .shape = {}, .encoded = encoded};
  forFields(encoded, [&](const Field &field) {
    if (field.number == Dims)
      field.appendTo(tensor.shape);
    tensor.type = field.number == DataType ? field.type() : tensor.type;
  });
  return tensor;
}

ValueInfo parseValueInfo(StringRef encoded) {
  ValueInfo info{.name = textOf(encoded, 1), .shape = {}, .axisNames = {}};
  enum : uint8_t { TensorField = 1, TypeField };
  forFields(textOf(textOf(encoded, TypeField), TensorField), [&](const Field &field) {
    info.type = field.number == 1 ? field.type() : info.type;
    if (field.number != 2)
      return;
    info.shape.emplace();
    info.axisNames.clear();
    forFields(field.text, [&](const Field &axis) {
      int64_t &extent = info.shape->emplace_back(-1);
      forFields(axis.text, [&](const Field &part) {
        extent = part.number == 1 && part.integer() > 0 ? part.integer() : extent;
      });
      info.axisNames.push_back(textOf(axis.text, 2));
    });
  });
  return info;
}

Attribute parseAttribute(StringRef encoded) {
  enum : uint8_t { Name = 1, Real, Integer, Text, Data, Graph, Reals, Integers, Texts };
  Attribute attribute;
  std::string reals;
  forFields(encoded, [&](const Field &field) {
    switch (field.number) {
    case Name:
      attribute.name = field.text;
      break;
    case Real:
    case Reals:
      return field.appendTo(reals, sizeof(float));
    case Integer:
    case Integers:
      return field.appendTo(attribute.integers);
    case Text:
    case Texts:
      return attribute.texts.push_back(field.text);
    case Data:
      attribute.tensor = parseTensor(field.text);
      break;
    case Graph:
      attribute.graph = field.text;
      break;
    default:
      break;
    }
  });
  for (size_t at = 0; at + sizeof(float) <= reals.size(); at += sizeof(float))
    attribute.reals.push_back(
        llvm::support::endian::read<float>(&reals[at], llvm::endianness::little));
  return attribute;
}

NodeProto parseNode(StringRef encoded) {
  enum : uint8_t { Input = 1, Output, Name, OpType, Attributes, Domain = 7 };
  NodeProto node{
      textOf(encoded, Name), textOf(encoded, Domain), textOf(encoded, OpType), {}, {}, {}};
  forFields(encoded, [&](const Field &field) {
    if (field.number == Input || field.number == Output)
      (field.number == Input ? node.inputs : node.outputs).push_back(field.text);
    if (field.number == Attributes)
      node.attributes.push_back(parseAttribute(field.text));
  });
  return node;
}

/// Links may lead elsewhere only as far as the model's own does, as in a cache of downloads.
Path externalFile(const Path &model, StringRef location) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  Path folder = fs::absolute(model).parent_path(),
       path = fs::weakly_canonical(folder / location.str(), ignored);
  auto isWithin = [&](const Path &parent) {
    Path rest = path.lexically_relative(parent);
    return !rest.empty() && *rest.begin() != "..";
  };
  if (location.contains('\0') || !(isWithin(fs::weakly_canonical(folder, ignored)) ||
                                   isWithin(fs::weakly_canonical(model, ignored).parent_path())))
    fail("its data is in \"{}\", which lies outside the model's folder", toPrintable(location));
  if (!fs::is_regular_file(path, ignored))
    throw FinalError(fmt::format(
        "the model's data is in \"{}\", which is missing; copy that file along with the model",
        toPrintable(location)));
  return path;
}

int64_t bitsOf(Type type) {
  using enum Type;
  return type == Uint2 || type == Int2         ? 2
         : type == Uint4 || type == Int4       ? 4
         : type == Float16 || type == Bfloat16 ? 16
         : type == Double                      ? 64
                                               : 8 * facts(storedType(type)).bytes;
}

} // namespace

DType storedType(Type type) {
  using enum Type;
  static const std::map<Type, DType> known = {
      {Float, DType::F32}, {Float16, DType::F32}, {Bfloat16, DType::F32}, {Double, DType::F32},
      {Uint8, DType::U8},  {Bool, DType::U8},     {Uint4, DType::U8},     {Uint2, DType::U8},
      {Int8, DType::I8},   {Int4, DType::I8},     {Int2, DType::I8},      {Uint16, DType::U16},
      {Int16, DType::I16}, {Int32, DType::I32},   {Int64, DType::I64}};
  static const std::map<Type, const char *> others = {
      {Undefined, "sequence or map"}, {String, "string"}, {Uint32, "uint32"}, {Uint64, "uint64"}};
  if (!known.contains(type))
    fail("values of type {} are not supported",
         others.contains(type) ? others.at(type)
                               : fmt::format("{} (such as float8)", static_cast<int>(type)));
  return known.at(type);
}

Tensor TensorProto::elements(const Path &model) const {
  enum : uint8_t { Floats = 4, Words, Longs = 7, Raw = 9, Doubles, External = 13 };
  int64_t bits = bitsOf(type);
  std::string typed;
  Shape numbers;
  llvm::StringMap<StringRef> external;
  forFields(encoded, [&](const Field &field) {
    if (field.number == Floats || field.number == Doubles)
      field.appendTo(typed, field.number == Floats ? sizeof(float) : sizeof(double));
    if (field.number == Words || field.number == Longs)
      field.appendTo(numbers);
    if (field.number == External)
      external[textOf(field.text, 1)] = textOf(field.text, 2);
  });
  for (int64_t number : numbers)
    typed.append(reinterpret_cast<const char *>(&number), std::max<int64_t>(bits / 8, 1));
  StringRef bytes = typed.empty() ? textOf(encoded, Raw) : typed;

  std::unique_ptr<llvm::MemoryBuffer> file;
  if (external.contains("location")) {
    checkShape(shape);
    uint64_t offset = 0;
    if (external.contains("offset") && external.at("offset").getAsInteger(10, offset))
      damaged();
    file = readFile(externalFile(model, external.at("location")));
    size_t length = llvm::divideCeil(elementCount(shape) * bits, 8);
    bytes = file->getBuffer().substr(offset, length);
    if (bytes.size() < length)
      fail("its data file, \"{}\", is cut short or is a Git LFS pointer",
           toPrintable(external.at("location")));
  }
  if (bits < 8)
    return unpackBits(bytes, shape, static_cast<int>(bits), storedType(type) == DType::I8);
  if (type == Type::Float16 || type == Type::Bfloat16)
    return widenHalves(bytes, shape, type == Type::Bfloat16);
  return type == Type::Double ? tensorFrom(bytes, DType::F64, shape).converted(DType::F32)
                              : tensorFrom(bytes, storedType(type), shape);
}

ModelProto parseModel(StringRef encoded) {
  enum : uint8_t { Graph = 7, Opset };
  ModelProto model{textOf(encoded, Graph)};
  forFields(encoded, [&](const Field &field) {
    if (field.number == Opset && llvm::is_contained({"", "ai.onnx"}, textOf(field.text, 1)))
      forFields(field.text, [&](const Field &part) {
        model.opset = part.number == 2 ? part.integer() : model.opset;
      });
  });
  if (model.graph.empty())
    damaged();
  return model;
}

GraphProto parseGraph(StringRef encoded) {
  enum : uint8_t { Node = 1, Initializer = 5, Input = 11, Output, Other };
  size_t nodes = 0;
  forFields(encoded, [&](const Field &field) { nodes += field.number == Node; });
  checkNodeCount(nodes);
  GraphProto graph;
  forFields(encoded, [&](const Field &field) {
    if (field.number == Node)
      graph.nodes.push_back(parseNode(field.text));
    if (field.number == Initializer)
      graph.initializers.push_back(parseTensor(field.text));
    if (Input <= field.number && field.number <= Other)
      (field.number == Input    ? graph.inputs
       : field.number == Output ? graph.outputs
                                : graph.others)
          .push_back(parseValueInfo(field.text));
  });
  return graph;
}

} // namespace qc::onnx
