#include "model/hlo/traffic.h"

#include "model/hlo/operation.h"

namespace memspace::hlo {
namespace {

void add_to(Total& total, const Total& more) {
  total = {sum_of(total.bytes, more.bytes), total.exact && more.exact};
}

void raise_to(Total& total, const Total& other) {
  total = {total.bytes && other.bytes ? std::max(total.bytes, other.bytes) : std::nullopt, false};
}

Totals totals_of(const Module& module, const Traffic& traffic) {
  std::vector<Totals> totals(module.computations.size());  // of one run of each
  for (const Transfer& transfer : traffic.transfers) {
    add_to(totals[transfer.computation->index][{{}, transfer.from, transfer.to}], {transfer.bytes});
  }
  for (const Collective& collective : traffic.collectives) {
    add_to(totals[collective.computation->index][{collective.kind}], {collective.sent()});
  }
  for (const Computation& computation : module.computations) {
    for (const Instruction* instruction : computation.instructions) {
      const auto combine = instruction->opcode == "conditional" ? raise_to : add_to;
      Totals inside;
      for (std::size_t i = 0; i < instruction->callees.size(); ++i) {
        if (!instruction->callees[i]) continue;
        const Runs runs = traffic.repetition.runs_of_callee(*instruction, i);
        for (const auto& [way, once] : totals[instruction->callees[i]->index]) {
          combine(inside[way], {product_of(once.bytes, runs.times), once.exact && runs.exact});
        }
      }
      for (const auto& [way, total] : inside) add_to(totals[computation.index][way], total);
    }
  }
  return totals[module.entry->index];
}

}  // namespace

Traffic::Traffic(const Module& module, std::optional<std::uint64_t> given_trips) try
    : repetition{module, given_trips}, groups{module}, transfers{find_transfers(module)} {
  for (const Computation& computation : module.computations) {
    for (const Instruction* instruction : computation.instructions) {
      const std::string_view opcode = Operation{*instruction}.opcode;
      if (const auto collective = collective_of(module, computation, *instruction, groups)) {
        collectives.push_back(*collective);
      } else if (opcode == "send" || opcode == "recv" || opcode == "ragged-all-to-all" ||
                 opcode == "infeed" || opcode == "outfeed") {
        uncounted.push_back(instruction);
      }
    }
  }
  totals = totals_of(module, *this);
} catch (const layout::SyntaxError& error) {
  throw located(error, module.text, module.file);
}

}  // namespace memspace::hlo
