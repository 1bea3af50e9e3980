// Which rule the judge takes to be held or broken.
#include <gmock/gmock.h>

#include <map>

#include "model/tests/strayer.h"
#include "topology/support/every.h"

namespace memspace {
namespace {

struct Traces {
  const char* rule;
  const char* shown;  // holds if the backend does as asked, and is broken if it strays
  // Strays unseen, or never puts the rule to the test. Null: `shown`, with no descriptions.
  const char* hidden = nullptr;
};

// clang-format off
constexpr std::array<Traces, rule_count> traces{{
  {"copy.fresh", "x = put h ram => x = put h ram mode=alias"},
  {"space.shared", "x = put h pool; y = compute x gpu1 => refuse", "x = put h hbm1; y = compute x gpu1"},
  {"copy.context", "contexts; x = put h hbm0; y = alloc s32[4] hostmem; copy x y => nothing; read y",
   "contexts; x = put h hbm0; y = alloc s32[4] hostmem; copy x y => nothing; fill y 1; read y"},
  {"space.placed", "x = put h hbm0 => x = put h hbm1"},
  {"layout.offload", "x = alloc s32[4] hbm0; copy h x relayout=no => refuse",
   "g = host s32[4]; copy h g relayout=no"},
  {"copy.anywhere", "x = put h hbm0; y = put x hbm1 => refuse", "g = host s32[4]; copy h g"},
  {"copy.values", "x = alloc s32[4] hbm0; copy h x => nothing; read x", "g = host s32[4]; copy h g; read g"},
  {"copy.bounds", "x = put h hbm0; fill x 9 size=2 => fill x 9; read x",
   "x = alloc s32[4] hbm0; fill x 9 size=2 => fill x 9; read x"},
  {"copy.overlap", "x = put h hbm0; copy x x size=3 to=1 => fill x 1; read x", "copy h h size=3 to=1; read h"},
  {"data.values", "x = put h hbm0; fill x 9 => fill x 8; read x", "fill h 9; x = put h hbm0; read x"},
  {"alias.honest", "x = put h ram mode=may-alias => misplace", "e = host s32[0]; x = put e ram mode=may-alias"},
  {"alias.required", "x = put h ram mode=alias => x = put h ram"},
  {"alias.donate", "x = put h hbm0; v = view x size=4; y = put x hbm0 mode=donate => y = put x hbm0 mode=alias"},
  {"view.elements", "x = put h hbm0; v = view x size=2 => v = view x size=2 start=1; read v",
   "v = view h size=2; x = put v hbm0; read x"},
  {"space.access", "x = put h hbm0; y = compute x gpu1 => y = compute x gpu0", "x = put h hbm0; read x"},
  {"space.capacity", "x = alloc s32[4] hbm0; usage => nothing", "usage"},
  {"layout.honest", "m = view h reshape=2,2; x = put m hbm0 => transpose; raw x",
   "m = view h reshape=2,2; x = put m hbm0 => transpose; read x"},
  {"layout.equivalent", "g = host s32[1,4] strides=0,1; x = alloc s32[1,4] ram; copy g x relayout=no => refuse",
   "x = alloc s32[4] ram; copy h x relayout=no"},
  {"layout.clamp", "x = slice h hbm0 size=2 start=9 => x = slice h hbm0 size=2; read x", "fill h 9 size=2 start=9; read h"},
  {"life.held", "x = put h hbm0; v = view x size=2; free x => fill x 0; read v", "v = view h size=2; free h; read v"},
  {"life.released", "x = put h ram mode=alias; free h; free x => leak; usage", "free h; usage"},
  {"life.dead", "x = put h hbm0; free x => nothing; read x", "free h; read h"},
  {"order.queue", "x = put h hbm0; q = queue gpu0; fill x 1 queue=q => late; fill x 2 queue=q; sync; read x",
   "x = put h hbm0; q = queue gpu0; fill x 1 queue=q => late; fill x 2 queue=q; sync; read h"},
  {"order.event", "x = put h hbm0; q = queue gpu0; r = queue gpu1; fill x 1 queue=q => late; e = record q; wait r e; y = put x hbm1 queue=r; sync; read y",
   "x = put h hbm0; q = queue gpu0; r = queue gpu1; e = record q; wait r e; y = put x hbm1 queue=r; sync; read y"},
  {"order.implicit", "x = put h hbm0; q = queue gpu0; r = queue gpu0; fill x 1 queue=q => late; d = export x queue=r; y = import d mode=copy queue=r; sync; read y",
   "x = put h hbm0; r = queue gpu0; d = export x queue=r; y = import d mode=copy queue=r; sync; read y"},
  {"order.host", "x = alloc s32[4] hbm0; q = queue gpu0; copy h x queue=q => late; fill h 9; sync; read x",
   "x = alloc s32[4] hbm0; q = queue gpu0; copy h x queue=q => late; fill h 9; sync; read h"},
  {"error.refused", "x = alloc f32[4] hbm0; copy h x => nothing", "g = host f32[4]; copy h g"},
  {"error.clean", "x = put h hbm0; fill x 9 fail=1 => regret; read x", "x = put h hbm0 fail=1; read h"},
  {"error.survives", "x = put h hbm0 => crash", "read h"},
  {"limits.size", "x = alloc s32[0] hbm0 => refuse", "e = host s32[0]; read e"},
  {"copy.convert", "x = alloc f32[4] hbm0; fill x 9; copy h x convert=yes => nothing; read x",
   "n = host f32[1] data=nan; x = put n hbm0 convert=s32; read x"},
  {"access.readonly", "x = put h hbm0; v = view x readonly=yes; fill v 9 => fill x 9",
   "v = view h readonly=yes; x = put v hbm0; fill x 9; read x"},
  {"compile.same", "x = put h hbm0; compiled; fill x 9; end => forget; read x",
   "x = put h hbm0; compiled; fill x 9; end => forget; read h"},
  {"shard.values", "x = put h device sharding={devices=[2]0,1} => x = put h device sharding={devices=[2]1,0}; read x",
   "x = put h device sharding={devices=[2]0,1}; describe x"},
}};
// clang-format on

class EachRule : public testing::TestWithParam<Rule> {
 protected:
  const Traces& its = traces[index_of(GetParam())];
};

TEST_P(EachRule, HoldsWhereTheBackendDoesAsAsked) {
  ASSERT_EQ(its.rule, to_string(GetParam()));
  EXPECT_EQ(Strayer(its.shown, {.strays = false}).answer(GetParam()), "held");
}

TEST_P(EachRule, IsBrokenWhereItStrays) {
  EXPECT_EQ(Strayer(its.shown, {}).answer(GetParam()), std::string{"broke "} + its.rule);
}

TEST_P(EachRule, DoesNotCountWhereNothingCouldShow) {
  Strayer backend{its.hidden != nullptr ? its.hidden : its.shown, {.terse = its.hidden == nullptr}};
  EXPECT_EQ(backend.answer(GetParam()), "unobservable");
}

INSTANTIATE_TEST_SUITE_P(Judge, EachRule, testing::ValuesIn(every<Rule>(rule_count)),
                         [](const auto& one) {
                           std::string name{to_string(one.param)};
                           return name.replace(name.find('.'), 1, "_");
                         });

TEST(Judge, EveryAspectHasARuleToBlame) {
  const Space space;
  for (std::size_t i = 0; i < judging::aspect_count; ++i) {
    EXPECT_NO_THROW(rule_broken(static_cast<judging::Aspect>(i), {.from = &space, .to = &space}))
        << i;
  }
}

TEST(Judge, AWriteShowsThatACopyIsFreshWhereNoAddressDoes) {
  const char* trace = "x = put h ram => x = put h ram mode=alias; fill x 9; read h";
  EXPECT_EQ(Strayer(trace, {.strays = false, .terse = true}).answer(Rule::copy_fresh), "held");
  EXPECT_EQ(Strayer(trace, {.terse = true}).answer(Rule::copy_fresh), "broke copy.fresh");
}

TEST(Judge, ValuesDoNotCountUnlessTheyAreDefinedAndLookedAt) {
  for (const char* trace :
       {"x = alloc s32[4] hbm0; copy x h size=2; read h",
        "x = alloc s32[4] hbm0; copy h x; fill x 9; read x",
        "x = alloc s32[4] hbm0; fill x 9; copy h x size=2; v = view x size=2 start=2; read v",
        "e = host s32[0]; x = put e hbm0; read x"}) {
    EXPECT_EQ(Strayer(trace, {}).answer(Rule::copy_values), "unobservable") << trace;
  }
}

TEST(Judge, ARefusalOfWhatIsNotDeclaredCountsForNothing) {
  Strayer::Options options;
  options.capabilities.set(Feature::basic, Support::undeclared, OpKind::fill);
  EXPECT_EQ(
      Strayer("x = put h hbm0; fill x 9 => refuse; read x", options).answer(Rule::error_clean),
      "unobservable");
}

TEST(Judge, AnOptionThatMeansNothingIsKeptFromABackendThatLacksIt) {
  Strayer::Options options{.edit = [](const Op& op, Outcome& outcome) {
    if ((op.as<op::Put>() && op.as<op::Put>()->host_until == HostUntil::done) ||
        (op.as<op::Copy>() && op.as<op::Copy>()->host_until == HostUntil::done) ||
        (op.as<op::Export>() && op.as<op::Export>()->null_pointer)) {
      outcome = Outcome::refusal("unknown option");
    }
  }};
  const char* trace =
      "q = queue gpu0; x = put h hbm0 host_until=done; y = put x hbm1 host_until=done queue=q;"
      "copy y h host_until=done queue=q; sync; read h; d = export x null_pointer=yes";
  EXPECT_EQ(Strayer(trace, options).answer(Rule::copy_values), "broke copy.anywhere");
  options.capabilities.set(Feature::host_until_done, Support::undeclared)
      .set(Feature::null_pointer, Support::undeclared);
  EXPECT_EQ(Strayer(trace, options).answer(Rule::copy_values), "held");
}

TEST(Judge, AStallUntilSyncIsATimedOneForABackendThatLacksIt) {
  Strayer::Options options{.edit = [](const Op& op, Outcome& outcome) {
    if (op.as<op::Busy>() && op.as<op::Busy>()->until_sync) outcome = Outcome::refusal("unknown");
  }};
  const char* trace = "q = queue gpu0; busy q 1ms until=sync; x = put h hbm0 queue=q; sync; read x";
  EXPECT_EQ(Strayer(trace, options).answer(Rule::order_queue), "broke order.queue");
  options.capabilities = Capabilities::all(1);
  EXPECT_EQ(Strayer(trace, options).answer(Rule::order_queue), "held");
}

TEST(Judge, AnEmptyViewMayHoldItsStorageOrNot) {
  for (const char* size : {"0", "1"}) {
    const std::string view = std::string{"x = put h hbm0; v = view x size="} + size + ";";
    std::optional<std::uint64_t> address;
    const std::map<std::string, std::function<void(const Op&, Outcome&)>> lets_go{
        {view + "free x; usage",
         [](const Op&, Outcome& outcome) { std::ranges::fill(outcome.usage, 0); }},
        {view + "free x; y = alloc s32[4] hbm0",
         [&](const Op& op, Outcome& outcome) {
           if (op.as<op::Put>()) address = outcome.description->address;
           if (op.as<op::Alloc>()) outcome.description->address = address;
         }},
        {view + "y = put x hbm0 mode=donate",
         [&](const Op& op, Outcome& outcome) {
           if (op.as<op::Put>() && op.as<op::Put>()->mode == Mode::copy)
             address = outcome.description->address;
           if (op.as<op::Put>()) outcome.description->address = address;
         }},
        {std::string{"x = put h ram mode=alias; v = view x size="} + size + "; free x; free h",
         [](const Op& op, Outcome& outcome) {
           if (op.as<op::Free>() && op.as<op::Free>()->name == Name{0})
             outcome.released = {Name{0}};
         }}};
    for (const auto& [trace, edit] : lets_go) {
      EXPECT_EQ(Strayer(trace, {}).answer(Rule::error_survives), "held") << trace;
      EXPECT_EQ(Strayer(trace, {.edit = edit}).answer(Rule::error_survives) == "held", *size == '0')
          << trace;
    }
  }
}

TEST(Judge, ACopyOfABroadcastMayRepeatAnElementWhereBuffersAreNeverWritten) {
  Strayer::Options options{.edit = [](const Op& op, Outcome& outcome) {
    if (op.as<op::Put>()) outcome.description->shape.layout.strides = {0, 1};
  }};
  const char* broadcast = "b = view h broadcast=2,4; x = put b hbm0; read x";
  EXPECT_EQ(Strayer(broadcast, options).answer(Rule::copy_values), "broke layout.honest");
  options.capabilities.set(Feature::into_buffer, Support::undeclared);
  EXPECT_EQ(Strayer(broadcast, options).answer(Rule::copy_values), "held");
  EXPECT_EQ(Strayer("m = view h reshape=2,2; x = put m hbm0", options).answer(Rule::copy_values),
            "broke layout.honest");
}

TEST(Judge, AMaskMayLeaveFewerAxesWhereBuffersAreNeverWritten) {
  Strayer::Options options{.edit = [](const Op& op, Outcome& outcome) {
    if (op.as<op::Slice>()) outcome.description->shape.layout.strides = {1};
  }};
  options.capabilities.set(Feature::into_buffer, Support::undeclared);
  const char* masked =
      "g = host s32[0,2] strides=0,0; m = host pred[0,2]; x = slice g hbm0 at=m;"
      "y = put h hbm0; read y";
  EXPECT_EQ(Strayer(masked, options).answer(Rule::copy_values), "held");
}

TEST(Judge, AFaultThatShowsWithoutTheCompilerIsNotBlamedOnIt) {
  EXPECT_EQ(Strayer("x = put h hbm0; compiled; fill x 9 => fill x 8; end; read x", {})
                .answer(Rule::compile_same),
            "broke data.values");
}

TEST(Judge, WhatIsReadWronglyThroughALazyViewIsNotBlamedOnItsWriter) {
  for (const char* trace : {"x = put h hbm0; v = view x lazy=neg; read v => read x",
                            "x = put h hbm0; v = view x lazy=neg; y = put v hbm0 mode=may-alias;"
                            "fill x 9; read y => read x"}) {
    EXPECT_EQ(Strayer(trace, {}).answer(Rule::view_elements), "broke view.elements") << trace;
  }
}

TEST(Judge, ACompilerMayRoundLessOften) {
  const auto answer = [](const std::string& value, const std::string& op) {
    const std::string start = "g = host f32[1] data=" + value + "; x = put g hbm0; compiled;";
    return Strayer(start + op + "; end; read y", {.strays = false}).answer(Rule::compile_same);
  };
  for (const char* op : {"y = compute x gpu0", "y = put x hbm0 convert=f16"}) {
    EXPECT_EQ(answer("0.5", op), "held") << op;
    EXPECT_EQ(answer("0.1", op), "unobservable") << op;
  }
}

TEST(Judge, TheEndOfAGroupMayBeRefusedOnlyIfOneOfItsOpsMay) {
  const auto answer = [](const std::string& inside) {
    return Strayer("x = put h hbm0; compiled;" + inside + "; end => refuse; read x", {})
        .answer(Rule::error_survives);
  };
  EXPECT_EQ(answer("fill x 9"), "broke compile.same");
  EXPECT_EQ(answer("copy x x size=3 to=1"), "held");
}

TEST(Judge, ACompilerMayChangeOnlyALayoutThatWasOpen) {
  const auto answer = [](const std::string& layout, bool tells) {
    const auto edit = [tells, made = Name{}](const Op& op, Outcome& outcome) mutable {
      if (op.as<op::Put>() != nullptr) made = *op.result;
      if (op.as<op::End>() != nullptr && tells) outcome.relaid = {made, Name{99}};
      if (op.as<op::Describe>() != nullptr)
        outcome.description->shape.layout.minor_to_major = {0, 1};
    };
    return Strayer("x = alloc s32[2,2] hbm0; compiled; y = put x hbm0 mode=copy" + layout +
                       "; end; describe y",
                   {.edit = edit})
        .answer(Rule::error_survives);
  };
  EXPECT_EQ(answer("", true), "held");
  EXPECT_THAT(answer("", false), testing::StartsWith("broke"));
  EXPECT_THAT(answer(" layout={1,0}", true), testing::StartsWith("broke"));
}

TEST(Judge, OtherHoldersMayMoveAlongUnlessTheBackendDetaches) {
  std::uint64_t address = 0;
  Strayer::Options options{.edit = [&](const Op& op, Outcome& outcome) {
    if (op.as<op::Put>()) address = *outcome.description->address;
    if (op.as<op::Resize>()) outcome.description->address = address;
  }};
  const std::string trace = "x = put h hbm0; v = view x size=2; resize x size=3; read v; read x";
  EXPECT_EQ(Strayer(trace, options).answer(Rule::life_held), "broke copy.fresh");
  options.capabilities.set(Feature::detaches, Support::undeclared);
  EXPECT_EQ(Strayer(trace, options).answer(Rule::life_held), "held");
  EXPECT_THAT(Strayer(trace + "; fill x 1", options).answer(Rule::life_held),
              testing::HasSubstr("did not say"));
}

TEST(Judge, AnotherLayoutShowsACopyWhereNoAddressDoes) {
  const auto no_address = [](const Op&, Outcome& outcome) {
    if (outcome.description) outcome.description->address.reset();
  };
  EXPECT_EQ(
      Strayer("m = view h reshape=2,2; x = put m ram mode=may-alias => x = put m ram layout={0,1};"
              "read x",
              {.edit = no_address})
          .answer(Rule::copy_values),
      "held");
}

TEST(Judge, AnInexactConversionIsComparedOnlyWherePromised) {
  for (const auto& [promise, value] : {std::pair{Feature::convert_wraps, "s32[1] data=300"},
                                       std::pair{Feature::convert_rounds, "f32[1] data=2.5"}}) {
    const std::string trace = std::string{"g = host "} + value +
                              "; x = alloc u8[1] hbm0; copy g x convert=yes => fill x 255; read x";
    Strayer::Options options;
    EXPECT_EQ(Strayer(trace, options).answer(Rule::copy_convert), "broke copy.convert");
    options.capabilities.set(promise, Support::undeclared);
    EXPECT_EQ(Strayer(trace, options).answer(Rule::copy_convert), "unobservable");
  }
}

TEST(Judge, ARefusalOfTheLastSyncIsAFailure) {
  const auto refuses = [](const Op& op, Outcome& outcome) {
    if (op.as<op::Sync>()) outcome = Outcome::refusal("device lost");
  };
  EXPECT_EQ(Strayer("q = queue gpu0; x = put h hbm0 queue=q", {.edit = refuses})
                .answer(Rule::order_queue),
            "broke order.queue");
}

TEST(Judge, SeesACopyThatSharesAHostArrayWithByteStrides) {
  std::uint64_t address = 0;
  const auto shares = [&](const Op& op, Outcome& outcome) {
    if (op.as<op::Host>()) address = *outcome.description->address;
    if (op.as<op::Put>()) outcome.description->address = address;
  };
  EXPECT_EQ(Strayer("g = host s32[2] byte_strides=4; x = put g ram", {.edit = shares})
                .answer(Rule::copy_fresh),
            "broke copy.fresh");
}

TEST(Judge, LooksAtEachShard) {
  using Edit = void (*)(Outcome&);
  const std::string trace = "x = put h device sharding={replicated}; y = put x device; read y";
  const auto answer = [&](Name name, Edit edit) {
    const auto in_place = [&](const Op& op, Outcome& outcome) {
      if (op.result.value_or(Name{9}) == name && !outcome.shards.empty()) edit(outcome);
    };
    return Strayer(trace, {.edit = in_place}).answer(Rule::shard_values);
  };
  const Name copy{2}, reads{9};
  EXPECT_EQ(answer(copy, [](Outcome& o) { std::swap(o.shards[0], o.shards[1]); }), "held");
  EXPECT_EQ(answer(copy, [](Outcome& o) { o.shards.pop_back(); }), "broke shard.values");
  EXPECT_EQ(answer(copy, [](Outcome& o) { o.shards[1].start = Dims{1}; }), "broke shard.values");
  EXPECT_EQ(answer(copy, [](Outcome& o) { o.shards[1].description->space = SpaceId{}; }),
            "broke space.placed");
  EXPECT_EQ(answer(copy,
                   [](Outcome& o) {
                     o.shards[1].description->address = o.shards[0].description->address;
                   }),
            "broke copy.fresh");
  // One replica is wrong, though the array reads well; and the other way about.
  EXPECT_EQ(answer(reads, [](Outcome& o) { o.shards[1].bytes->front() = std::byte{9}; }),
            "broke shard.values");
  EXPECT_EQ(answer(reads, [](Outcome& o) { o.bytes.front() = std::byte{9}; }),
            "broke shard.values");
}

TEST(Judge, FindsAnOverlapAmongManyBuffers) {
  std::string trace = "x = alloc u8[5000] hbm0;";
  for (int i = 0; i < 50; ++i) trace += "y = put h hbm0;";
  std::uint64_t inside = 0;
  const auto overlaps = [&](const Op& op, Outcome& outcome) {
    if (op.as<op::Alloc>()) inside = *outcome.description->address + 4096;
    if (op.as<op::Slice>()) outcome.description->address = inside;
  };
  const std::string last = "z = slice h hbm0 size=2";
  EXPECT_EQ(Strayer(trace + last, {.edit = overlaps}).answer(Rule::copy_fresh), "broke copy.fresh");
  EXPECT_EQ(Strayer(trace + "free x;" + last, {.edit = overlaps}).answer(Rule::copy_fresh), "held");
}

}  // namespace
}  // namespace memspace
