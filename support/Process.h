#pragma once

#include <string>
#include <vector>

namespace qc {

/// The full path of a program on PATH; empty if there is none.
std::string findProgram(const std::string &name);

/// Runs a program, with no shell, and returns what it printed. If it fails, the error shows that
/// after `failure`.
std::string runProgram(const std::vector<std::string> &command, const std::string &failure);

} // namespace qc
