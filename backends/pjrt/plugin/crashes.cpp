#include "backends/pjrt/plugin/crashes.h"

#include <sys/mman.h>

#include "backends/pjrt/plugin/api.h"

namespace memspace::pjrt {

void Crashes::add(OpKind where, std::string account) {
  calls_.push_back(where);
  accounts_.push_back(std::move(account));
  if (unfinished_) return;
  void* memory =
      mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  unfinished_.reset(new (memory) Counts{}, [](Counts* counts) { munmap(counts, sizeof(Counts)); });
}

void Crashes::throw_unless_repeated() const {
  std::string unseen;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    if ((*unfinished_)[index_of(calls_[i])] > 0) continue;
    unseen += (unseen.empty() ? "" : "\n") + accounts_[i];
  }
  if (!unseen.empty()) throw Violation{unseen};
}

}  // namespace memspace::pjrt
