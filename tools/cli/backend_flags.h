// The flags that say which backend to check, and how.
#pragma once

#include "backends/registry.h"
#include "proptests/campaign/campaign.h"
#include "tools/cli/command.h"

namespace memspace::cli {

struct BackendFlags {
  std::vector<std::string> names;  // one or two; an empty one stands for the best that can run here
  BackendOptions options;
  std::vector<std::string> faults;
  std::string op_timeout;
  std::string known_file;
  std::optional<std::uint64_t> devices;

  // All but those that give the names.
  std::vector<Option> flags();

  // A campaign with its subjects, faults, timeout and known failures. Faults go into the last
  // subject. Throws InputError.
  Campaign campaign();
  // After campaign(): which backend an empty name came to, and why. Empty if there was none.
  std::string why_chosen;

  bool any_real_device() const;
  bool all_tell_their_devices() const;  // but for those that are not real
  // Throws InputError if a topology is given to a backend that reports its own.
  void check_topology(const std::string& topology) const;

 private:
  Subject subject(const std::string& name, const std::vector<std::string>& planted) const;
  std::string best_backend();
  void ask_for_devices(Campaign& campaign) const;
};

// Why the backend cannot run here, or nothing if it can.
std::optional<std::string> why_unavailable(const std::string& name, const BackendOptions& options);

}  // namespace memspace::cli
