// The simulated runtime holds a caller to CUDA's contract, and takes the liberties that it allows.
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <set>

#include "backends/cuda/kernels/device.h"
#include "backends/cuda/sim/machine.h"

// A call that must succeed.
#define OK(call) EXPECT_EQ(api.call, cudaSuccess) << #call

namespace memspace::cuda::sim {
namespace {

using testing::HasSubstr;

const Api& api = simulated_api();

struct Pointer {
  std::byte* address;
};

void write_own_byte(const Pointer& to) {
  device::store(to.address + device::thread_index(), std::uint8_t{7});
}
void write_same_byte(const Pointer& to) { device::store(to.address, std::uint8_t{7}); }
void read_neighbour(const Pointer& to) {
  const unsigned thread = device::thread_index();
  device::store(to.address + thread, device::load<std::uint8_t>(to.address + (thread ^ 1)));
}
void write_word(const Pointer& to) { device::store(to.address, std::uint32_t{7}); }
void skip_barrier(const Pointer&) {
  if (device::thread_index() != 1) device::sync_threads();
}
void split_barrier(const Pointer&) {
  if (device::thread_index() == 1) return device::sync_threads();
  device::sync_threads();
}
void read_down_a_column(const Pointer&) {
  device::load_shared<std::uint32_t>(device::thread_index() * 128);
}
void write_a_word_a_sector(const Pointer& to) {
  device::store(to.address + device::thread_index() * 32, std::uint32_t{7});
}

class CudaContract : public testing::Test {
 protected:
  void start(const Hardware& hardware = {.gpus = 2}, std::uint64_t seed = 0) {
    entered_.reset();
    entered_.emplace(machine.emplace(hardware, seed));
    stream = new_stream();
  }
  void SetUp() override { start(); }

  static cudaStream_t new_stream() {
    cudaStream_t made = nullptr;
    OK(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
  }
  static cudaEvent_t new_event() {
    cudaEvent_t made = nullptr;
    OK(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
    return made;
  }
  static std::byte* on_gpu(std::size_t bytes = 64) {
    void* made = nullptr;
    OK(cudaMalloc(&made, bytes));
    return static_cast<std::byte*>(made);
  }
  static std::byte* pinned(int value) {
    void* made = nullptr;
    OK(cudaHostAlloc(&made, 64, cudaHostAllocPortable));
    return static_cast<std::byte*>(std::memset(made, value, 64));
  }
  std::byte* pooled() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    OK(cudaMemPoolCreate(&pool, &properties));
    void* made = nullptr;
    OK(cudaMallocFromPoolAsync(&made, 64, pool, stream));
    return static_cast<std::byte*>(made);
  }
  cudaError_t copy(void* target, const void* source, std::size_t bytes = 64) {
    return api.cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream);
  }
  template <void (*Function)(const Pointer&)>
  cudaError_t launch(std::byte* address, unsigned threads = 4, std::size_t shared = 0) {
    Pointer parameters{address};
    void* arguments = &parameters;
    return api.cudaLaunchKernel(device::kernel_handle<Pointer, Function>(), 1, threads, &arguments,
                                shared, stream);
  }
  // What the machine objects to once its work has run; then a new machine.
  std::string objection() {
    machine->drain();
    std::string what = machine->violation() ? machine->violation()->what : "";
    start();
    return what;
  }

  std::optional<Machine> machine;
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;

