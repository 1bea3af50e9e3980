// Reading and checking HLO modules.
#include <gmock/gmock.h>

#include "model/hlo/check.h"
#include "model/hlo/transfers.h"
#include "model/tests/reading.h"

namespace memspace::hlo {
namespace {

using testing::HasSubstr;

std::string sample_module(const std::string& name) {
  return read_text("model/tests/data/hlo/" + name, max_file_bytes);
}

std::string entry_of(const std::string& body) { return "ENTRY main {\n" + body + "\n}\n"; }

// "name: attribute" for each error, then "name from>to bytes" for each transfer.
std::string findings_in(const std::string& text) {
  const Module module = read_module(text, "m.hlo");
  const Report report = check(module);
  std::ostringstream out;
  for (const Violation& error : report.errors) {
    out << error.instruction->name << ": " << error.mismatch.attribute << ";";
  }
  for (const auto& [instruction, computation, from, to, bytes] : find_transfers(module)) {
    out << instruction->name << " " << from << ">" << to << " "
        << (bytes ? std::to_string(*bytes) : "-1") << ";";
  }
  return out.str();
}

std::string module_error(const std::string& text) {
  return input_error_of([&] { findings_in(text); });
}

std::string replacing(const std::string& text, char old, const std::string& fresh) {
  std::string result;
  for (const char c : text) result += c == old ? fresh : std::string{c};
  return result;
}

// `part` once for each number below `count`, which takes the place of its @.
std::string numbered(const std::string& part, std::size_t count) {
  const std::size_t mark = part.find('@');
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    text +=
        mark == std::string::npos ? part : std::string{part}.replace(mark, 1, std::to_string(i));
  }
  return text;
}

TEST(Hlo, EveryVerdictOfXlaIsReproduced) {
  const auto rows = table_rows("hlo/index.tsv");
  ASSERT_EQ(rows.size(), 19);
  for (const auto& row : rows) {
    const std::string text = sample_module(row[0]);
    const Module module = read_module(text, row[0]);
    const Report report = check(module);
    ASSERT_EQ(report.errors.size(), row[1] == "reject" ? 1 : 0) << row[0];
    EXPECT_EQ(report.errors.empty() ? "-" : report.errors[0].instruction->name, row[2]);
    EXPECT_GT(report.checked, 0) << row[0];
  }
}

TEST(Hlo, ALayoutChangedDeepInARealDumpIsFound) {
  for (const char* name : {"jax_transformer.hlo", "jax_scan_branching.hlo"}) {
    std::string text = sample_module(name);
    text.replace(text.rfind("{1,0} parameter"), 5, "{0,1}");
    EXPECT_THAT(findings_in(text), HasSubstr("dimension order")) << name;
  }
}

TEST(Hlo, AnErrorNamesBothLayoutsAndTheAttribute) {
  const std::string text = sample_module("copy_from_host_transposed.hlo");
  const Module module = read_module(text, "m.hlo");
  const Violation error = check(module).errors.at(0);
  EXPECT_EQ(error.instruction->line, 5);
  EXPECT_THAT(error.mismatch.message,
              testing::StartsWith("operand 'x' is f32[4,8]{1,0:S(5)} and the result is "
                                  "f32[4,8]{0,1}, which differ in dimension order"));
}

TEST(Hlo, EachRuleHoldsOnBothSides) {
  const std::string given =
      "double { p = f32[8] parameter(0) ROOT d = f32[8] add(p, p) }\n"
      "never { q = f32[8] parameter(0) ROOT n = pred[] constant(false) }\n"
      "ENTRY main { x = f32[8] parameter(0) h = f32[8]{0:S(5)} parameter(1)\n"
      "i = s32[] constant(0) c = f32[2] constant({1, 2}) d = f32[2] copy(c) n = s4[8] "
      "parameter(2)\n"
      "t = (f32[8], s32[]) tuple(x, i) u = u8[?] parameter(3)\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"f32[8]{0:T(16)S(5)} copy(x)", "y 0>5 64;"},
      {"f32[8]{0:T(16)} copy(h)", "y: tiles (T);y 5>0 64;"},
      {"f32[8]{0:SC(0:4)} copy(h)", "y: splits (SC);y 5>0 32;"},
      {"f32[<=8] copy(h)", "y: dynamic dimensions;y 5>0 32;"},
      {"f32[4] copy(x)", "y: dimensions;"},
      {"u8[?]{0:S(5)} copy(u)", "y 0>5 -1;"},
      {"(f32[8]{0:S(1)}, s32[]) copy(t)", "y 0>1 32;"},
      {"(f32[8]{0:S(5)}, f32[8], u32[]) copy-start(x)", "y 0>5 32;"},
      {"(f32[8], f32[8]) copy-start(x)", "y: structure;"},
      {"f32[8] copy-done(x)", "y: structure;"},
      {"u8[32]{0:S(1)} bitcast(x)", ""},
      {"f32[8]{0:L(64)} bitcast(x)", ""},
      {"f32[8]{0:M(8)} copy(h)", "y 5>0 32;"},
      {"f32[8]{0:SC(0:4)} negate(x)", "y: splits (SC);"},
      {"((f32[8], s32[]), f32[2], u32[]) dynamic-slice-start(h, i)",
       "y: memory space (S);y 5>0 8;"},
      {"s32[]{:S(5)} dynamic-slice-done(t)", "y: memory space (S);"},
      {"u8[31] bitcast(x)", "y: size;"},
      {"u8[32] bitcast(h)", "y: memory space (S);"},
      {"u8[8]{0:S(5)} bitcast(d)", ""},
      {"f32[2]{0:T(4)} dynamic-slice(h, i), dynamic_slice_sizes={2}", "y 5>0 16;"},
      {"f32[2]{0:L(4)} dynamic-slice(x, i), dynamic_slice_sizes={2}", "y: tail alignment (L);"},
      {"((f32[8]{0:S(5)}, s32[]), f32[2], u32[]) dynamic-slice-start(h, i)", "y 5>0 8;"},
      {"f32[8]{0:S(5)} dynamic-update-slice(h, c, i)", "y 0>5 8;"},
      {"f32[8]{0:T(4)} dynamic-update-slice(x, c, i)", "y: tiles (T);"},
      {"s4[8]{0:E(4)} negate(n)", "y: element size (E);"},
      {"u4[8]{0:E(4)} convert(n)", ""},
      {"(f32[8], f32[8]) tuple(x, h)", "y: memory space (S);"},
      {"f32[8]{0:S(0)} get-tuple-element(t), index=0", ""},
      {"f32[8]{0:S(5)} get-tuple-element(t), index=0", "y: memory space (S);"},
      {"f32[8] get-tuple-element(t), index=2", "y: structure;"},
      {"f32[8] call(h), to_apply=double", "y: memory space (S);"},
      {"f32[8]{0:T(2)} fusion(x), kind=kLoop, calls=double", "y: tiles (T);"},
      {"f32[8] while(x), condition=never, body=double", ""},
      {"f32[8] while(h), condition=never, body=double", "y: memory space (S);"},
      {"f32[8] while(x), condition=never", "y: structure;"},
      {"f32[8] conditional(i, x, h), branch_computations={double, double}", "y: memory space (S);"},
  };
  for (const auto& [instruction, findings] : cases) {
    EXPECT_EQ(findings_in(given + "ROOT y = " + instruction + " }"), findings) << instruction;
  }
}

