#pragma once

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <stdexcept>
#include <string>

template <>
struct fmt::formatter<llvm::StringRef> : fmt::formatter<std::string_view> {};

namespace qc {

/// A refusal, worded for the user. MLIR is built without exceptions, so passes never throw one.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A command line that makes no sense, whatever the files hold.
class UsageError : public Error {
public:
  using Error::Error;
};

/// A model past a limit on its size, or without a file that it needs. Importers go on after an
/// Error, and stop at this.
class FinalError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `body`, and puts `context` in front of the message of any refusal.
template <typename Body>
auto withContext(const std::string &context, Body body) {
  try {
    return body();
  } catch (const UsageError &) {
    throw;
  } catch (const Error &error) {
    fail("{}: {}", context, error.what());
  }
}

} // namespace qc
