#include "proptests/campaign/saving.h"

#include <fmt/core.h>
#include <memspace/error.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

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
  for (const std::string& file : files) {
    try {
      campaign.saved.push_back({file, read_text(file, max_program_bytes)});
    } catch (const InputError&) {
      // Another campaign may just have renamed its own.
      if (std::filesystem::exists(std::filesystem::symlink_status(file, error))) throw;
    }
  }
}

namespace campaigning {
namespace {

const Subject& subject_named(const Campaign& campaign, const std::string& name) {
  return *std::ranges::find(campaign.subjects, name, &Subject::name);
}

std::string path_without_suffix(const Campaign& campaign, const Finding& finding) {
  std::string name = finding.cause;
  std::ranges::replace_if(
      name, [](char c) { return c == ' ' || c == '='; }, '-');
  if (finding.backend != campaign.subjects.front().name) name += "-second";
  if (campaign.shard.count > 1) name += fmt::format("-shard{}", campaign.shard.index);
  return std::filesystem::path{campaign.out_folder} / name;
}

std::string flags_for(const Campaign& campaign, const std::string& backend) {
  const std::string& flags = subject_named(campaign, backend).replay_flags;
  return campaign.known_file.empty() ? flags
                                     : flags + " --known " + shell_word(campaign.known_file);
}

// For a failure that no one program shows, such as a leak that is reported at exit.
std::string campaign_command(const Campaign& campaign) {
  std::string command = "check " + flags_for(campaign, campaign.subjects.back().name);
  if (campaign.subjects.size() == 2) {
    command.replace(0, std::strlen("check --backend"),
                    "diff " + shell_word(campaign.subjects.front().name));
  }
  command = fmt::format("memspace {}{} --seed {} --jobs {}", command, campaign.topology_flag,
                        campaign.seed, campaign.jobs);
  if (!campaign.saved.empty()) command += " --out " + shell_word(campaign.out_folder);
  if (campaign.cases) command += fmt::format(" --cases {}", *campaign.cases);
  if (campaign.seconds) command += fmt::format(" --time {}s", *campaign.seconds);
  if (campaign.max_elements) command += fmt::format(" --max-elements {}", *campaign.max_elements);
  const auto& [index, count] = campaign.shard;
  return count > 1 ? fmt::format("{} --shard {}/{}", command, index, count) : command;
}

bool is_saved_for_now(const std::filesystem::path& file) {
  const std::string tag = file.stem().extension();
  return tag.size() == 9 && tag.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

bool holds(const std::string& file, const std::string& text) {
  try {
    return read_text(file, max_program_bytes) == text;
  } catch (const InputError&) {
    return false;
  }
}

// A link is made whole, and only if the name is free. Where there are none, the file stays as it
// is.
std::string linked_as(const std::string& path, const char* suffix, const std::string& draft,
                      const std::string& text) {
  for (int number = 1;; ++number) {
    std::string file = number == 1 ? path + suffix : fmt::format("{}-{}{}", path, number, suffix);
    if (link(draft.c_str(), file.c_str()) == 0) return file;
    if (errno != EEXIST) return draft;
    if (holds(file, text)) return file;
  }
}

void save_script(Finding& finding) try {
  if (finding.script.text.empty()) return;
  const std::string path = std::filesystem::path{finding.file}.replace_extension();
  const std::string draft = fmt::format("{}.{:08x}.py", path, std::random_device{}());
  write_whole(draft, finding.script.text);
  finding.script_file = linked_as(path, ".py", draft, finding.script.text);
  if (finding.script_file != draft) unlink(draft.c_str());
} catch (const InputError& error) {
  fmt::print(stderr, "memspace: {}\n", error.what());
}

}  // namespace

std::string replay_command(const Campaign& campaign, const std::string& backend,
                           const std::string& file, const std::string& flags) {
  return fmt::format("memspace run {} {}{}", shell_word(file), flags_for(campaign, backend), flags);
}

void save_for_now(const Campaign& campaign, Finding& finding) {
  if (campaign.out_folder.empty()) return;
  const std::string file =
      finding.file.empty() ? fmt::format("{}.{:08x}.prog", path_without_suffix(campaign, finding),
                                         std::random_device{}())
                           : finding.file;
  try {
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(campaign.out_folder, reported_by_the_write);
    write_whole(file, finding.program);
    finding.file = file;
  } catch (const InputError& error) {
    // The report still holds the program, and matters more than the file.
    fmt::print(stderr, "memspace: {}\n", error.what());
  }
}

void publish(const Campaign& campaign, Report& report) {
  for (Finding& finding : report.findings) {
    if (!finding.replay_command.empty()) {  // it is from a saved program
      // One that another campaign has only saved for now is about to go.
      if (finding.accepted_because) continue;
      if (!is_saved_for_now(finding.file)) {
        save_script(finding);
        continue;
      }
      finding.file.clear();
      finding.line = 0;
    }
    if (finding.accepted_because) {
      finding.file.clear();
      continue;
    }
    if (finding.file.empty() && !finding.program.empty()) {
      save_for_now(campaign, finding);
      report.unpublished_files.push_back(finding.file);
    }
    if (finding.file.empty()) {
      finding.replay_command = campaign_command(campaign);
      continue;
    }
    finding.file =
        linked_as(path_without_suffix(campaign, finding), ".prog", finding.file, finding.program);
    save_script(finding);
    std::erase(report.unpublished_files, finding.file);
    finding.replay_command = replay_command(campaign, finding.backend, finding.file, "");
  }
  for (const std::string& file : std::exchange(report.unpublished_files, {})) unlink(file.c_str());
}

}  // namespace campaigning
}  // namespace memspace
