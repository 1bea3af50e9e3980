// The limits of a copy: the same bytes, moved densely by all threads.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/copy/kernels.h"

namespace memspace::bench {

struct DenseCopy {
  std::string name;
  std::function<void(std::byte* target, const std::byte* source, std::int64_t bytes)> run;
};

inline DenseCopy by_memcpy() {
  return {"memcpy", [](std::byte* target, const std::byte* source, std::int64_t bytes) {
            std::memcpy(target, source, bytes);
          }};
}

// Takes a piece from each of `runs` equal stretches in turn: memory may serve several best.
template <typename CopyPiece>
void in_runs(std::int64_t bytes, int runs, const CopyPiece& copy_piece) {
  constexpr std::int64_t piece = 512;
  // An odd number of pieces keeps the runs in different sets of the cache.
  const std::int64_t stretch = ((bytes / runs / piece + 1) | 1) * piece;
  for (std::int64_t done = 0; done < stretch; done += piece) {
    for (std::int64_t at = done; at < bytes; at += stretch)
      copy_piece(at, std::min(piece, bytes - at));
  }
}

// Which is the fastest depends on the machine: on some, stores through the cache win.
inline std::vector<DenseCopy> dense_copies() {
  std::vector<DenseCopy> all{by_memcpy()};
  for (const int runs : {1, 2, 4, 8}) {
    const std::string how = std::to_string(runs) + " at a time, ";
    all.push_back({how + "through the cache",
                   [runs](std::byte* target, const std::byte* source, std::int64_t bytes) {
                     in_runs(bytes, runs, [&](std::int64_t at, std::int64_t count) {
                       std::memcpy(target + at, source + at, count);
                     });
                   }});
    for (const cpu::Kernels& set : cpu::available_kernels()) {
      for (const int ahead : {0, 1024, 4096}) {
        all.push_back(
            {how + "streamed with " + set.name + ", fetching " + std::to_string(ahead) + " B ahead",
             [&set, runs, ahead](std::byte* target, const std::byte* source, std::int64_t bytes) {
               in_runs(bytes, runs, [&](std::int64_t at, std::int64_t count) {
                 set.stream(target + at, source + at, count, ahead);
               });
               set.fence();
             }});
      }
    }
  }
  return all;
}

}  // namespace memspace::bench
