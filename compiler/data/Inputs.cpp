#include "compiler/data/Inputs.h"

#include "compiler/data/Csv.h"
#include "compiler/data/Npy.h"
#include "compiler/data/Sound.h"
#include "support/Error.h"
#include "support/Zip.h"

namespace qc {
namespace {

/// The data for one input: its samples, one after another.
struct Column {
  Tensor data;
  bool hasSampleAxis;
  /// The extent of the input's sized axis, if it has one.
  int64_t size = 0;
};

Shape squeezed(llvm::ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector<6>(shape, [](int64_t extent) { return extent != 1; });
}

Tensor toPortType(const Tensor &data, const Port &port, bool real) {
  const DTypeFacts &type = facts(port.type);
  if (real && port.quantization)
    return data.mapped(port.type, [&](double value) {
      if (std::isnan(value))
        fail("a value is NaN, which input \"{}\" cannot hold", port.name);
      double code = std::round(value / port.quantization->scale) +
                    static_cast<double>(port.quantization->zeroPoint);
      return std::clamp(code, type.lowest, type.highest);
    });
  if (!type.isFloat() && data.type() != port.type)
    for (int64_t i = 0, count = data.size(); i < count; ++i)
      if (!type.holds(data[i]))
        fail("value {} is {}, which does not fit input \"{}\", {}{}", i + 1, data[i], port.name,
             describe(port.type, port.shape),
             port.quantization ? "; if these are real values, --real quantizes them" : "");
  return data.converted(port.type);
}

/// Calls `read` with the input at the size that a sample of so many elements has.
Column withSize(const Port &input, int64_t elements,
                llvm::function_ref<Column(const Port &)> read) {
  if (!input.sizedAxis)
    return read(input);
  int64_t size = std::max<int64_t>(elements / elementCount(input.atSize(1).shape), 1);
  if (size > input.shape[*input.sizedAxis])
    fail("the data has size {}, but input \"{}\" is {}", size, input.name, input.describe());
  Column column = read(input.atSize(size));
  column.size = size;
  return column;
}

Column fromArray(const Tensor &array, const Port &port, const InputOptions &options) {
  Shape found = squeezed(array.shape()), wanted = squeezed(port.shape);
  // A flat input takes an array of any shape, such as the frames that a front end gave.
  if (wanted.size() == 1 && array.size() == wanted[0])
    found = wanted;
  bool several = found != wanted;
  if (several && (array.rank() == 0 || squeezed(array.shape().drop_front()) != wanted))
    fail("the array is {}, but input \"{}\" is {}; only a leading axis of samples may be added",
         describe(array.type(), array.shape()), port.name, describe(port.type, port.shape));
  return {toPortType(array, port, options.real), several || array.rank() > std::ssize(port.shape)};
}

Column fromTable(const Tensor &table, const Port &port, const InputOptions &options) {
  int64_t size = elementCount(port.shape), columns = table.shape().back();
  // A line holds the input's last axes, or one number; a single line may hold everything.
  bool fits = columns == size || table.shape().front() == 1 ||
              llvm::is_contained(rowMajorStrides(port.shape), columns);
  if (table.size() % size != 0 || !fits)
    fail("there are {} lines of {} values, but input \"{}\" is {}, with {} values in a sample; a "
         "line must hold its last axes, so check for an index column or a transposed table",
         table.shape().front(), columns, port.name, describe(port.type, port.shape), size);
  return {toPortType(table, port, options.real), table.size() > size};
}

Column fromBytes(llvm::StringRef bytes, const Port &port, const InputOptions &options) {
  if (options.real && port.quantization) {
    Column reals = fromBytes(bytes, {port.name, DType::F32, port.shape, std::nullopt}, options);
    return {toPortType(reals.data, port, /*real=*/true), reals.hasSampleAxis};
  }
  if (std::ssize(bytes) % port.bytes() != 0)
    fail("the file has {} bytes, but input \"{}\" is {}, with {} bytes in a sample", bytes.size(),
         port.name, describe(port.type, port.shape), port.bytes());
  return {Tensor::fromBytes(port.type, {std::ssize(bytes) / facts(port.type).bytes}, bytes),
          std::ssize(bytes) > port.bytes()};
}

Column fromPicture(llvm::StringRef contents, const Port &port, const InputOptions &options) {
  auto [pixels, channelAxis] = parsePicture(contents, port.shape, options.resize);
  const DTypeFacts &type = facts(port.type);
  if (options.mean.empty() && options.deviation.empty() && type.bytes == 1)
    return {pixels.mapped(port.type, [&](double pixel) { return pixel + type.lowest; }), false};

  auto perChannel = [&](const std::vector<double> &values, double otherwise,
                        llvm::StringRef option) {
    if (values.size() <= 1)
      return Tensor::scalar(DType::F64, values.empty() ? otherwise : values.front());
    if (channelAxis < 0 || port.shape[channelAxis] != std::ssize(values))
      fail("{} has {} numbers, which does not suit input \"{}\", {}", option, values.size(),
           port.name, describe(port.type, port.shape));
    Shape shape(port.shape.size(), 1);
    shape[channelAxis] = std::ssize(values);
    return Tensor::generate(DType::F64, shape, [&](int64_t i) { return values[i]; });
  };
  Tensor real = combine(DType::F64, pixels, perChannel(options.mean, 0, "--mean"),
                        [](double pixel, double mean) { return pixel / 255 - mean; });
  real = combine(DType::F64, real, perChannel(options.deviation, 1, "--std"), std::divides<>());
  return {toPortType(real, port, /*real=*/true), false};
}

/// Each frame is a sample. Integers that stand for nothing else take the sound as 16-bit PCM.
Column fromSound(const Tensor &sound, const Port &port, const InputOptions &options) {
  int64_t length = elementCount(port.shape), hop = options.hop > 0 ? options.hop : length;
  if (sound.size() < length)
    fail("the sound has {} samples, and input \"{}\" is {}", sound.size(), port.name,
         port.describe());
  Shape shape = {(sound.size() - length) / hop + 1, length};
  checkShape(shape);
  Tensor frames = sound.gathered(shape, {hop, 1});
  if (!facts(port.type).isFloat() && !port.quantization)
    frames = frames.mapped(DType::I16, [](double x) {
      return std::fmin(std::fmax(std::round(x * 0x1p15), INT16_MIN), INT16_MAX);
    });
  return {toPortType(frames, port, /*real=*/true), shape[0] > 1};
}

/// In the order of `ports` if each array is named after one, and otherwise in the file's.
std::vector<std::string> arrayNames(const ZipReader &zip, llvm::ArrayRef<Port> ports) {
  std::vector<std::string> names;
  for (const Port &port : ports.take_front(zip.names().size()))
    names.push_back(port.name + ".npy");
  bool named = llvm::all_of(names, [&](const std::string &name) { return zip.contains(name); });
  if (!named && zip.names().size() > ports.size())
    fail("the file has {} arrays ({}), for {} input(s)", zip.names().size(),
         fmt::join(zip.names(), ", "), ports.size());
  for (auto [stored, expected] : llvm::zip(zip.names(), names))
    if (!named && stored != expected && llvm::is_contained(names, stored))
      fail("the array {} is named after an input, but not every array is; name them {}", stored,
           fmt::join(names, ", "));
  return named ? names : zip.names();
}

Column fromNpy(const Tensor &array, const Port &input, const InputOptions &options) {
  int64_t elements = elementCount(array.shape().take_back(input.shape.size()));
  return withSize(input, elements,
                  [&](const Port &port) { return fromArray(array, port, options); });
}

std::vector<Column> readColumns(const Path &path, llvm::StringRef contents,
                                llvm::ArrayRef<Port> ports, const InputOptions &options) {
  std::string extension = llvm::StringRef(path.extension().string()).lower();
  if (contents.empty())
    fail("the file is empty");
  // Raw bytes can look like anything, so their name decides.
  if (extension == ".bin" || extension == ".raw")
    return {withSize(ports.front(),
                     std::ssize(contents) / (options.real && ports.front().quantization
                                                 ? 4
                                                 : facts(ports.front().type).bytes),
                     [&](const Port &port) { return fromBytes(contents, port, options); })};
  if (isNpy(contents))
    return {fromNpy(parseNpy(contents), ports.front(), options)};
  if (isPicture(contents))
    return {withSize(ports.front(), 1,
                     [&](const Port &port) { return fromPicture(contents, port, options); })};
  if (isSound(contents)) {
    Tensor sound = readSound(path);
    return {withSize(ports.front(), sound.size(),
                     [&](const Port &port) { return fromSound(sound, port, options); })};
  }
  if (isZip(contents) && extension == ".npz") {
    ZipReader zip(path);
    std::vector<Column> columns;
    for (const std::string &name : arrayNames(zip, ports))
      columns.push_back(fromNpy(parseNpy(zip.read(name)), ports[columns.size()], options));
    return columns;
  }
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt") {
    Tensor table = parseCsv(contents);
    return {withSize(ports.front(), table.size(),
                     [&](const Port &port) { return fromTable(table, port, options); })};
  }
  fail("inputs must be .npy, .npz, raw .bin, .csv, PNG, JPEG, BMP, WAV or FLAC");
}

/// Adds the samples that one column for each input holds.
void addSamples(Inputs &inputs, const Model &model, llvm::ArrayRef<Column> columns) {
  std::vector<Sample> samples;
  std::optional<int64_t> size;
  for (auto [column, input] : llvm::zip_equal(columns, model.inputs)) {
    Port port = input.atSize(column.size);
    int64_t count = column.data.size() / elementCount(port.shape);
    if (!samples.empty() && std::ssize(samples) != count)
      fail("input \"{}\" has {} sample(s), and the one before it {}", port.name, count,
           samples.size());
    if (input.sizedAxis &&
        (column.size < model.sizeRange.value().least || column.size != size.value_or(column.size)))
      fail("input \"{}\" has size {}; it must be at least {}, and the same for each input",
           port.name, column.size, model.sizeRange.value().least);
    if (input.sizedAxis)
      size = column.size;
    samples.resize(count);
    inputs.hasSampleAxis |= column.hasSampleAxis;
    for (int64_t i = 0; i < count; ++i)
      samples[i].push_back(Tensor::fromBytes(
          port.type, port.shape, column.data.bytes().substr(i * port.bytes(), port.bytes())));
  }
  inputs.hasSampleAxis |= !inputs.samples.empty();
  llvm::append_range(inputs.samples, samples);
}

} // namespace

