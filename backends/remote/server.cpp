// Offers a backend over the protocol.
#include <fmt/core.h>
#include <memspace/error.h>

#include <istream>

#include "backends/remote/fields.h"
#include "backends/remote/remote.h"
#include "backends/remote/wire.h"
#include "topology/support/own_error.h"

namespace memspace::remote {
namespace {

std::string reply_to(const Request& request, Backend& backend) try {
  if (std::holds_alternative<Hello>(request)) return write_greeting(backend);
  if (const auto* op = std::get_if<Op>(&request)) {
    return write_outcome(backend.apply(*op), backend.topology());
  }
  try {
    backend.reset(std::get<Reset>(request).schedule);
  } catch (const OwnError&) {
    throw;
  } catch (const std::runtime_error& error) {
    return write_outcome({Status::broken, error.what()}, backend.topology());
  }
  return write_outcome({}, backend.topology());
} catch (const OwnError& error) {
  return one_line(Json{{"adapter_error", error.what()}});
}

}  // namespace

void serve(Backend& backend, std::istream& requests, std::FILE* replies) {
  std::string line;
  for (int number = 1; std::getline(requests, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    Request request;
    try {
      request = read_request(line, backend.topology());
    } catch (const InputError& error) {
      throw InputError{"standard input", number, error.what()};
    }
    fmt::print(replies, "{}\n", reply_to(request, backend));
    std::fflush(replies);
  }
}

}  // namespace memspace::remote
