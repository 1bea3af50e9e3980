// Reading and writing users' files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace memspace {

// The file's UTF-8 text, without a byte-order mark. Throws InputError if it cannot be read, is not
// UTF-8 or has more than `max_bytes`.
std::string read_text(const std::filesystem::path& file, std::uint64_t max_bytes);

// Replaces the file whole or not at all. Throws InputError.
void write_whole(const std::filesystem::path& file, std::string_view text);

// The folder that holds configs/ and python/, in an installation or beside a build.
std::filesystem::path data_folder();

// The names of the topologies in its configs/, sorted.
std::vector<std::string> shipped_topologies();

}  // namespace memspace