std::vector<Example> peekShapes(const InputOptions &options) {
  std::vector<Example> shapes;
  for (const std::string &path : options.files)
    withContext(path, [&] {
      auto file = readFile(path);
      if (isNpy(file->getBuffer())) {
        shapes.push_back({"", Shape(parseNpy(file->getBuffer()).shape())});
      } else if (isZip(file->getBuffer()) && llvm::StringRef(path).ends_with_insensitive(".npz")) {
        ZipReader zip(path);
        for (const std::string &name : zip.names())
          shapes.push_back({llvm::StringRef(name).rsplit('.').first.str(),
                            Shape(parseNpy(zip.read(name)).shape())});
      } else {
        shapes.emplace_back();
      }
    });
  return shapes;
}

SampleFile::SampleFile(const Model &model, const Path &path, const InputOptions &shared)
    : model(model), options(shared) {
  options.files = {path.string()};
  options.isShared = true;
  std::shared_ptr<llvm::MemoryBuffer> file = readFile(path);
  withContext(path.string(), [&] {
    if (isNpy(file->getBuffer()))
      arrays = {parseNpy(file->getBuffer(), file)};
    if (isZip(file->getBuffer()) && path.extension() == ".npz")
      for (ZipReader zip(path); const std::string &name : arrayNames(zip, model.inputs)) {
        auto stored = std::make_shared<Tensor>(zip.map(name));
        arrays.push_back(parseNpy(stored->bytes(), stored));
      }
    if (std::max<size_t>(arrays.size(), 1) != model.inputs.size())
      fail("the model has {} inputs, so each file must be an .npz with an array for each",
           model.inputs.size());
  });
  auto hasSampleAxis = [&](const Tensor &array, const Port &port) {
    return array.rank() > 0 && array.shape().front() == arrays.front().shape().front() &&
           (array.rank() > std::ssize(port.shape) || array.size() > elementCount(port.shape) ||
            (array.rank() == std::ssize(port.shape) && port.shape.front() == 1));
  };
  if (llvm::equal(arrays, model.inputs, hasSampleAxis)) {
    count = arrays.front().shape().front();
    return;
  }
  arrays.clear();
  if (!isPicture(file->getBuffer()))
    count = (samples = readInputs(model, options).samples).size();
}

