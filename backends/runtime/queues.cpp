#include "backends/runtime/queues.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace memspace::runtime {
namespace {

auto find_users(auto& block, const Queue& queue, bool writers) {
  return std::ranges::find_if(block.users, [&](const Block::Users& users) {
    return users.queue == &queue && users.writers == writers;
  });
}

// Calls `visit` with each block and list of its users that the op is on.
void for_each_list(const Accesses& accesses, const auto& visit) {
  for (const Access& access : accesses) {
    visit(*access.lease->block, false);
    if (access.writes) visit(*access.lease->block, true);
  }
}

}  // namespace

Queue& Queues::open(DeviceId device) { return queues_.emplace_back(Queue{.device = device}); }

void Queues::close(Queue& queue) {
  queue.closed = true;
  destroy_streams(queue);
}

void Queues::destroy_streams(Queue& queue) {
  for (const Queue::DeviceStream& owned : std::exchange(queue.streams, {})) {
    driver_.destroy_stream(owned.stream);
  }
}

Stream Queues::stream_of(Queue& queue, DeviceId device, bool on_side) {
  for (const Queue::DeviceStream& owned : queue.streams) {
    if (owned.device == device && owned.on_side == on_side) return owned.stream;
  }
  queue.streams.push_back({device, on_side, driver_.create_stream(device)});
  return queue.streams.back().stream;
}

void Queues::order(Stream earlier, Stream later) {
  const Event event = gates_.record(earlier);
  gates_.wait(later, event);
  driver_.destroy_event(event);
}

// Gives the stream on which the steps end.
Stream Queues::issue(Queue& queue, DeviceId first, const std::vector<Step>& steps, bool come_back) {
  DeviceId device = first;
  Stream stream = stream_of(queue, device);
  const auto cross_to = [&](DeviceId next) {
    if (std::exchange(device, next) == next) return;
    const Stream earlier = std::exchange(stream, stream_of(queue, next));
    order(earlier, stream);
  };
  for (const Step& step : steps) {
    if (const auto* run = std::get_if<step::Run>(&step)) {
      cross_to(run->device);
      driver_.run(stream, run->nest, run->from, run->to);
    } else if (const auto* move = std::get_if<step::Move>(&step)) {
      driver_.transfer(move->on_side ? stream_of(queue, device, true) : stream, move->transfer);
    } else if (const auto* busy = std::get_if<step::Busy>(&step)) {
      busy->until_sync ? gates_.close(stream, busy->seconds) : driver_.busy(stream, busy->seconds);
    } else if (std::holds_alternative<step::Fork>(step)) {
      order(stream, stream_of(queue, device, true));
    } else {
      order(stream_of(queue, device, true), stream);
    }
  }
  if (come_back) cross_to(first);
  return stream;
}

void Queues::enqueue(Queue& queue, const std::vector<Step>& steps, Accesses&& accesses) {
  const Event done = gates_.record(issue(queue, queue.device, steps, true));
  for_each_list(accesses, [&](Block& block, bool writers) {
    auto users = find_users(block, queue, writers);
    if (users == block.users.end()) users = block.users.insert(users, {&queue, writers});
    ++users->count;
    users->last = done;
  });
  queue.pending.push_back({done, std::move(accesses)});
}

void Queues::run_now(const std::vector<Step>& steps) {
  if (steps.empty()) return;
  if (const auto* run = std::get_if<step::Run>(&steps.front())) immediate_.device = run->device;
  finish(issue(immediate_, immediate_.device, steps, false));
}

Event Queues::record(Queue& queue) { return gates_.record(stream_of(queue, queue.device)); }

void Queues::wait(Queue& queue, Event event) { gates_.wait(stream_of(queue, queue.device), event); }

void Queues::follow(Queue& queue, const Block& block, bool writes_only) {
  for (const Queue& other : queues_) {
    const auto users = find_users(block, other, writes_only);
    if (&other != &queue && users != block.users.end()) wait(queue, users->last);
  }
}

void Queues::finish(Stream stream) {
  const Event event = gates_.record(stream);
  gates_.finish(event);
  driver_.destroy_event(event);
}

void Queues::finish(Queue& queue) { finish(stream_of(queue, queue.device)); }

void Queues::finish_writes(const Block& block) {
  for (const Queue& queue : queues_) {
    const auto writers = find_users(block, queue, true);
    if (writers != block.users.end()) gates_.finish(writers->last);
  }
}

// A driver that defers runs first what is asked for first, so the order is varied.
void Queues::finish_all() {
  boost::container::small_vector<Queue*, 8> busy;
  for (Queue& queue : queues_) {
    if (queue.pending.empty()) continue;
    busy.push_back(&queue);
    std::swap(busy.back(), busy[dice_.below(busy.size())]);
  }
  for (Queue* queue : busy) {
    gates_.finish(queue->pending.back().done);
    while (!queue->pending.empty()) retire_oldest(*queue);
  }
  gates_.open_all();
}

void Queues::retire_oldest(Queue& queue) {
  const Event done = queue.pending.front().done;
  for_each_list(queue.pending.front().accesses, [&](Block& block, bool writers) {
    const auto users = find_users(block, queue, writers);
    if (--users->count == 0) block.users.erase(users);
  });
  queue.pending.pop_front();
  driver_.destroy_event(done);
}

void Queues::retire() {
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    while (!queue->pending.empty() && driver_.poll(queue->pending.front().done))
      retire_oldest(*queue);
    queue = queue->closed && queue->pending.empty() ? queues_.erase(queue) : std::next(queue);
  }
}

void Queues::clear(std::uint64_t seed) {
  dice_ = Dice{seed};
  gates_.open_all();
  std::list<Queue> dropped = std::exchange(queues_, {});
  dropped.push_back(std::exchange(immediate_, {}));
  for (Queue& queue : dropped) {
    while (!queue.pending.empty()) retire_oldest(queue);
    destroy_streams(queue);
  }
}

}  // namespace memspace::runtime
