// An HLO module, read, checked and analysed.
#include "model/hlo/analysis.h"
#include "tools/fuzz/target.h"

namespace memspace::fuzz {

void try_text(const std::string& text) {
  const auto module = unless_refused([&] { return hlo::read_module(text, "fuzz.hlo"); });
  if (!module) return;
  const hlo::Report report = hlo::check(*module);
  require(report.checked <= module->instructions.size(), "an instruction is checked at most once");
  for (const hlo::Violation& error : report.errors) {
    const std::string& message = error.mismatch.message;
    require(boost::locale::conv::utf_to_utf<char>(message) == message, "a message is UTF-8");
  }
  const auto peaks = unless_refused([&] {
    return hlo::Analysis{*module, {}}.peaks.value_or(std::vector<hlo::Peak>{});
  });
  if (!peaks) return;
  for (const hlo::Peak& peak : *peaks) {
    std::uint64_t live = 0;
    for (const hlo::Held& held : peak.live) live += held.bytes;
    require(live == peak.bytes, "what is live at a peak adds up to it");
    require(peak.bytes <= peak.allocated, "what is allocated holds the peak");
  }
}

}  // namespace memspace::fuzz
