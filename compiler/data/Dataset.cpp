#include "compiler/data/Dataset.h"

#include "support/Error.h"

namespace fs = std::filesystem;

namespace qc {
namespace {

/// Folders of pictures also hold labels, licences and thumbnails. A picture that cannot be read
/// counts, so that it is refused and not left out.
bool holdsSamples(const Path &file) {
  return !file.filename().native().starts_with('.') && fs::is_regular_file(file) &&
         llvm::is_contained({".npy", ".npz", ".bin", ".raw", ".png", ".jpg", ".jpeg", ".bmp",
                             ".wav", ".flac", ".webp", ".gif", ".tif", ".tiff", ".heic", ".avif"},
                            llvm::StringRef(file.extension().native()).lower());
}

void refuseNonFinite(const Model &model, const Sample &sample, size_t index) {
  for (auto [port, tensor] : llvm::zip_equal(model.inputs, sample))
    if (facts(port.type).isFloat() &&
        llvm::count_if(
            llvm::ArrayRef(reinterpret_cast<const float *>(tensor.bytes().data()), tensor.size()),
            [](float value) { return !std::isfinite(value); }) > 0)
      fail("sample {} holds NaN or an infinity for input \"{}\"", index, port.name);
}

} // namespace

Dataset::Dataset(const Model &model, const Path &path, InputOptions options)
    : model(model), options(std::move(options)) {
  if (fs::is_directory(path))
    llvm::copy_if(llvm::make_range(fs::recursive_directory_iterator(path), {}),
                  std::back_inserter(files), holdsSamples);
  else
    files.push_back(path);
  if (files.empty())
    fail("{} holds no samples: .npy, .npz, .bin, pictures or sounds", path.string());
  llvm::sort(files);
  for (const Path &file : files)
    count += SampleFile(model, file, this->options).size();
}

void Dataset::forEach(llvm::function_ref<bool(size_t)> wants,
                      llvm::function_ref<void(size_t, const Sample &)> visit) const {
  size_t number = 0;
  for (const Path &path : files) {
    SampleFile file(model, path, options);
    for (size_t i = 0; i < file.size(); ++i, ++number)
      if (wants(number))
        withContext(path.string(), [&] {
          Sample sample = file[i];
          refuseNonFinite(model, sample, i);
          visit(number, sample);
        });
  }
}

} // namespace qc
