#include "backends/runtime/queues.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace memspace::runtime {
namespace {

auto find_users(auto& block, const Lane& lane, bool writers) {
  return std::find_if(block.users.begin(), block.users.end(), [&](const Block::Users& users) {
    return users.lane == &lane && users.writers == writers;
  });
}

std::optional<Event> last_to_use(const Lane& lane, const Block& block, bool writes_only) {
  const auto users = find_users(block, lane, writes_only);
  return users == block.users.end() ? std::nullopt : std::optional{users->last};
}

// Calls `visit` with each block and list of its users that the op is on.
void for_each_list(const Accesses& accesses, const auto& visit) {
  for (const Access& access : accesses) {
    visit(*access.lease->block, false);
    if (access.writes) visit(*access.lease->block, true);
  }
}

}  // namespace

Lane& Queues::open(DeviceId device) { return lanes_.emplace_back(Lane{.device = device}); }

void Queues::close(Lane& lane) {
  lane.closed = true;
  destroy_streams(lane);
}

void Queues::destroy_streams(Lane& lane) {
  for (const Lane::Track& track : std::exchange(lane.tracks, {})) {
    driver_.destroy_stream(track.stream);
  }
}

Stream Queues::stream_of(Lane& lane, DeviceId device, bool aside) {
  for (const Lane::Track& track : lane.tracks) {
    if (track.device == device && track.aside == aside) return track.stream;
  }
  lane.tracks.push_back({device, aside, driver_.create_stream(device)});
  return lane.tracks.back().stream;
}

void Queues::order(Stream earlier, Stream later) {
  const Event event = driver_.record(earlier);
  driver_.wait(later, event);
  driver_.destroy_event(event);
}

// Gives the stream on which the steps end.
Stream Queues::issue(Lane& lane, DeviceId first, const std::vector<Step>& steps, bool come_back) {
  DeviceId device = first;
  Stream stream = stream_of(lane, device);
  const auto cross_to = [&](DeviceId next) {
    if (std::exchange(device, next) == next) return;
    const Stream earlier = std::exchange(stream, stream_of(lane, next));
    order(earlier, stream);
  };
  for (const Step& step : steps) {
    if (const auto* run = std::get_if<step::Run>(&step)) {
      cross_to(run->device);
      driver_.run(stream, run->nest, run->from, run->to);
    } else if (const auto* move = std::get_if<step::Move>(&step)) {
      driver_.transfer(move->aside ? stream_of(lane, device, true) : stream, move->transfer);
    } else if (const auto* busy = std::get_if<step::Busy>(&step)) {
      driver_.busy(stream, busy->seconds);
    } else if (std::holds_alternative<step::Fork>(step)) {
      order(stream, stream_of(lane, device, true));
    } else {
      order(stream_of(lane, device, true), stream);
    }
  }
  if (come_back) cross_to(first);
  return stream;
}

void Queues::enqueue(Lane& lane, const std::vector<Step>& steps, Accesses&& accesses) {
  const Event done = driver_.record(issue(lane, lane.device, steps, true));
  for_each_list(accesses, [&](Block& block, bool writers) {
    auto users = find_users(block, lane, writers);
    if (users == block.users.end()) users = block.users.insert(users, {&lane, writers});
    ++users->count;
    users->last = done;
  });
  lane.pending.push_back({done, std::move(accesses)});
}

void Queues::run_now(const std::vector<Step>& steps) {
  if (steps.empty()) return;
  if (const auto* run = std::get_if<step::Run>(&steps.front())) immediate_.device = run->device;
  finish(issue(immediate_, immediate_.device, steps, false));
}

Event Queues::record(Lane& lane) { return driver_.record(stream_of(lane, lane.device)); }

void Queues::wait(Lane& lane, Event event) { driver_.wait(stream_of(lane, lane.device), event); }

void Queues::follow(Lane& lane, const Block& block, bool writes_only) {
  for (const Lane& other : lanes_) {
    if (&other == &lane) continue;
    if (const auto done = last_to_use(other, block, writes_only)) wait(lane, *done);
  }
}

void Queues::finish(Stream stream) {
  const Event event = driver_.record(stream);
  driver_.finish(event);
  driver_.destroy_event(event);
}

void Queues::finish(Lane& lane) { finish(stream_of(lane, lane.device)); }

void Queues::finish_writes(const Block& block) {
  for (const Lane& lane : lanes_) {
    if (const auto done = last_to_use(lane, block, true)) driver_.finish(*done);
  }
}

// A driver that defers runs first what is asked for first, so the order is varied.
void Queues::finish_all() {
  boost::container::small_vector<Lane*, 8> busy;
  for (Lane& lane : lanes_) {
    if (lane.pending.empty()) continue;
    busy.push_back(&lane);
    std::swap(busy.back(), busy[dice_.below(busy.size())]);
  }
  for (Lane* lane : busy) {
    driver_.finish(lane->pending.back().done);
    while (!lane->pending.empty()) retire_oldest(*lane);
  }
}

void Queues::retire_oldest(Lane& lane) {
  const Event done = lane.pending.front().done;
  for_each_list(lane.pending.front().accesses, [&](Block& block, bool writers) {
    const auto users = find_users(block, lane, writers);
    if (--users->count == 0) block.users.erase(users);
  });
  lane.pending.pop_front();
  driver_.destroy_event(done);
}

void Queues::retire() {
  for (auto lane = lanes_.begin(); lane != lanes_.end();) {
    while (!lane->pending.empty() && driver_.poll(lane->pending.front().done)) retire_oldest(*lane);
    lane = lane->closed && lane->pending.empty() ? lanes_.erase(lane) : std::next(lane);
  }
}

void Queues::clear(std::uint64_t seed) {
  dice_ = Dice{seed};
  std::list<Lane> dropped = std::exchange(lanes_, {});
  dropped.push_back(std::exchange(immediate_, {}));
  for (Lane& lane : dropped) {
    while (!lane.pending.empty()) retire_oldest(lane);
    destroy_streams(lane);
  }
}

}  // namespace memspace::runtime
