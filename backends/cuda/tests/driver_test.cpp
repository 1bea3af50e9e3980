// The driver under the runtime and the judge: right as it is, and caught when it is made wrong.
#include <gmock/gmock.h>
#include <memspace/error.h>

#include <cstring>
#include <utility>

#include "backends/cuda/backends.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/sim/machine.h"
#include "model/judge/runner.h"
#include "model/text/text.h"

namespace memspace::cuda {

Kernels kernels_without_barriers();

namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const Api& simulated = sim::simulated_api();

// Every kind of memory, and two GPUs.
Topology every_kind() {
  return Topology::parse(R"(
version: 1
name: every-kind
devices:
  - {name: cpu, kind: cpu, default: ram}
  - {name: gpu$i, count: 2, kind: gpu, default: hbm$i}
spaces:
  - {name: ram, kind: unpinned_host, devices: [cpu]}
  - {name: mapped, kind: unpinned_host, devices: [cpu, gpu1]}
  - {name: pinned, kind: pinned_host, devices: [cpu, gpu*]}
  - {name: hbm$i, count: 2, kind: device, devices: [gpu$i]}
  - {name: pool, kind: device, alignment: 1 KiB, devices: [gpu*]}
  - {name: both, kind: device, devices: [cpu, gpu0]}
switches:
  - {name: bus}
links:
  - {between: [ram, bus]}
  - {between: [mapped, bus]}
  - {between: [pinned, bus]}
  - {between: [hbm$i, bus], count: 2}
  - {between: [pool, bus]}
  - {between: [both, bus]}
)",
                         "test");
}

constexpr const char* tour = R"(
h = host u32[20,24] data=iota
a = put h hbm0 layout={1,0}
q0 = queue gpu0
q1 = queue gpu1
busy q0 1ms until=sync
b = put a hbm0 layout={0,1} queue=q0
e = record q0
wait q1 e
c = put b pool layout={1,0} queue=q1
free b
d = compute c gpu1 widen=u64 queue=q1
m = put d mapped layout={0,1} queue=q1
n = compute m gpu1 queue=q1
p = put n pinned queue=q1
u = put p both queue=q1
r = put u ram queue=q1
fill c 0 queue=q1
sync q1
s = compute u cpu
read r
read s
read c
usage
)";

// What the judge says of the first schedule under which the program fails; empty if none does.
std::string first_failure(const Api& api, const char* text = tour, std::uint64_t schedules = 32) {
  Program program = parse_program(text, "test", every_kind());
  const auto backend =
      make_runtime(program.topology, make_simulated_driver_on(api, program.topology));
  Runner runner{*backend};
  for (program.schedule = 0; program.schedule < schedules; ++program.schedule) {
    const Verdict verdict = runner.run(program);
    if (!verdict.failures.empty()) return verdict.failures.front().message;
    for (const Fate& fate : verdict.fates) EXPECT_EQ(fate.kind, Fate::Kind::done);
  }
  return {};
}

TEST(CudaDriver, ToursEveryKindOfMemoryOnEveryKindOfHardware) {
  EXPECT_EQ(first_failure(simulated, tour, 300), "");
}

TEST(CudaDriver, ReachesBothEndsOfAHugeBuffer) {
  EXPECT_EQ(first_failure(simulated, R"(
x = alloc u8[3,4294967296] hbm0
v = view x size=3,4 start=0,4294967290
h = host u8[3,4] data=iota
copy h v
y = compute v gpu0
read y
)"),
            "");
}

TEST(CudaFaultyDriver, ThatDropsAStreamWaitIsCaught) {
  Api api = simulated;
  api.cudaStreamWaitEvent = [](cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; };
  EXPECT_NE(first_failure(api, tour, 1), "");
}

TEST(CudaFaultyDriverDeathTest, ThatDereferencesDeviceMemoryOnTheHostIsCaught) {
  Api api = simulated;
  api.cudaMemcpyAsync = [](void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                           cudaStream_t) {
    std::memcpy(to, from, bytes);
    return cudaSuccess;
  };
  EXPECT_DEATH(first_failure(api), "");
}

TEST(CudaFaultyDriver, ThatFreesUnderPendingWorkIsCaught) {
  Api api = simulated;
  api.cudaEventQuery = [](cudaEvent_t) { return cudaSuccess; };
  EXPECT_THAT(first_failure(api, R"(
x = alloc u8[4] hbm0
q = queue gpu0
fill x 1 queue=q
free x
sync q
usage
y = alloc u8[4] hbm0
)"),
              HasSubstr("frees memory without being ordered after the work"));
}

TEST(CudaFaultyDriver, ThatOmitsABarrierIsCaught) {
  Api api = simulated;
  api.kernels = kernels_without_barriers();
  EXPECT_THAT(first_failure(api), HasSubstr("a barrier is missing"));
}

