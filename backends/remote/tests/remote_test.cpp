#include <gmock/gmock.h>
#include <memspace/error.h>

#include <cstdlib>

#include "backends/remote/remote.h"
#include "backends/remote/wire.h"
#include "model/text/text.h"

namespace memspace::remote {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

const Topology& usual() {
  static const Topology topology = read_greeting(R"({"version": 1})").topology;
  return topology;
}

bool runs_slow_tests() {
  const char* full = std::getenv("MEMSPACE_FULL");
  return full != nullptr && std::string_view{full} == "1";
}

Capabilities capabilities_of(std::string_view text) { return read_capabilities(text, usual()); }

// A child that greets, reads one request and then runs `script`.
Outcome answered_by(const std::string& script) {
  const auto backend = make_exec_backend(R"(read _; echo '{"version": 1}'; read _; )" + script);
  return backend->apply({op::Host{{Type::f32, {2, 3}}}, Name{1}});
}

TEST(Wire, EveryOpComesBackAsItWasSent) {
  const Program program = parse_program(R"(
h = host s8[2,3] strides=-3,1 misalign=3 data=1,2,3,4,5,6
a = alloc s4[4,8]{0,1:T(2,2)L(64)E(4)S(0)} dev
q = queue dev
x = put h mem mode=may-alias layout={0,1} queue=q host_until=done fail=2
w = wrap x mem
v = view x transpose=1,0
e = record q
wait q e
busy q 1ms x
busy q 2ms until=sync
s = slice x start=0,1 size=1,2
u = update x s start=1,0
r = view x reshape=6
b = view x broadcast=2,2,3
t = view x bitcast=u8
k = view x bitcast=u8[6]
l = view x start=0,2 size=2,2 step=1,-1
sync q
sync
fill x 7
copy h x relayout=no
c = compute x dev widen=s32
d = export x byte_offset=yes
i = import d mode=alias
read x
raw x
describe x
usage
g = host s16[2] byte_strides=3 big_endian=yes readonly=yes data=1,0
m = host pred[2,3] data=0,1,255,0,0,2
z = put x mem convert=c64
copy z x convert=yes at=g axis=1 gather=yes
fill x 7 at=m
p = slice x at=g axis=1
n = view z lazy=conj
o = view z transpose=1,0 part=imag lazy=neg readonly=yes
move z ram
resize z size=7
compiled
end
free x
)",
                                        "test", usual());
  Program received = program;
  for (Step& step : received.steps) {
    step.op = std::get<Op>(read_request(write_request(step.op, usual()), usual()));
  }
  EXPECT_EQ(step_lines(received), step_lines(program));
}

TEST(Wire, ADeviceComesWithItsDefaultSpaceAndUsualValuesAreLeftOut) {
  EXPECT_EQ(write_request(Op{op::Put{Name{1}, DeviceId{1}}, Name{2}}, usual()),
            R"({"op":"put","result":2,"source":1,"space":"mem","device":"dev"})");
}

TEST(Wire, WhatAsksForNothingMoreIsLeftOut) {
  const op::Put put{.source = Name{1}, .place = SpaceId{1}, .host_until = HostUntil::done};
  EXPECT_EQ(write_request(Op{put, Name{2}}, usual()),
            R"({"op":"put","result":2,"source":1,"space":"mem"})");
  EXPECT_THAT(write_request(Op{put, Name{2}, Name{3}}, usual()), HasSubstr("host_until"));
  const op::Alloc alloc{{Type::u8, {2, 3}, {.minor_to_major = {1, 0}}}, SpaceId{1}};
  EXPECT_EQ(write_request(Op{alloc, Name{1}}, usual()),
            R"({"op":"alloc","result":1,"type":"u8","dims":[2,3],"space":"mem"})");
}

TEST(Wire, TheDataOfAHostArrayHasALimit) {
  const auto request = [](std::int64_t count) {
    const op::Host host{{Type::u64, {count}}, SpaceId{}, {Data::Kind::iota}};
    return write_request(Op{host, Name{1}}, usual());
  };
  EXPECT_THAT([&] { request((16 << 20) + 1); },
              ThrowsMessage<InputError>(HasSubstr("at most 128 MiB")));
  if (!runs_slow_tests()) GTEST_SKIP() << "128 MiB of data needs MEMSPACE_FULL=1";
  EXPECT_GT(request(16 << 20).size(), 256 << 20);
}

TEST(Wire, AnOutcomeKeepsAllOfA64BitAddress) {
  const Description sent{{Type::u8, {2}}, SpaceId{1}, {DeviceId{1}}, UINT64_MAX - 1};
  const Outcome received =
      read_outcome(write_outcome({.description = sent}, usual()), usual(), Description{});
  EXPECT_EQ(received.description->address, sent.address);
  EXPECT_EQ(received.description->devices, sent.devices);
  EXPECT_EQ(received.description->shape, sent.shape);
}