 private:
  std::optional<Machine::Entered> entered_;
};
using CudaContractDeathTest = CudaContract;

TEST_F(CudaContract, APinnedCopyReadsAndWritesOnlyWhenItsStreamGetsThere) {
  std::byte *source = pinned(1), *middle = on_gpu(), *target = pinned(0);
  copy(middle, source);
  copy(target, middle);
  source[0] = std::byte{2};
  EXPECT_EQ(api.cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_EQ(target[0], std::byte{0});
  OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(target[0], std::byte{2});
  OK(cudaGetLastError());
}

TEST_F(CudaContract, CountsCallsByWhatTheyCost) {
  const Costs& costs = machine->costs.emplace();
  std::byte *source = pinned(1), *target = on_gpu();
  OK(cudaFreeAsync(pooled(), stream));
  on_gpu();
  EXPECT_EQ(costs.fences_in_flight, 0);
  copy(target, source);
  OK(cudaEventDestroy(new_event()));
  on_gpu();
  OK(cudaStreamSynchronize(stream));
  OK(cudaFree(target));
  EXPECT_EQ(costs.calls, 12);
  EXPECT_EQ(costs.work, 1);
  EXPECT_EQ(costs.waits, 1);
  EXPECT_EQ(costs.handles, 3);
  EXPECT_EQ(costs.fences, 5);
  EXPECT_EQ(costs.fences_in_flight, 1);
}

TEST_F(CudaContract, APageableSourceIsReadEarlyOrLate) {
  std::set<std::byte> seen;
  std::byte *middle = on_gpu(), *target = pinned(0);
  for (int attempt = 0; attempt < 32; ++attempt) {
    std::byte source{1};
    copy(middle, &source, 1);
    source = std::byte{2};
    copy(target, middle, 1);
    OK(cudaStreamSynchronize(stream));
    seen.insert(target[0]);
  }
  EXPECT_EQ(seen.size(), 2);
}

TEST_F(CudaContract, ACopyFromHostToHostBlocks) {
  std::byte* target = pinned(0);
  copy(target, pinned(1));
  EXPECT_EQ(target[0], std::byte{1});
}

TEST_F(CudaContract, ACopyThatIsUndefinedIsFlagged) {
  std::byte* block = on_gpu();
  copy(block + 8, block, 16);
  EXPECT_THAT(objection(), HasSubstr("overlap"));
  copy(on_gpu(), pinned(0), 0);
  EXPECT_THAT(objection(), HasSubstr("no bytes"));
  copy(on_gpu() + 1, pinned(0));
  EXPECT_THAT(objection(), HasSubstr("leaves its allocation"));
  api.cudaMemcpyAsync(on_gpu(), pinned(0), 64, cudaMemcpyDeviceToHost, stream);
  EXPECT_THAT(objection(), HasSubstr("direction"));
  api.cudaMemcpyPeerAsync(on_gpu(), 1, on_gpu(), 0, 64, stream);
  EXPECT_THAT(objection(), HasSubstr("names GPUs"));
  api.cudaMemsetAsync(on_gpu(), 0, 64, nullptr);
  EXPECT_THAT(objection(), HasSubstr("default stream"));
}

TEST_F(CudaContract, AWaitIsBoundToWhatTheEventHeldThen) {
  std::byte *first = pinned(0), *second = pinned(0);
  cudaStream_t other = new_stream();
  cudaEvent_t event = new_event();
  OK(cudaStreamWaitEvent(other, event, 0));
  OK(cudaStreamQuery(other));
  OK(cudaMemsetAsync(first, 1, 1, stream));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(other, event, 0));
  OK(cudaMemsetAsync(second, 1, 1, stream));
  OK(cudaEventRecord(event, stream));
  OK(cudaEventDestroy(event));
  OK(cudaStreamDestroy(stream));
  OK(cudaStreamSynchronize(other));
  EXPECT_EQ(first[0], std::byte{1});
  EXPECT_EQ(second[0], std::byte{0});
  api.cudaStreamQuery(stream);
  EXPECT_THAT(objection(), HasSubstr("a stream that is destroyed"));
}

TEST_F(CudaContract, AnotherGpusStreamTakesCopiesButNoLaunchesOrRecords) {
  std::byte* block = on_gpu();
  OK(cudaSetDevice(1));
  EXPECT_EQ(launch<write_own_byte>(block), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(api.cudaEventRecord(new_event(), stream), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(copy(on_gpu(), block), cudaSuccess);
  EXPECT_EQ(api.cudaGetLastError(), cudaErrorInvalidResourceHandle);
  OK(cudaGetLastError());
}

TEST_F(CudaContract, AHostFunctionMayNotCallCuda) {
  OK(cudaLaunchHostFunc(
      stream, [](void*) { api.cudaSetDevice(0); }, nullptr));
  EXPECT_THAT(objection(), HasSubstr("from a host function"));
}

TEST_F(CudaContract, OnlyAKernelsFirstUseWaitsForOtherWork) {
  std::byte *target = pinned(0), *block = on_gpu();
  for (const int value : {1, 2}) {
    OK(cudaMemsetAsync(target, value, 1, new_stream()));
    launch<write_own_byte>(block);
    EXPECT_EQ(target[0], std::byte{1});
  }
}

TEST_F(CudaContract, PeerAccessGoesOneWayAndDoesNotCoverPools) {
  const auto from_gpu_1 = [&](std::byte* block, bool enable) {
    OK(cudaStreamSynchronize(stream));
    OK(cudaSetDevice(1));
    if (enable) api.cudaDeviceEnablePeerAccess(0, 0);
    stream = new_stream();
    launch<write_own_byte>(block);
    return objection();
  };
  OK(cudaDeviceEnablePeerAccess(1, 0));
  EXPECT_EQ(api.cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
  EXPECT_THAT(from_gpu_1(on_gpu(), false), HasSubstr("without access"));
  EXPECT_EQ(from_gpu_1(on_gpu(), true), "");
  EXPECT_THAT(from_gpu_1(pooled(), true), HasSubstr("without access"));

  start({.gpus = 2, .peers = 0});
  EXPECT_EQ(api.cudaDeviceEnablePeerAccess(1, 0), cudaErrorInvalidDevice);
  start({.gpus = 2, .most_peers = 0});
  EXPECT_EQ(api.cudaDeviceEnablePeerAccess(1, 0), cudaErrorTooManyPeers);
}

TEST_F(CudaContract, AFreeMustFollowTheWorkHoweverItHappensToBeScheduled) {
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    start({.reuses_addresses = true}, seed);
    std::byte* block = on_gpu();
    OK(cudaMemsetAsync(block, 0, 64, stream));
    if (seed % 2 == 0) machine->drain();
    api.cudaFree(block);
    void* again = nullptr;
    api.cudaMalloc(&again, 64);
    EXPECT_THAT(objection(), HasSubstr("free")) << seed;
  }
  std::byte* block = on_gpu();
  OK(cudaMemsetAsync(block, 0, 64, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaFree(block));
  api.cudaFree(block);
  EXPECT_THAT(objection(), HasSubstr("cudaFree: uses memory that is freed"));
}

TEST_F(CudaContract, PoolMemoryNeedsOrderAtBothEnds) {
  OK(cudaMemsetAsync(pooled(), 0, 64, new_stream()));
  EXPECT_THAT(objection(), HasSubstr("after its allocation"));
  std::byte* block = pooled();
  OK(cudaStreamSynchronize(stream));
  OK(cudaMemsetAsync(block, 0, 64, new_stream()));
  OK(cudaFreeAsync(block, stream));
  EXPECT_THAT(objection(), HasSubstr("free"));
}

TEST_F(CudaContract, AKernelReachesHostMemoryOnlyByItsMappedAddress) {
  alignas(256) std::array<std::byte, 128> bytes{};
  launch<write_own_byte>(bytes.data());
  EXPECT_THAT(objection(), HasSubstr("not mapped"));
  OK(cudaHostRegister(bytes.data(), 32, 0));
  launch<write_own_byte>(bytes.data());
  EXPECT_THAT(objection(), HasSubstr("not mapped"));

  OK(cudaHostRegister(bytes.data(), 32, 0));
  EXPECT_EQ(api.cudaHostRegister(&bytes[31], 8, 0), cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_EQ(copy(on_gpu(), bytes.data()), cudaErrorInvalidValue);
  OK(cudaHostRegister(&bytes[32], 8, 0));
  void* mapped = nullptr;
  OK(cudaHostGetDevicePointer(&mapped, &bytes[1], 0));
  launch<write_own_byte>(static_cast<std::byte*>(mapped));
  EXPECT_EQ(objection(), "");
  EXPECT_EQ(bytes[4], std::byte{7});

  start({.registrations_share_pages = false});
  OK(cudaHostRegister(bytes.data(), 32, 0));
  EXPECT_EQ(api.cudaHostRegister(&bytes[32], 8, 0), cudaErrorHostMemoryAlreadyRegistered);
}

TEST_F(CudaContract, AKernelsFaultsAndRacesAreFlagged) {
  launch<write_word>(on_gpu() + 2, 1);
  EXPECT_THAT(objection(), HasSubstr("misaligned 4-byte"));
  launch<write_word>(on_gpu(6) + 4, 1);
  EXPECT_THAT(objection(), HasSubstr("past the end"));
  launch<read_down_a_column>(nullptr, 2, 128);
  EXPECT_THAT(objection(), HasSubstr("end of shared memory"));
  launch<write_same_byte>(on_gpu());
  EXPECT_THAT(objection(), HasSubstr("race on a byte"));
  launch<read_neighbour>(on_gpu());
  EXPECT_THAT(objection(), HasSubstr("race on a byte"));
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    start({}, seed);
    seed % 2 == 0 ? launch<skip_barrier>(nullptr) : launch<split_barrier>(nullptr);
    EXPECT_THAT(objection(), HasSubstr("barrier that others miss"));
  }
  EXPECT_EQ(launch<write_own_byte>(on_gpu(), 1025), cudaErrorInvalidConfiguration);
}

TEST_F(CudaContract, AFaultIsReportedLateAndThenForEver) {
  bool ran = false;
  EXPECT_EQ(launch<write_word>(on_gpu() + 2, 1), cudaSuccess);
  api.cudaLaunchHostFunc(
      stream, [](void* flag) { *static_cast<bool*>(flag) = true; }, &ran);
  EXPECT_EQ(api.cudaStreamSynchronize(stream), cudaErrorMisalignedAddress);
  api.cudaGetLastError();
  EXPECT_EQ(api.cudaSetDevice(0), cudaErrorMisalignedAddress);
  EXPECT_FALSE(ran);
}

TEST_F(CudaContract, ScatteredAccessesAndSharedBanksAreCounted) {
  machine->traffic.emplace();
  launch<write_a_word_a_sector>(on_gpu(1024), 32);
  launch<read_down_a_column>(nullptr, 32, 4096);
  OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(machine->traffic->bytes, 128);
  EXPECT_EQ(machine->traffic->sectors, 32);
  EXPECT_EQ(machine->traffic->bank_conflicts, 31);
}

TEST_F(CudaContractDeathTest, AForkedChildCannotUseTheRuntime) {
  EXPECT_EXIT(_exit(api.cudaSetDevice(0)), testing::ExitedWithCode(cudaErrorInitializationError),
              "");
}

TEST_F(CudaContractDeathTest, WithoutConcurrentAccessAKernelBarsTheHostFromManagedMemory) {
  start({.concurrent_managed = false});
  void* managed = nullptr;
  OK(cudaMallocManaged(&managed, 64, cudaMemAttachGlobal));
  launch<write_own_byte>(on_gpu());
  EXPECT_DEATH(*static_cast<volatile char*>(managed) = 1, "");
  OK(cudaStreamSynchronize(stream));
  *static_cast<volatile char*>(managed) = 1;
}

}  // namespace
}  // namespace memspace::cuda::sim