TEST(Hlo, AnUpdateMayMoveItsBufferOnlyInsideAFusion) {
  const std::string callee =
      "f { a = f32[8] parameter(0) i = s32[] constant(0)\n"
      "ROOT y = f32[8]{0:T(4)} dynamic-update-slice(a, a, i) }\n";
  const std::string start = "x = f32[8] parameter(0) z = f32[8]{0:T(4)} ";
  EXPECT_EQ(findings_in(callee + entry_of(start + "fusion(x), kind=kLoop, calls=f")), "");
  EXPECT_EQ(findings_in(callee + entry_of(start + "call(x), to_apply=f")), "y: tiles (T);");
}

TEST(Hlo, TheEntryLayoutIsComparedButForTilesAndSpace) {
  const auto findings = [](const std::string& layout) {
    return findings_in("HloModule m, entry_computation_layout={" + layout + "}\n" +
                       entry_of("x = f32[2,2] parameter(0) y = f32[2,2] negate(x)"));
  };
  EXPECT_EQ(findings("(f32[2,2]{1,0:T(2)L(8)})->f32[2,2]{1,0:S(5)}"), "");
  EXPECT_THAT(findings("(f32[2,2]{0,1})->f32[2,2]"), HasSubstr("x: dimension order"));
  EXPECT_THAT(findings("(f32[2,2])->f32[2,2]{0,1}"), HasSubstr("y: dimension order"));
  EXPECT_EQ(findings("()->f32[2,2]"), "y: structure;");
}