TEST(Wire, ARequestThatIsWrongNamesItsKey) {
  for (const auto& [line, words] : std::vector<std::pair<std::string, std::string>>{
           {R"({"op": "fre", "name": 1})", "did you mean 'free'"},
           {R"({"op": "free"})", "\"name\" is missing"},
           {R"({"op": "free", "name": -1})", "\"name\": must be a whole number"},
           {R"({"op": "free", "name": 4294967296})", "from 0 to 4294967295"},
           {R"({"op": "read", "source": 1, "sorce": 1})", "did you mean 'source'"},
           {R"({"op": "fill", "target": 1, "type": "f32", "value": "00"})", "must be 4 bytes"},
           {R"({"op": "fill", "target": 1, "type": "u8", "value": "0"})", "hexadecimal"},
           {R"({"op":"host","result":1,"type":"u8","dims":[2],"space":"ram","data":"00"})",
            "must have 2 elements"},
           {"[]", "not a JSON object"}}) {
    EXPECT_THAT([&line = line] { read_request(line, usual()); },
                ThrowsMessage<InputError>(HasSubstr(words)));
  }
}

TEST(Wire, NestingHasALimit) {
  const auto nested = [](std::size_t depth) {
    return R"({"types":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  EXPECT_THAT([&] { capabilities_of(nested(max_nesting)); },
              ThrowsMessage<InputError>(HasSubstr("must be a string")));
  for (const std::size_t depth : {max_nesting + 1, 200'000}) {
    EXPECT_THAT([&] { capabilities_of(nested(depth)); },
                ThrowsMessage<InputError>(HasSubstr("nests more than 32")));
  }
}

TEST(DeclaredCapabilities, NothingSaidMeansTheCoreForF32) {
  EXPECT_EQ(write_capabilities(capabilities_of("{}"), usual()),
            write_capabilities(Capabilities::core(Type::f32), usual()));
}

TEST(DeclaredCapabilities, TheLevelIsOneUnlessStatedAndNeverAboveTheLatest) {
  EXPECT_EQ(capabilities_of(R"({"declared": {"*": ["basic"]}})").level(), 1);
  EXPECT_EQ(capabilities_of(R"({"level": 99})").level(), latest_level());
  EXPECT_THROW(capabilities_of(R"({"level": 0})"), InputError);
}

TEST(DeclaredCapabilities, NamingAnOpDeclaresItAndUndefinedComesLast) {
  const Capabilities read = capabilities_of(
      R"({"undefined": {"put": ["empty"]}, "declared": {"*": ["empty"], "copy": ["s8"]}})");
  EXPECT_TRUE(read.declares(OpKind::copy, Feature::basic));
  EXPECT_FALSE(read.declares(OpKind::fill, Feature::basic));
  EXPECT_TRUE(read.declares(OpKind::fill, Feature::empty));
  EXPECT_EQ(read.support(OpKind::put, Feature::empty), Support::undefined);
  EXPECT_EQ(read.support(OpKind::copy, Type::s8), Support::declared);
  EXPECT_EQ(read.support(OpKind::put, Type::s8), Support::undeclared);
}

TEST(DeclaredCapabilities, EverySupportSurvivesTheText) {
  Capabilities sent = Capabilities::all();
  sent.set(Feature::basic, Support::undeclared, OpKind::wrap)
      .set(Feature::huge, Support::undeclared, OpKind::put)
      .set(Feature::tiles, Support::undefined)
      .set(Type::f32, Support::undefined, OpKind::put)
      .set(Type::s4, Support::undeclared, OpKind::compute)
      .allow_sharing(SpaceId{0}, SpaceId{1})
      .set_headroom(SpaceId{1}, 99)
      .set_compiled(OpKind::slice);
  const Capabilities received = capabilities_of(write_capabilities(sent, usual()));
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    const auto op = static_cast<OpKind>(i);
    EXPECT_EQ(received.compiled(op), sent.compiled(op));
    for (std::size_t j = 0; j < feature_count; ++j) {
      EXPECT_EQ(received.support(op, Feature(j)), sent.support(op, Feature(j)));
    }
    for (std::size_t j = 0; j < type_count; ++j) {
      EXPECT_EQ(received.support(op, Type(j)), sent.support(op, Type(j)));
    }
  }
  EXPECT_TRUE(received.can_share(SpaceId{0}, SpaceId{1}));
  EXPECT_FALSE(received.can_share(SpaceId{1}, SpaceId{0}));
  EXPECT_EQ(received.headroom(SpaceId{1}), 99);
}

