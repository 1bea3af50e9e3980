// The crashes and hangs that the probes saw. A campaign usually repeats one, and then reports and
// shrinks it as any other. One that it does not repeat is reported when the backend exits.
#pragma once

#include <memspace/op.h>

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace memspace::pjrt {

class Crashes {
 public:
  // Stands where an op's kind does.
  static constexpr auto in_reset = static_cast<OpKind>(op_kind_count);

  // Call it before workers are forked, so that they share their counts.
  void add(OpKind where, std::string account);
  std::vector<std::string> accounts() const { return accounts_; }

  // A call that is entered and never left has crashed, hung or broken down.
  void enter(OpKind call) const {
    if (unfinished_) ++(*unfinished_)[index_of(call)];
  }
  void leave(OpKind call) const {
    if (unfinished_) --(*unfinished_)[index_of(call)];
  }
  // Throws Violation with each crash whose call no worker has left unfinished.
  void throw_unless_repeated() const;

 private:
  using Counts = std::array<std::atomic<int>, op_kind_count + 1>;

  std::vector<OpKind> calls_;
  std::vector<std::string> accounts_;
  std::shared_ptr<Counts> unfinished_;  // in shared memory; null while there is no crash
};

}  // namespace memspace::pjrt
