#include "backends/pjrt/plugin/loans.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace memspace::pjrt {

void Loan::on_delete(void* /*pointer*/, void* loan) { ++static_cast<Loan*>(loan)->new_returns; }

std::shared_ptr<void> Loans::hold_for(Name name) {
  return {nullptr, [released = released_, name](void*) { released->push_back(name); }};
}

void Loans::take_returns() {
  for (Loan& loan : loans_) {
    int returns = loan.new_returns.exchange(0);
    bool ready = false;
    if (loan.done != nullptr) {
      succeeds([&] { ready = MEMSPACE_PJRT(api_, Event_IsReady, .event = loan.done).is_ready; });
    }
    if (ready) {
      succeeds([&] { api_.finish(std::exchange(loan.done, nullptr)); });
      ++returns;
    }
    if (returns == 0) continue;
    if (loan.reports) released_->insert(released_->end(), returns, *loan.reports);
    loan.returned = true;
    loan.memory.reset();
    loan.hold.reset();
  }
}

std::vector<Name> Loans::collect() {
  take_returns();
  return std::exchange(*released_, {});
}

void Loans::settle() {
  using namespace std::chrono_literals;
  const auto is_due = [](const Loan& loan) {
    return !loan.returned && !loan.given_up && loan.borrower.expired();
  };
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  for (take_returns(); std::ranges::any_of(loans_, is_due); take_returns()) {
    if (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(200us);
      continue;
    }
    for (Loan& loan : loans_) loan.given_up |= is_due(loan);
  }
}

void Loans::reset() {
  settle();
  loans_.remove_if([](const Loan& loan) { return loan.returned; });
  abandoned_.splice(abandoned_.end(), loans_);
  released_ = std::make_shared<std::vector<Name>>();
}

}  // namespace memspace::pjrt