TEST(Exec, AnEmptyReplyMeansThatTheResultIsAsAskedFor) {
  const Outcome outcome = answered_by("echo {}");
  ASSERT_TRUE(outcome.ok());
  EXPECT_EQ(outcome.description->shape, (Shape{Type::f32, {2, 3}}));
  EXPECT_EQ(outcome.description->address, std::nullopt);
}

TEST(Exec, AReplyMayEndInCrLf) { EXPECT_TRUE(answered_by(R"(printf '{}\r\n')").ok()); }

TEST(Exec, ALineHasALimit) {
  if (!runs_slow_tests()) GTEST_SKIP() << "a line of 512 MiB needs MEMSPACE_FULL=1";
  const auto line_of = [](std::size_t bytes) {
    return answered_by("printf {}; head -c " + std::to_string(bytes - 2) +
                       " /dev/zero | tr '\\0' ' '; echo");
  };
  EXPECT_TRUE(line_of(max_line_bytes).ok());
  EXPECT_THAT(line_of(max_line_bytes + 1).message, HasSubstr("more than 512 MiB"));
}

TEST(Exec, AChildMayBeSlowToStartUpToALimit) {
  const std::string slow = R"(read _; sleep 0.3; echo '{"version": 1}')";
  EXPECT_NO_THROW(make_exec_backend(slow));
  EXPECT_THAT([&] { make_exec_backend(slow, 50ms); },
              ThrowsMessage<Unavailable>(HasSubstr("gave no answer in 0.05 s")));
}

TEST(Exec, AChildThatMisbehavesIsBrokenAndSaysHow) {
  for (const auto& [script, words] : std::vector<std::pair<std::string, std::string>>{
           {"exit 7", "exited with status 7"},
           {"kill -KILL $$", "killed by signal 9"},
           {"echo loading", "answered `loading`, but each request gets one line of JSON"},
           {R"(env printf '{}\n{}\n')", "each request gets one line"},
           {"echo '{oops'", "it is not JSON"},
           {R"(echo '{"adress": 1}')", "did you mean 'address'"},
           {R"(echo '{"space": "hbm"}')", "'hbm' is unknown"},
           {R"(echo '{"layout": {"minor_to_major": [0, 0]}}')", "answered"},
           {R"(echo '{"layout": {"strides": [1]}}')", "one step for each axis"},
           {R"(echo '{"usage": [1]}')", "each of the 2 spaces"},
           {R"(echo '{"broken": "lost the device"}')", "lost the device"}}) {
    const Outcome outcome = answered_by(script);
    EXPECT_EQ(outcome.status, Status::broken) << script;
    EXPECT_THAT(outcome.message, HasSubstr(words));
  }
}

TEST(Exec, AChildThatDoesNotStartIsUnavailableWithTheEndOfItsErrors) {
  EXPECT_THAT([] { make_exec_backend("seq 100000 >&2; exit 4"); },
              ThrowsMessage<Unavailable>(AllOf(HasSubstr("status 4"), HasSubstr("\n100000"),
                                               ::testing::Not(HasSubstr("\n50000\n")))));
  EXPECT_THAT([] { make_exec_backend(R"(echo '{"version": 2, "new": 1}')"); },
              ThrowsMessage<Unavailable>(HasSubstr("speaks version 2")));
  EXPECT_THAT([] { make_exec_backend(R"(echo '{"version": 1, "unavailable": "no card"}')"); },
              ThrowsMessage<Unavailable>(HasSubstr("no card")));
}

TEST(Exec, AResetReplacesAChildThatHasDied) {
  const auto backend = make_exec_backend(R"(read _; echo '{"version": 1}'
    while read line; do case $line in *usage*) exit 1;; *) echo {};; esac; done)");
  EXPECT_EQ(backend->apply({op::Usage{}}).status, Status::broken);
  EXPECT_EQ(backend->apply({op::Sync{}}).status, Status::broken);
  backend->reset(0);
  EXPECT_TRUE(backend->apply({op::Sync{}}).ok());
}

TEST(Exec, ARequestLargerThanAnyBufferGetsThrough) {
  const auto backend = make_exec_backend(
      R"(read _; echo '{"version": 1}'; printf '{"refused": "%s"}\n' $(head -n 1 | wc -c))");
  const Op host{op::Host{{Type::u8, {1 << 20}}, SpaceId{}, {Data::Kind::iota}}, Name{1}};
  EXPECT_EQ(backend->apply(host).message, std::to_string(write_request(host, usual()).size() + 1));
}

}  // namespace
}  // namespace memspace::remote