Sample SampleFile::operator[](size_t index) const {
  if (arrays.empty())
    return (samples.empty() ? samples = readInputs(model, options).samples : samples)[index];
  std::vector<Column> columns;
  for (auto [array, port] : llvm::zip_equal(arrays, model.inputs))
    columns.push_back(
        fromNpy(array.viewed(array.type(), array.shape().drop_front(),
                             static_cast<int64_t>(array.bytes().size() / count * index)),
                port, options));
  Inputs inputs;
  addSamples(inputs, model, columns);
  if (inputs.samples.size() != 1)
    fail("an array may have only one axis of samples");
  return inputs.samples.front();
}

Inputs readInputs(const Model &model, const InputOptions &options) {
  auto wrongCount = [&] {
    auto expected = llvm::map_to_vector(model.inputs, [](const Port &port) {
      return fmt::format("\"{}\" {}", port.name, port.describe());
    });
    return UsageError(
        fmt::format("the model has {} input(s), and needs one --input for each, in this order: {}",
                    expected.size(), fmt::join(expected, ", ")));
  };
  Inputs inputs;
  std::vector<Column> columns;
  bool hasPicture = false;
  for (const std::string &path : options.files) {
    if (!inputs.samples.empty() && !model.sizeRange)
      throw wrongCount();
    auto file = readFile(path);
    hasPicture |= isPicture(file->getBuffer());
    llvm::append_range(columns, withContext(path, [&] {
                         return readColumns(path, file->getBuffer(),
                                            llvm::ArrayRef(model.inputs).drop_front(columns.size()),
                                            options);
                       }));
    if (columns.size() == model.inputs.size())
      addSamples(inputs, model, std::exchange(columns, {}));
  }
  if (!columns.empty() || inputs.samples.empty())
    throw wrongCount();
  if (!hasPicture && !options.isShared && !(options.mean.empty() && options.deviation.empty()))
    throw UsageError("--mean and --std apply to pictures, and no input is one");
  return inputs;
}

} // namespace qc
