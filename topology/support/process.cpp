#include "topology/support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <memspace/error.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

namespace memspace {
namespace {

using std::chrono::steady_clock;

constexpr std::size_t log_bytes_kept = 4000;
// A process that is stuck in a driver cannot even be killed, and is not waited for.
constexpr Seconds time_to_die{10};
constexpr int order_to_kill = SIGUSR1;

steady_clock::time_point deadline_after(Seconds patience) {
  return steady_clock::now() +
         std::chrono::duration_cast<steady_clock::duration>(std::min(patience, no_time_limit));
}

void require_resource(bool granted) {
  if (granted) return;
  throw Unavailable{fmt::format("no process can be started ({}); raise the limits, or use fewer",
                                std::strerror(errno))};
}

// Appends what is there, and closes the stream at its end.
void read_some(int& stream, std::string& text) {
  std::array<char, 1 << 16> block;
  const ssize_t count = read(stream, block.data(), block.size());
  if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
  if (count == 0 || (count < 0 && errno != EINTR)) close(std::exchange(stream, -1));
}

void tie_to(pid_t parent, int signal) {
  prctl(PR_SET_PDEATHSIG, signal);
  if (getppid() != parent) _exit(1);
  setpgid(0, 0);
}

// Orphans come to the keeper, so killing its children again and again reaches every descendant,
// even one in a session of its own.
void kill_descendants() {
  for (bool found = true; found;) {
    std::ifstream children{"/proc/thread-self/children"};
    found = false;
    for (pid_t child = 0; children >> child; found = true) kill(child, SIGKILL);
    if (found) waitpid(-1, nullptr, 0);
  }
}

// Waits for the child to end or for the order to kill it, and writes its wait status.
[[noreturn]] void keep(pid_t child, int status_stream) {
  prctl(PR_SET_NAME, "keeper");  // so that `pkill memspace` leaves it to clear up
  dup2(status_stream, 0);
  closefrom(1);
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, order_to_kill);
  // The child is reaped only after its group is killed, so that its number cannot be reused.
  for (siginfo_t ended{}; ended.si_pid != child;) {
    if (ended.si_pid != 0) {
      waitpid(ended.si_pid, nullptr, 0);
    } else if (sigwaitinfo(&awaited, nullptr) == order_to_kill) {
      break;
    }
    ended = {};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
  }
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  kill_descendants();
  _exit(write(0, &status, sizeof status) < 0 ? 1 : 0);
}

}  // namespace

std::string Ending::text() const {
  if (kind == Kind::timed_out) return "did not exit";
  if (kind == Kind::exited) return fmt::format("exited with status {}", number);
  return fmt::format("was killed by signal {} ({})", number, strsignal(number));
}

void Parent::send(std::string_view line) const {
  std::fwrite(line.data(), 1, line.size(), output_);
  std::fputc('\n', output_);
  std::fflush(output_);
}

std::optional<std::string> Parent::receive() const {
  char* text = nullptr;
  std::size_t room = 0;
  const ssize_t size = getline(&text, &room, input_);
  std::optional<std::string> line;
  if (size > 0) line.emplace(text, size - 1);
  std::free(text);
  return line;
}

Process::Process(const std::function<int(const Parent&)>& body) {
  start([&](int input, int output) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return body(Parent{input, output});
  });
}

Process::Process(const std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  start([&](int input, int output) {
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    std::signal(SIGPIPE, SIG_DFL);
    execvp(words[0], words.data());
    dprintf(STDERR_FILENO, "%s: %s\n", words[0], std::strerror(errno));
    return 127;
  });
}

void Process::start(const std::function<int(int, int)>& child) {
  // Its input is a socket, because writing to a dead child's pipe would raise SIGPIPE here.
  std::array<int, 2> input{}, output{}, log{}, status{};
  require_resource(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input.data()) == 0 &&
                   pipe2(output.data(), O_CLOEXEC) == 0 && pipe2(log.data(), O_CLOEXEC) == 0 &&
                   pipe2(status.data(), O_CLOEXEC) == 0);
  std::fflush(nullptr);
  sigset_t every_signal, usual_mask;
  sigfillset(&every_signal);
  pthread_sigmask(SIG_SETMASK, &every_signal, &usual_mask);
  const pid_t parent = getpid();
  keeper_ = fork();
  if (keeper_ == 0) {
    tie_to(parent, order_to_kill);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
    const pid_t keeper = getpid();
    const pid_t kept = fork();
    if (kept < 0) _exit(1);
    if (kept > 0) keep(kept, status[1]);
    tie_to(keeper, SIGKILL);
    std::signal(SIGTTOU, SIG_IGN);
    pthread_sigmask(SIG_SETMASK, &usual_mask, nullptr);
    constexpr rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(log[1], STDERR_FILENO);
    for (const int unused : {input[0], output[0], log[0], log[1], status[0], status[1]}) {
      close(unused);
    }
    // An exception must not climb into the parent's code, nor are its exit handlers the child's.
    const int exit_status = [&]() noexcept { return child(input[1], output[1]); }();
    std::fflush(nullptr);
    _exit(exit_status);
  }
  pthread_sigmask(SIG_SETMASK, &usual_mask, nullptr);
  require_resource(keeper_ > 0);
  for (const int theirs : {input[1], output[1], log[1], status[1]}) close(theirs);
  std::tie(input_, output_, log_, status_) = std::tuple{input[0], output[0], log[0], status[0]};
}

