#include "proptests/campaign/saving.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "model/text/text.h"
#include "topology/support/files.h"

namespace memspace {

std::string shell_word(const std::string& text) {
  const auto harmless = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view{"+,-./:=@_"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), harmless)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return quoted + "'";
}

void use_out_folder(Campaign& campaign, const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  std::vector<std::string> files;
  if (!error) {
    for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
      if (entry.path().extension() == ".prog") files.push_back(entry.path().string());
    }
  }
  if (error)
    throw InputError{
        fmt::format("{}: is no usable folder ({}); choose another --out", folder, error.message())};
  std::sort(files.begin(), files.end());
  campaign.out_folder = folder;
  campaign.saved = std::move(files);
}

namespace campaigning {

void save(const Campaign& campaign, Finding& finding) {
  if (campaign.out_folder.empty() || finding.accepted_because || !finding.first_case) return;
  const auto subject = std::find_if(campaign.subjects.begin(), campaign.subjects.end(),
                                    [&](const Subject& s) { return s.name == finding.backend; });
  std::string name = finding.cause;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == ' ' || c == '='; }, '-');
  if (subject != campaign.subjects.begin()) name += "-second";
  if (campaign.shard.count > 1) name += fmt::format("-shard{}", campaign.shard.index);
  const std::filesystem::path folder{campaign.out_folder};
  std::filesystem::path file = folder / (name + ".prog");
  try {
    // A program that was there before the campaign may be someone's regression test.
    for (int number = 2; std::ranges::count(campaign.saved, file.string()) > 0 &&
                         read_text(file, max_program_bytes) != finding.program;
         ++number) {
      file = folder / fmt::format("{}-{}.prog", name, number);
    }
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(campaign.out_folder, reported_by_the_write);
    write_whole(file, finding.program);
  } catch (const InputError& error) {
    // The report still holds the program, and matters more than the file.
    fmt::print(stderr, "memspace: {}\n", error.what());
    return;
  }
  finding.file = file.string();
  finding.replay_command =
      fmt::format("memspace run {} {}", shell_word(finding.file), subject->replay_flags);
}

}  // namespace campaigning
}  // namespace memspace
