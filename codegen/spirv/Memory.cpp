#include "codegen/spirv/Memory.h"

#include <numeric>

using namespace mlir;

namespace qc::shader {
namespace {

constexpr int64_t wordBytes = 4, lanes = 4;

int64_t bytesOf(const Address &at) { return facts(at.type).bytes; }

} // namespace

Address Address::operator+(int64_t elements) const {
  return {storage, type, constant + elements, variable, multiple};
}

Address Address::moved(Term elements, int64_t ownMultiple) const {
  return {storage, type, constant, variable.exists() ? variable + elements : elements,
          std::gcd(multiple, ownMultiple)};
}

Value Memory::pointerInto(Storage &storage, bool byVectors, Term index) {
  spirv::GlobalVariableOp &global = storage.views[byVectors];
  bool isShared = storage.kind == spirv::StorageClass::Workgroup;
  if (!global) {
    Type word = b.getI32Type(), array = spirv::ArrayType::get(word, 1, wordBytes);
    if (storage.kind == spirv::StorageClass::StorageBuffer)
      array = byVectors
                  ? spirv::RuntimeArrayType::get(VectorType::get({lanes}, word), lanes * wordBytes)
                  : spirv::RuntimeArrayType::get(word, wordBytes);
    global = b.addGlobal(isShared ? Type(spirv::ArrayType::get(word, storage.words))
                                  : spirv::StructType::get(array, /*offsetInfo=*/0),
                         storage.kind);
    if (storage.kind == spirv::StorageClass::StorageBuffer) {
      global.setDescriptorSet(0);
      global.setBinding(storage.binding);
      if (!storage.isWritten)
        global->setAttr("non_writable", b.getUnitAttr());
    }
  }
  SmallVector<Value> path = {b.integer(0), index};
  return spirv::AccessChainOp::create(b, spirv::AddressOfOp::create(b, global),
                                      ArrayRef(path).drop_front(isShared));
}

Term Memory::indexOf(const Address &at, int64_t unitBytes) {
  int64_t bytes = bytesOf(at);
  if (!at.variable.exists())
    return b.integer(at.constant * bytes / unitBytes);
  auto inUnits = [&](Term elements) {
    return bytes >= unitBytes ? elements * b.integer(bytes / unitBytes)
                              : elements >> llvm::Log2_64(unitBytes / bytes);
  };
  // With the constant kept apart, neighbouring accesses share their arithmetic.
  if (at.keeps(unitBytes))
    return inUnits(at.variable) +
           b.integer(llvm::divideFloorSigned(at.constant * bytes, unitBytes));
  return inUnits(at.variable + b.integer(at.constant));
}

Term Memory::bitOf(const Address &at) {
  if (at.keeps(wordBytes))
    return b.integer(llvm::mod(at.constant * bytesOf(at), wordBytes) * 8);
  return ((at.variable + b.integer(at.constant)) * b.integer(8 * bytesOf(at))) & 31;
}

Value Memory::wordPointer(const Address &at, Term index) {
  Term first = indexOf(at, wordBytes);
  return pointerInto(*at.storage, /*byVectors=*/false, index.exists() ? first + index : first);
}

spirv::MemoryAccessAttr Memory::accessTo(const Address &at) {
  if (b.tier != Tier::Matrices || at.storage->kind != spirv::StorageClass::Workgroup)
    return {};
  return b.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::NonPrivatePointer);
}

Term Memory::loadWord(const Address &at, int64_t index) {
  return b.term(
      spirv::LoadOp::create(b, wordPointer(at, index ? b.integer(index) : Term()), accessTo(at)));
}

void Memory::storeWord(const Address &at, Term word, int64_t index) {
  spirv::StoreOp::create(b, wordPointer(at, index ? b.integer(index) : Term()), word.bits(),
                         accessTo(at), IntegerAttr());
}

Term Memory::loadWords(const Address &at) {
  if (at.isAligned(lanes * wordBytes) && !at.storage->isWritten)
    return b.term(spirv::LoadOp::create(
        b, pointerInto(*at.storage, /*byVectors=*/true, indexOf(at, lanes * wordBytes))));
  return Term::of(
      llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) { return loadWord(at, i); }));
}

Term Memory::extract(Term word, const Address &at) {
  if (bytesOf(at) >= wordBytes)
    return word.fromBits(toElementType(b.getContext(), at.type));
  Term first = bitOf(at), count = b.integer(8 * bytesOf(at));
  return facts(at.type).kind == 'u' ? word.apply<spirv::BitFieldUExtractOp>(first, count)
                                    : word.apply<spirv::BitFieldSExtractOp>(first, count);
}

Term Memory::loadElement(const Address &at) { return extract(loadWord(at), at); }

Term Memory::load(const Address &at, int64_t count) {
  if (count == lanes && bytesOf(at) == wordBytes)
    return loadWords(at).fromBits(toElementType(b.getContext(), at.type));
  SmallVector<Term> elements;
  Term word;
  for (int64_t i = 0; i < count; ++i) {
    if (i == 0 || !at.keeps(wordBytes) || (at + i).isAligned(wordBytes))
      word = loadWord(at + i);
    elements.push_back(extract(word, at + i));
  }
  elements.resize(lanes, elements.front());
  return Term::of(elements);
}

void Memory::setBits(const Address &at, Term bits) {
  spirv::AtomicOrOp::create(b, wordPointer(at), spirv::Scope::Device, spirv::MemorySemantics::None,
                            bits);
}

void Memory::store(const Address &start, ArrayRef<Term> elements) {
  int64_t bytes = bytesOf(start);
  for (Address at = start; !elements.empty();) {
    if (bytes == wordBytes) {
      storeWord(at, elements.consume_front());
      at = at + 1;
      continue;
    }
    int64_t count = at.isAligned(wordBytes) ? std::min(wordBytes / bytes, std::ssize(elements)) : 1;
    Term word = b.integer(0), width = b.integer(8 * bytes);
    for (int64_t i = 0; i < count; ++i)
      word = word.apply<spirv::BitFieldInsertOp>(elements.consume_front(), b.integer(8 * bytes * i),
                                                 width);
    if (count * bytes == wordBytes) {
      storeWord(at, word);
    } else {
      Term first = bitOf(at), own = b.integer((int64_t{1} << 8 * bytes * count) - 1) << first;
      Value pointer = wordPointer(at);
      spirv::AtomicAndOp::create(b, pointer, spirv::Scope::Device, spirv::MemorySemantics::None,
                                 own ^ -1);
      setBits(at, word << first);
    }
    at = at + count;
  }
}

void Memory::copy(const Address &to, const Address &from, int64_t count) {
  int64_t bytes = count * bytesOf(to);
  if (bytes % wordBytes != 0 || !to.isAligned(wordBytes) || !from.isAligned(wordBytes))
    return store(to, llvm::map_to_vector(llvm::seq(count),
                                         [&](int64_t i) { return loadElement(from + i); }));
  for (int64_t i = 0; i < bytes / wordBytes; ++i)
    storeWord(to, loadWord(from, i), i);
}

} // namespace qc::shader
