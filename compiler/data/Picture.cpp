#include "compiler/data/Picture.h"

#include "support/Error.h"

#include <libexif/exif-data.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

namespace qc {
namespace {

struct Layout {
  int height;
  int width;
  int channels;
  int64_t channelAxis;
  bool channelsFirst;
};

Layout layoutOf(llvm::ArrayRef<int64_t> shape) {
  int64_t rank = std::ssize(shape);
  auto at = [&](int64_t fromEnd) { return static_cast<int>(shape[rank - fromEnd]); };
  auto isChannels = [](int extent) { return extent == 1 || extent == 3 || extent == 4; };
  if (rank >= 3 && elementCount(shape.drop_back(3)) == 1) {
    if (isChannels(at(1)))
      return {at(3), at(2), at(1), rank - 1, false};
    if (isChannels(at(3)))
      return {at(2), at(1), at(3), rank - 3, true};
  }
  if (rank == 2 && at(2) > 1)
    return {at(2), at(1), 1, -1, false};
  fail("this is a picture, but the input's shape [{}] is not that of one", fmt::join(shape, ", "));
}

/// A camera stores rows as its sensor has them, and notes how to turn them.
Tensor upright(Tensor pixels, llvm::StringRef file) {
  // The library would give up at a comment in front.
  file = file.substr(file.find({"Exif\0\0", 6}));
  std::unique_ptr<ExifData, void (*)(ExifData *)> notes(
      exif_data_new_from_data(file.bytes_begin(), static_cast<unsigned>(file.size())),
      exif_data_unref);
  ExifEntry *entry =
      notes ? exif_content_get_entry(notes->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  int code = entry && entry->size >= 2
                 ? exif_get_short(entry->data, exif_data_get_byte_order(notes.get()))
                 : 1;
  if (code <= 1 || code > 8)
    return pixels;
  Shape shape(pixels.shape()), strides = rowMajorStrides(shape);
  if (code > 4) {
    std::swap(shape[0], shape[1]);
    std::swap(strides[0], strides[1]);
  }
  int64_t first = 0;
  std::array<bool, 2> flips = {(code - 1) % 4 >= 2, code % 4 >= 2};
  for (int axis : {0, 1})
    if (flips[axis])
      first += (shape[axis] - 1) * std::exchange(strides[axis], -strides[axis]);
  return pixels.gathered(shape, strides, first);
}

Tensor decoded(llvm::StringRef file, int channels) {
  int width = 0, height = 0, stored = 0;
  file = file.take_front(INT32_MAX);
  std::unique_ptr<stbi_uc, void (*)(void *)> bytes(
      stbi_load_from_memory(file.bytes_begin(), static_cast<int>(file.size()), &width, &height,
                            &stored, channels),
      stbi_image_free);
  if (!bytes || width < 1 || height < 1)
    fail("the picture is damaged or of a kind that qcompile does not read ({})",
         stbi_failure_reason() ? stbi_failure_reason() : "it is empty");
  Tensor pixels(DType::U8, {height, width, channels});
  std::copy_n(bytes.get(), pixels.size(), pixels.data());
  return upright(pixels, file);
}

} // namespace

bool isPicture(llvm::StringRef contents) {
  return contents.starts_with("\x89PNG") || contents.starts_with("\xff\xd8\xff") ||
         (contents.starts_with("BM") && contents.take_front(32).contains('\0'));
}

std::pair<Tensor, int64_t> parsePicture(llvm::StringRef contents, llvm::ArrayRef<int64_t> shape,
                                        Resize resize) {
  Layout layout = layoutOf(shape);
  Tensor pixels = decoded(contents, layout.channels);
  auto height = static_cast<int>(pixels.shape()[0]), width = static_cast<int>(pixels.shape()[1]);
  if (resize == Resize::None && (width != layout.width || height != layout.height))
    fail("the picture is {}x{}, and the input {}x{}; pass --resize stretch or crop", width, height,
         layout.width, layout.height);

  // The part of the picture that is used.
  int usedWidth = width, usedHeight = height;
  if (resize == Resize::Crop) {
    usedWidth = static_cast<int>(
        std::clamp<int64_t>(int64_t{height} * layout.width / layout.height, 1, width));
    usedHeight = static_cast<int>(
        std::clamp<int64_t>(int64_t{width} * layout.height / layout.width, 1, height));
  }
  const stbi_uc *corner =
      pixels.bytes().bytes_begin() +
      (int64_t{(height - usedHeight) / 2} * width + (width - usedWidth) / 2) * layout.channels;
  Tensor picture(DType::U8, {layout.height, layout.width, layout.channels});
  // A triangle filter is what PIL and torchvision call bilinear, and keeps pixels at equal sizes.
  if (!stbir_resize_uint8_generic(corner, usedWidth, usedHeight, width * layout.channels,
                                  reinterpret_cast<stbi_uc *>(picture.data()), layout.width,
                                  layout.height, 0, layout.channels, STBIR_ALPHA_CHANNEL_NONE, 0,
                                  STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR,
                                  nullptr))
    fail("cannot resize the picture");
  return {(layout.channelsFirst ? picture.transposed({2, 0, 1}) : picture).reshaped(shape),
          layout.channelAxis};
}

} // namespace qc
