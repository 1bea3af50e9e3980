// Memory that the plugin has borrowed, and the calls by which it gives it back.
#pragma once

#include <memspace/op.h>

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "backends/pjrt/plugin/api.h"

namespace memspace::pjrt {

struct Loan {
  std::shared_ptr<void> memory;     // stays valid until the plugin is done
  std::shared_ptr<void> hold;       // delays the release of a host array
  std::weak_ptr<void> borrower;     // once this is gone, the return is due
  std::optional<Name> reports;      // released on each return
  std::atomic<int> new_returns{0};  // from any thread
  PJRT_Event* done = nullptr;       // if the return is an event, not a call
  bool returned = false;
  bool given_up = false;

  static void on_delete(void* pointer, void* loan);
};

class Loans {
 public:
  explicit Loans(const Api& api) : api_{api} {}

  Loan& open() { return loans_.emplace_back(); }
  // Reports the name once every copy is gone.
  std::shared_ptr<void> hold_for(Name name);

  // What has been released since the last call.
  std::vector<Name> collect();
  // Gives the plugin a moment to return what is due.
  void settle();
  // Nothing from before is reported any more.
  void reset();

 private:
  void take_returns();

  const Api& api_;
  std::list<Loan> loans_;
  std::list<Loan> abandoned_;  // the plugin may yet read their memory, or call back
  std::shared_ptr<std::vector<Name>> released_ = std::make_shared<std::vector<Name>>();
};

}  // namespace memspace::pjrt
