// Both ends of the protocol: a backend that is another process, and a backend offered as one.
#pragma once

#include <memspace/backend.h>

#include <chrono>
#include <cstdio>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace memspace::remote {

// How long a child may take to answer `hello`. Importing a large library can be slow.
inline constexpr std::chrono::seconds usual_time_to_start{100};

// Runs a shell command. Throws Unavailable.
std::unique_ptr<Backend> make_exec_backend(
    const std::string& command, std::chrono::milliseconds time_to_start = usual_time_to_start);

// Runs a Python adapter, given by a name such as "jax" or by its file. Throws Unavailable.
std::unique_ptr<Backend> make_adapter_backend(const std::string& library,
                                              const std::string& python);
// The names of others' adapters that the interpreter knows; none if it does not run.
std::vector<std::string> added_adapters(const std::string& python);
// Prints the table of docs/exchange.md for those adapters, or for all that can run. Returns an exit
// status of the command line. Throws Unavailable.
int print_exchange_table(const std::vector<std::string>& adapters, const std::string& python,
                         bool json);

// Answers requests until they end. Throws InputError on a line that is not a request.
void serve(Backend& backend, std::istream& requests, std::FILE* replies);

}  // namespace memspace::remote
