// Streams, events and host functions.
#include "backends/cuda/sim/calls.h"

namespace memspace::cuda::sim {
namespace {

cudaError_t query_progress(Machine& machine, runtime::Scheduler::Mark mark, const Clock& clock) {
  if (!machine.scheduler.done(mark)) return cudaErrorNotReady;
  machine.finish(mark, clock);
  return cudaSuccess;
}

}  // namespace

void cudaStreamCreateWithFlags(Machine& machine, cudaStream_t* stream, unsigned flags) {
  // With the legacy stream flagged, a blocking stream is like any other.
  require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking);
  machine.streams.push_back({.gpu = machine.current_gpu,
                             .number = static_cast<std::uint32_t>(machine.streams.size()),
                             .id = machine.scheduler.create_stream()});
  *stream = handle_of_last<cudaStream_t>(machine.streams);
}

void cudaStreamDestroy(Machine& machine, cudaStream_t handle) {
  Machine::Stream& stream = machine.stream(handle);
  stream.live = false;
  machine.scheduler.destroy_stream(stream.id);
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  Machine& machine = Machine::entered();
  return machine.serve(__func__, [&] {
    const Machine::Stream& stream = machine.stream(handle);
    return query_progress(machine, machine.scheduler.mark(stream.id), stream.clock);
  });
}

void cudaStreamSynchronize(Machine& machine, cudaStream_t handle) {
  const Machine::Stream& stream = machine.stream(handle);
  machine.finish(machine.scheduler.mark(stream.id), stream.clock);
}

void cudaStreamWaitEvent(Machine& machine, cudaStream_t on, cudaEvent_t handle, unsigned flags) {
  Machine::Stream& stream = machine.stream(on);
  const Machine::Event& event = machine.event(handle);
  require(flags == cudaEventWaitDefault);
  machine.scheduler.wait(stream.id, event.mark);
  stream.clock.join(event.clock);
}

void cudaEventCreateWithFlags(Machine& machine, cudaEvent_t* event, unsigned flags) {
  require((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming)) == 0);
  machine.events.push_back({.gpu = machine.current_gpu});
  *event = handle_of_last<cudaEvent_t>(machine.events);
}

void cudaEventDestroy(Machine& machine, cudaEvent_t event) { machine.event(event).live = false; }

void cudaEventRecord(Machine& machine, cudaEvent_t handle, cudaStream_t on) {
  Machine::Event& event = machine.event(handle);
  const Machine::Stream& stream = machine.stream(on);
  require(event.gpu == stream.gpu, cudaErrorInvalidResourceHandle);
  event.mark = machine.scheduler.mark(stream.id);
  event.clock = stream.clock;
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  Machine& machine = Machine::entered();
  return machine.serve(__func__, [&] {
    const Machine::Event& event = machine.event(handle);
    return query_progress(machine, event.mark, event.clock);
  });
}

void cudaEventSynchronize(Machine& machine, cudaEvent_t handle) {
  const Machine::Event& event = machine.event(handle);
  machine.finish(event.mark, event.clock);
}

void cudaLaunchHostFunc(Machine& machine, cudaStream_t on, cudaHostFn_t function, void* argument) {
  require(function != nullptr);
  machine.defer(machine.stream(on), "cudaLaunchHostFunc",
                [&machine, function, argument](const Work&) {
                  machine.memory.bar_host_from_managed(machine.pending_kernels > 0);
                  machine.in_host_function = true;
                  function(argument);
                  machine.in_host_function = false;
                  machine.memory.bar_host_from_managed(false);
                });
}

}  // namespace memspace::cuda::sim
