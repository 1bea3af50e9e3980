// What the processes of a campaign have in common.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <new>

namespace memspace::campaigning {

// A T that stays the same object across a fork.
template <typename T>
class Shared {
 public:
  Shared() {
    void* memory =
        mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    value_ = new (memory) T{};
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { munmap(value_, sizeof(T)); }
  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }

 private:
  T* value_;
};

// How a campaign is told to end.
struct Signals {
  std::atomic<bool> stop{false};  // start no more cases
  std::atomic<bool> interrupted{false};
};

// While it lives, SIGINT and SIGTERM end the campaign in good order.
class Interruptions {
 public:
  explicit Interruptions(Signals& signals) {
    target = &signals;
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { target->stop = target->interrupted = true; };
    sigaction(SIGINT, &action, &old_interrupt_);
    sigaction(SIGTERM, &action, &old_terminate_);
  }
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions() {
    sigaction(SIGINT, &old_interrupt_, nullptr);
    sigaction(SIGTERM, &old_terminate_, nullptr);
  }

 private:
  static inline Signals* target = nullptr;
  struct sigaction old_interrupt_ {};
  struct sigaction old_terminate_ {};
};

}  // namespace memspace::campaigning
