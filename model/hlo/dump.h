// The modules in a folder that XLA has dumped to.
#pragma once

#include <filesystem>
#include <vector>

namespace memspace::hlo {

// Each list is sorted.
struct Dump {
  // The final text of each module; or the .hlo files, in a folder that XLA did not write.
  std::vector<std::filesystem::path> compiled;
  // The first text of each module that has no final one.
  std::vector<std::filesystem::path> uncompiled;
};

// Looks in the folders below it too. Throws InputError if there is no compiled module.
Dump find_modules(const std::filesystem::path& folder);

}  // namespace memspace::hlo
