#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <deque>
#include <vector>

namespace qc::pt2 {

/// A pickle of protocol 2, as torch.save writes it, read as data. Nothing that it names is called.
class Pickle {
public:
  struct Item {
    /// A string, or the `module.name` of a global.
    std::string text = {};
    int64_t number = 0;
    /// The members of a tuple or list; a dictionary's keys and values in turn; or for a call, the
    /// function and the tuple of its arguments.
    std::vector<const Item *> parts = {};

    const Item &operator[](size_t index) const;
    /// The value under `key` in a dictionary; null if there is none.
    const Item *find(llvm::StringRef key) const;
  };

  /// Refuses, by name, any global that `isKnown` does not accept.
  Pickle(llvm::StringRef bytes, llvm::function_ref<bool(llvm::StringRef)> isKnown);
  Pickle(const Pickle &) = delete;

  const Item &root() const { return *stack.back(); }

private:
  void push(Item item) { stack.push_back(&items.emplace_back(std::move(item))); }
  Item &top();
  std::vector<const Item *> pop(size_t count);
  std::vector<const Item *> popToMark();

  std::deque<Item> items;
  std::vector<Item *> stack;
  std::vector<size_t> marks;
};

} // namespace qc::pt2
