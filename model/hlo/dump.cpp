#include "model/hlo/dump.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <set>

namespace memspace::hlo {

// XLA names a file module_0007.jit_f.STAGE.txt, and the last stage may start with cpu_ or
// sm_9.0_gpu_.
Dump find_modules(const std::filesystem::path& folder) {
  constexpr std::string_view first_stage = "before_optimizations.txt";
  std::set<std::string> last, first, others;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
      const std::string path = entry.path().string();
      if (!entry.is_regular_file() || entry.path().filename().string().starts_with('.')) continue;
      if (path.ends_with("after_optimizations.txt")) last.insert(path);
      if (path.ends_with(first_stage)) first.insert(path);
      if (path.ends_with(".hlo")) others.insert(path);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError{fmt::format("{}: cannot be listed ({}); check its permissions",
                                 folder.string(), error.code().message())};
  }
  const auto& compiled = last.empty() ? others : last;
  if (compiled.empty()) {
    throw InputError{
        fmt::format("{}: has {}; give the folder of XLA_FLAGS='--xla_dump_to=FOLDER "
                    "--xla_dump_hlo_as_text', from a run "
                    "that compiled its modules and did not take them from a cache",
                    folder.string(),
                    first.empty() ? "no *after_optimizations.txt or *.hlo file"
                                  : "only modules from before layout assignment")};
  }
  Dump dump{{compiled.begin(), compiled.end()}, {}};
  for (const std::string& path : first) {
    const std::string module = path.substr(0, path.size() - first_stage.size());
    const auto next = last.lower_bound(module);
    if (next == last.end() || !next->starts_with(module)) dump.uncompiled.emplace_back(path);
  }
  return dump;
}

}  // namespace memspace::hlo