TEST(Hlo, WhatIsNotCheckedIsNamed) {
  const std::string text =
      entry_of("x = f32[2] parameter(0) y = f32[] dot(x, x) z = f32[] copy(y) w = f32[] novel(z)");
  const Module module = read_module(text, "m.hlo");
  const Report report = check(module);
  EXPECT_EQ(report.checked, 1);
  EXPECT_EQ(report.unchecked.size(), 2);
  EXPECT_EQ(report.unchecked.at("dot").at(0)->name, "y");
  EXPECT_EQ(report.unchecked.at("novel").at(0)->name, "w");
}

TEST(Hlo, DecorationsAndLineEndsChangeNothing) {
  const std::string text = R"hlo(// a comment
    HloModule m, is_scheduled=true, frontend_attributes={a={b = #sdy.mesh<[]>}}
    FileNames
    1 "a \"} ENTRY.py"
    StackFrames
    1 {file_location_id=1 parent_frame_id=1}
    %ENTRY (a: f32[]) -> f32[]{} { %ROOT = f32[] parameter(0) }, execution_thread="host"
    ENTRY %main.1 (x.1: f32[2,2]) -> f32[2,2]{0,1} {
      %x.1 = F32[2,2]{1,0:S(5)} parameter(0), metadata={op_name="y = copy(x), }" id=2}
      %k = (token[], /*index=1*/b(u8[<=2]{0:M(8)}), opaque[]) custom-call(), literal=s32[] 1, w=[2,2]<=[4]T(1,0),
        dim_labels=b01f_01io->b01f, groups=mesh['x'=2] {'x'}, backend_config={"a":["]"]}
      ROOT %y-2 = f32[2,2]{0,1} COPY(f32[2,2]{1,0:S(5)} %x.1), control-predecessors={%k}
    })hlo";
  for (const std::string& variant : {text, replacing(text, '%', ""), replacing(text, '\n', " \r\n"),
                                     replacing(text, '\n', "\r"), replacing(text, ' ', "\t")}) {
    EXPECT_EQ(findings_in(variant), "y-2: dimension order (minor_to_major);y-2 5>0 16;");
    EXPECT_EQ(read_module(variant, "m.hlo").entry->root->line, 12);
  }
}

TEST(Hlo, BadTextIsRefusedWithItsLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" \n", "m.hlo:1: there is no HLO"},
      {"module @jit_f {", "MLIR"},
      {"module attributes {mhlo.num_replicas = 1} {", "MLIR"},
      {"#loc1 = loc(\"x\")\nmodule @jit_f {", "MLIR"},
      {"%x = f32[] parameter(0)", "m.hlo:1: an instruction outside a computation"},
      {"HloModule m\n", "m.hlo:2: the text ends early"},
      {"ENTRY e {\nx = f32[] parameter(0)", "m.hlo:2: the text ends early"},
      {entry_of("x = f32[4]{1} parameter(0)"), "m.hlo:2: an array of rank 1 has no dimension 1"},
      {entry_of("x = f32[4294967296,4294967296] parameter(0)"), "overflows"},
      {entry_of("y = f32[] copy(x)"), "'x' is not defined"},
      {entry_of("y = copy(x)"), "the result's shape"},
      {entry_of("x = f32[] parameter(1)"), "skips or repeats"},
      {entry_of("x = f32[] constant(0)\nx = f32[] constant(0)"), "m.hlo:3: 'x' is defined twice"},
      {entry_of("x = f32[] constant(0), a={b=\"}"), "never ends"},
      {entry_of("x = f32[] constant({0)"), "expected '}'"},
      {numbered(entry_of("x = f32[] constant(0)"), 2), "m.hlo:4: a second ENTRY"},
      {numbered("HloModule m\nf@ { x = f32[] constant(0) }\n", 2), "a second module"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(module_error(text), HasSubstr(cause));
}

TEST(Hlo, NestingAndErrorsAreLimited) {
  for (const std::size_t over : {0, 1}) {
    const auto nested = [&](std::size_t depth, const std::string& inside) {
      return std::string(depth + over, '(') + inside + std::string(depth + over, ')');
    };
    for (const std::string& body : {"x = " + nested(max_tuple_depth, "u8[]") + " parameter(0)",
                                    "x = u8[] constant" + nested(1000, "0")}) {
      EXPECT_THAT(module_error(entry_of(body)), HasSubstr(over ? "the limit is" : "accepted"));
    }
    const std::string text = entry_of(numbered("x@ = u8[] copy()\n", max_errors + over));
    const Report report = check(read_module(text, "m.hlo"));
    EXPECT_EQ(report.errors.size(), max_errors);
    EXPECT_EQ(report.stopped_early, over == 1);
  }
}

}  // namespace
}  // namespace memspace::hlo