TEST(CudaFaultyDriver, ThatMakesAMisalignedAccessIsCaught) {
  Api api = simulated;
  api.kernels.fill_units[0] = api.kernels.fill_units[2];
  EXPECT_THAT(first_failure(api, "x = alloc u8[16] hbm0\nfill x 1 start=1 size=2\n"),
              HasSubstr("misaligned 4-byte access"));
}

TEST(CudaFaultyDriver, ThatAssumesTheCurrentDeviceIsCaught) {
  Api api = simulated;
  api.cudaSetDevice = [](int gpu) {
    static int assumed = 0;
    return std::exchange(assumed, gpu) == gpu ? cudaSuccess : simulated.cudaSetDevice(gpu);
  };
  EXPECT_NE(first_failure(api), "");
}

TEST(CudaFaultyDriver, ThatLeaksAnEventIsCaught) {
  Api api = simulated;
  api.cudaEventDestroy = [](cudaEvent_t) { return cudaSuccess; };
  EXPECT_THAT(first_failure(api), HasSubstr("leaked"));
}

TEST(CudaFaultyDriver, ThatLeavesAnErrorBehindIsCaught) {
  Api api = simulated;
  api.cudaGetLastError = [] { return cudaSuccess; };
  EXPECT_THAT(first_failure(api, tour, 300), HasSubstr("left for cudaGetLastError"));
}

TEST(CudaDriver, RemarksNameTheSimulationAndTheMapping) {
  const Remarks remarks = make_simulated_driver(every_kind())->remarks();
  EXPECT_THAT(remarks.lines.front(), HasSubstr("not a GPU"));
  EXPECT_THAT(remarks.lines.back(), HasSubstr("pool is device memory of GPU 0 with peer access for "
                                              "GPU 1, both is managed memory"));
  EXPECT_THAT(remarks.emulated_rules, Not(Contains("space.shared")));
}

// The driver as it is on a real runtime, with a simulated one in its place.
class CudaOnHardware : public testing::Test {
 protected:
  std::unique_ptr<Driver> driver_on(const sim::Hardware& hardware) {
    entered_.reset();
    entered_.emplace(machine.emplace(hardware, 0));
    api_.simulated = false;
    return make_driver(api_, every_kind());
  }
  std::optional<sim::Machine> machine;

 private:
  Api api_ = simulated;
  std::optional<sim::Machine::Entered> entered_;
};

constexpr SpaceId pinned_space{2}, hbm0_space{3}, managed_space{6};

TEST_F(CudaOnHardware, WithNoGpuSaysWhy) {
  for (const auto& [error, why] :
       {std::pair{cudaErrorInsufficientDriver, "driver is missing"},
        std::pair{cudaErrorStubLibrary, "stub"}, std::pair{cudaErrorNoDevice, "shows no device"}}) {
    const sim::Hardware hardware{.start_error = error};
    EXPECT_THAT([&] { driver_on(hardware); }, ThrowsMessage<Unavailable>(HasSubstr(why)));
  }
}

TEST_F(CudaOnHardware, WithTooFewGpusSaysWhichDevicesShareOne) {
  const Remarks remarks = driver_on({.gpus = 1})->remarks();
  EXPECT_THAT(remarks.lines.front(), HasSubstr("is shared by gpu0, gpu1"));
  EXPECT_THAT(remarks.emulated_rules, Contains("space.shared"));
}

TEST_F(CudaOnHardware, NeverAsksForMoreThanIsSafe) {
  constexpr std::uint64_t mebibyte = 1 << 20;
  const auto driver = driver_on({.memory_bytes = 64 * mebibyte});
  Capabilities capabilities = Capabilities::all();
  driver->withdraw(capabilities);
  EXPECT_EQ(capabilities.support(OpKind::alloc, Feature::huge), Support::undefined);
  EXPECT_EQ(driver->allocate({hbm0_space, 65 * mebibyte}), nullptr);
  EXPECT_EQ(machine->last_error, cudaSuccess);
  EXPECT_NE(driver->allocate({managed_space, 20 * mebibyte}), nullptr);
  EXPECT_EQ(driver->allocate({managed_space, 20 * mebibyte}), nullptr);
}

TEST_F(CudaOnHardware, NeverLocksMostOfTheHostsMemory) {
  EXPECT_EQ(driver_on({})->allocate({pinned_space, std::uint64_t{1} << 42}), nullptr);
}

TEST_F(CudaOnHardware, OutlivesTheRuntimeQuietly) {
  auto driver = driver_on({});
  const Allocation request{hbm0_space, 16};
  std::byte* block = driver->allocate(request);
  driver->create_stream(DeviceId{1});
  machine->unloading = true;
  EXPECT_NO_THROW(driver->release(block, request));
  driver.reset();
}

}  // namespace
}  // namespace memspace::cuda
