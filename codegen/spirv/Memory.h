#pragma once

#include "codegen/spirv/Module.h"

// Every buffer is an array of 32-bit words, since not every device can address less.
namespace qc::shader {

/// A binding, the push constant, or an array of shared memory.
struct Storage {
  spirv::StorageClass kind = spirv::StorageClass::StorageBuffer;
  int64_t binding = 0;
  bool isWritten = false;
  /// Of shared memory.
  int64_t words = 0;
  /// Declared on first use: by words, and by vectors of words.
  spirv::GlobalVariableOp views[2] = {};
};

/// A place in a storage, in elements.
struct Address {
  Storage *storage;
  DType type;
  int64_t constant = 0;
  /// Added to `constant` if it exists, and a multiple of `multiple`.
  Term variable = {};
  int64_t multiple = 0;

  Address operator+(int64_t elements) const;
  Address moved(Term elements, int64_t ownMultiple) const;
  /// Whether the variable part keeps an alignment.
  bool keeps(int64_t bytes) const { return multiple * facts(type).bytes % bytes == 0; }
  bool isAligned(int64_t bytes) const {
    return keeps(bytes) && constant * facts(type).bytes % bytes == 0;
  }
};

class Memory {
public:
  explicit Memory(Module &b) : b(b) {}

  /// The `index`-th word from the one that holds the address.
  mlir::Value wordPointer(const Address &at, Term index = {});
  Term loadWord(const Address &at, int64_t index = 0);
  void storeWord(const Address &at, Term word, int64_t index = 0);
  /// Four words.
  Term loadWords(const Address &at);

  Term loadElement(const Address &at);
  Term load(const Address &at, int64_t count);
  /// Where the elements fill only part of a word, atomics keep the rest, which may be a
  /// neighbour's.
  void store(const Address &at, llvm::ArrayRef<Term> elements);
  void copy(const Address &to, const Address &from, int64_t count);
  void setBits(const Address &at, Term bits);
  /// For accesses that a barrier must order.
  spirv::MemoryAccessAttr accessTo(const Address &at);

private:
  mlir::Value pointerInto(Storage &storage, bool byVectors, Term index);
  Term indexOf(const Address &at, int64_t unitBytes);
  Term bitOf(const Address &at);
  Term extract(Term word, const Address &at);

  Module &b;
};

} // namespace qc::shader