Process::~Process() {
  finish(Seconds{0});
  for (const int stream : {input_, output_, log_, status_}) close(stream);
}

bool Process::pump(steady_clock::time_point deadline) {
  if (sent_ < unsent_.size()) {
    const ssize_t count =
        ::send(input_, &unsent_[sent_], unsent_.size() - sent_, MSG_NOSIGNAL | MSG_DONTWAIT);
    sent_ += std::max<ssize_t>(count, 0);
    // What it wrote before it stopped reading may say why.
    if (count < 0 && errno != EAGAIN && errno != EINTR) sent_ = unsent_.size();
  }
  if (sent_ == unsent_.size()) {
    unsent_.clear();
    sent_ = 0;
    if (input_is_over_) shutdown(input_, SHUT_WR);
  }
  std::array<pollfd, 4> streams{{{output_, POLLIN, 0},
                                 {log_, POLLIN, 0},
                                 {status_, POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_, POLLOUT, 0}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
  const auto timeout = static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 1000));
  if (poll(streams.data(), streams.size(), timeout) <= 0) return false;
  if (streams[0].revents != 0) read_some(output_, unread_);
  if (streams[1].revents != 0) take_log();
  if (streams[2].revents != 0) read_some(status_, wait_status_);
  return true;
}

void Process::take_log() {
  const std::size_t old_size = tail_.size();
  read_some(log_, tail_);
  if (log_copy_ != nullptr) std::fwrite(&tail_[old_size], 1, tail_.size() - old_size, log_copy_);
  if (tail_.size() > log_bytes_kept) tail_.erase(0, tail_.size() - log_bytes_kept);
}

void Process::send(std::string_view line) { unsent_.append(line).push_back('\n'); }

std::optional<std::string> Process::receive(Seconds patience, std::size_t most_bytes) {
  const auto deadline = deadline_after(patience);
  for (bool late = false;; late = steady_clock::now() >= deadline) {
    const std::size_t end = unread_.find('\n', searched_);
    if (end != std::string::npos || unread_.size() > most_bytes) {
      std::string rest = end == std::string::npos ? "" : unread_.substr(end + 1);
      unread_.resize(std::min(end, unread_.size()));
      searched_ = 0;
      return std::exchange(unread_, std::move(rest));
    }
    searched_ = unread_.size();
    if (late || has_no_more_to_say()) return std::nullopt;
    pump(deadline);
  }
}

Ending Process::finish(Seconds patience, std::size_t most_unread_bytes) {
  if (ending_) return *ending_;
  input_is_over_ = true;
  const auto wait = [&](Seconds limit) {
    for (const auto deadline = deadline_after(limit);
         status_ >= 0 && steady_clock::now() < deadline;) {
      pump(deadline);
      if (unread_.size() > most_unread_bytes) close(std::exchange(output_, -1));
    }
    return status_ < 0;
  };
  const bool in_time = wait(patience);
  if (!in_time) kill(keeper_, order_to_kill);
  if (wait(time_to_die)) TEMP_FAILURE_RETRY(waitpid(keeper_, nullptr, 0));
  pump({});  // one read empties a pipe

  int status = SIGKILL;  // if the keeper could not tell
  if (wait_status_.size() == sizeof status)
    std::memcpy(&status, wait_status_.data(), sizeof status);
  ending_ = !in_time              ? Ending{Ending::Kind::timed_out}
            : WIFSIGNALED(status) ? Ending{Ending::Kind::signalled, WTERMSIG(status)}
                                  : Ending{Ending::Kind::exited, WEXITSTATUS(status)};
  return *ending_;
}

std::string Process::log_tail() {
  pump({});
  std::string text = tail_;
  const std::size_t line_end = text.find('\n');
  if (text.size() == log_bytes_kept && line_end < text.size() / 2) text.erase(0, line_end + 1);
  text.erase(text.find_last_not_of(" \n") + 1);
  return text;
}

void Process::forget_log() { tail_.clear(); }

void Process::forward_log(std::FILE* stream) {
  if (!std::exchange(log_copy_, stream)) std::fwrite(tail_.data(), 1, tail_.size(), stream);
}

}  // namespace memspace
