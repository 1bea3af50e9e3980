// The one way to start, watch and end a child process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memspace {

using Seconds = std::chrono::duration<double>;
inline constexpr Seconds no_time_limit{1e9};

struct Ending {
  enum class Kind : std::uint8_t { exited, signalled, timed_out };
  Kind kind = Kind::exited;
  int number = 0;  // the exit status or the signal

  bool clean() const { return kind == Kind::exited && number == 0; }
  // Completes a sentence about the child: "exited with status 1".
  std::string text() const;
};

// A forked child's side of the exchange.
class Parent {
 public:
  Parent(int input, int output) : input_{fdopen(input, "r")}, output_{fdopen(output, "w")} {}
  void send(std::string_view line) const;
  // Absent once the parent has no more to say.
  std::optional<std::string> receive() const;

 private:
  std::FILE* input_;
  std::FILE* output_;
};

// A child that exchanges lines with this process. Neither it nor anything that it starts outlives
// this object or this process, however either ends: a keeper process between the two sees to that.
class Process {
 public:
  // Runs a function in a fork, which exits with what it returns. All that it prints is its log.
  // Both constructors throw Unavailable if the system has no room for another process.
  explicit Process(const std::function<int(const Parent&)>& body);
  // Runs a program, with the lines on its standard input and output. Its standard error is its
  // log. One that cannot be found exits with status 127.
  explicit Process(const std::vector<std::string>& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Never blocks: the rest of a long line goes out while this process waits for the child.
  void send(std::string_view line);
  // The next line, or the start of one that is over `most_bytes`. Absent if the time runs out or
  // the child has no more to say.
  std::optional<std::string> receive(Seconds patience, std::size_t most_bytes = SIZE_MAX);
  bool has_no_more_to_say() const { return output_ < 0; }
  // What it has sent that receive() has not returned.
  const std::string& unread() const { return unread_; }

  // Ends its input, gives it that long to exit, and kills what is left. Later calls only repeat
  // the answer. Its output is closed if it goes on writing past the limit.
  Ending finish(Seconds patience, std::size_t most_unread_bytes = 1 << 20);

  // The last lines of its log. No more than these are ever kept.
  std::string log_tail();
  void forget_log();
  // From now on, the log also goes to that stream.
  void forward_log(std::FILE* stream);

 private:
  void start(const std::function<int(int input, int output)>& child);
  // Moves whatever bytes are ready, waiting for some until the deadline. False if there were none.
  bool pump(std::chrono::steady_clock::time_point deadline);
  void take_log();

  pid_t keeper_ = -1;
  int input_ = -1, output_ = -1, log_ = -1, status_ = -1;
  std::string unsent_, unread_, tail_, wait_status_;
  std::size_t sent_ = 0, searched_ = 0;
  std::FILE* log_copy_ = nullptr;
  bool input_is_over_ = false;
  std::optional<Ending> ending_;
};

}  // namespace memspace
