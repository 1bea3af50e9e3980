#include "topology/support/files.h"

#include <fmt/core.h>
#include <memspace/error.h>
#include <sys/param.h>
#include <unistd.h>
#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "topology/support/words.h"

namespace memspace {
namespace {

namespace fs = std::filesystem;

std::string read_bytes(const fs::path& file, std::uint64_t max_bytes) {
  const auto unreadable = [&] {
    return InputError{
        fmt::format("{}: cannot be read ({}); check the path", file.string(), strerror(errno))};
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> stream{std::fopen(file.c_str(), "rb"), std::fclose};
  if (!stream) throw unreadable();
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), stream.get())) {
    bytes.append(block.data(), size);
    if (bytes.size() > max_bytes) {
      throw InputError{fmt::format("{}: is over the limit of {}; check that it is the right file",
                                   file.string(), format_bytes(max_bytes))};
    }
  }
  if (std::ferror(stream.get()) != 0) throw unreadable();
  return bytes;
}

bool write_bytes(const fs::path& file, std::string_view text) {
  FILE* stream = std::fopen(file.c_str(), "wb");
  if (stream == nullptr) return false;
  const bool written =
      text.empty() || std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  return std::fclose(stream) == 0 && written;
}

}  // namespace

std::string read_text(const fs::path& file, std::uint64_t max_bytes) {
  namespace conv = boost::locale::conv;
  try {
    std::string text = conv::utf_to_utf<char>(read_bytes(file, max_bytes), conv::stop);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
      if (text[at + 1] != '\n') text[at] = '\n';  // a carriage return alone ends a line too
    }
    return text;
  } catch (const conv::conversion_error&) {
    throw InputError{fmt::format("{}: is not UTF-8 text; save it as UTF-8", file.string())};
  }
}

void write_whole(const fs::path& file, std::string_view text) {
  std::error_code ignored;
  // Renaming over a pipe or a device would replace it instead of writing to it.
  const bool in_place = fs::is_other(fs::status(file, ignored));
  // A link is written through, even if what it names is not there yet.
  fs::path target = file;
  for (int links = 0; links < MAXSYMLINKS && fs::is_symlink(target, ignored); ++links) {
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  const fs::path temporary = fmt::format("{}.{}.tmp", target.string(), gettid());
  if (in_place
          ? write_bytes(file, text)
          : write_bytes(temporary, text) && std::rename(temporary.c_str(), target.c_str()) == 0) {
    return;
  }
  const std::string cause = strerror(errno);
  fs::remove(temporary, ignored);
  throw InputError{fmt::format("{}: cannot be written ({}); check the folder and the disk",
                               file.string(), cause)};
}

fs::path data_folder() {
  if (const char* chosen = std::getenv("MEMSPACE_DATA")) return chosen;
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& folder :
       {beside, beside.parent_path() / "share/memspace", fs::path{MEMSPACE_SOURCE_DATA}}) {
    // Another project's program may well have a configs/ of its own beside it.
    if (fs::exists(folder / "configs/two-cpus.yaml", ignored)) return folder;
  }
  return MEMSPACE_INSTALLED_DATA;
}

std::vector<std::string> shipped_topologies() {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{data_folder() / "configs", ignored}) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace memspace
