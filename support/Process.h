#pragma once

#include <string>
#include <vector>

namespace qc {

/// The full path of the first of these programs that is on PATH; empty if none is.
std::string findProgram(const std::vector<std::string> &names);

/// Runs a program, with no shell, and returns what it printed. If it fails, the error shows that
/// after `failure`.
std::string runProgram(const std::vector<std::string> &command, const std::string &failure);

} // namespace qc
