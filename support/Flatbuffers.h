#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <flatbuffers/flatbuffers.h>

namespace qc {

/// The root of a buffer that the verifier accepts. `what` names the file in the error.
template <typename Root>
const Root &verifiedRoot(llvm::StringRef contents, llvm::StringRef what) {
  // Data may follow the flatbuffer, which alone is limited to 2 GB.
  constexpr int deepest = 64, mostTables = 1 << 24;
  flatbuffers::Verifier verifier(contents.bytes_begin(),
                                 std::min<size_t>(contents.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                                 deepest, mostTables);
  if (!verifier.VerifyBuffer<Root>(nullptr))
    fail("{} is cut short or damaged; copy or download it again", what);
  return *flatbuffers::GetRoot<Root>(contents.data());
}

/// Of a list that the file may lack.
template <typename T>
size_t countOf(const flatbuffers::Vector<T> *list) {
  return list ? list->size() : 0;
}

template <typename T>
auto element(const flatbuffers::Vector<T> *list, int64_t index, llvm::StringRef what) {
  if (index < 0 || index >= static_cast<int64_t>(countOf(list)))
    fail("the file is damaged: there is no {} {}", what, index);
  return list->Get(index);
}

/// Writers align lists to 4 bytes only.
template <typename Number, typename T>
llvm::SmallVector<Number> numbersOf(const flatbuffers::Vector<T> *list) {
  llvm::SmallVector<Number> numbers;
  for (size_t i = 0; i < countOf(list); ++i) {
    T number;
    std::memcpy(&number, list->Data() + i * sizeof number, sizeof number);
    numbers.push_back(static_cast<Number>(number));
  }
  return numbers;
}

template <typename T>
Shape toIntegers(const flatbuffers::Vector<T> *list) {
  return numbersOf<int64_t>(list);
}

inline llvm::StringRef toText(const flatbuffers::String *text) {
  return text ? llvm::StringRef(text->c_str(), text->size()) : "";
}

inline llvm::StringRef toBytes(const flatbuffers::Vector<uint8_t> *bytes) {
  return bytes ? llvm::StringRef(reinterpret_cast<const char *>(bytes->data()), bytes->size()) : "";
}

/// A member that a valid file has.
template <typename T>
const T &required(const T *member) {
  if (!member)
    fail("the file is damaged: a part of it is missing");
  return *member;
}

} // namespace qc
