// The part of the judge that compares values, usage and releases with the model's.
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "model/judge/judge.h"
#include "model/values.h"

namespace memspace::judging {
namespace {

// The index of the element that comes `nth` in row-major order.
Dims index_at(std::int64_t nth, const Dims& dims) {
  Dims index(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; nth /= dims[axis])
    index[axis] = nth % dims[axis];
  return index;
}

// All the values of a small array that has them, and otherwise the one at `index`.
Claim claim_of_values(const std::string& label, const Shape& shape,
                      const reference::Elements& values, std::int64_t nth) {
  constexpr std::size_t most_listed = 24;
  Claim claim{"values", label};
  const bool whole =
      values.size() <= most_listed && std::ranges::all_of(values, &reference::Element::has_value);
  if (!whole) claim.index = index_at(nth, shape.dims);
  for (const reference::Element& value : whole ? std::span{values} : std::span{&values[nth], 1}) {
    claim.data.insert(claim.data.end(), value->begin(), value->begin() + byte_width(shape.type));
  }
  return claim;
}

std::string subscript(const Dims& index) {
  std::string text;
  for (const std::int64_t i : index) text += fmt::format("{}{}", text.empty() ? "[" : ",", i);
  return text.empty() ? "" : text + "]";
}

}  // namespace

void Judge::judge_read(const Plan& plan, const Outcome& outcome, bool probe) {
  if (plan.source().array->shards) return judge_shard_values(plan, outcome, probe);
  judge_bytes(plan, outcome.bytes, probe);
}

void Judge::judge_bytes(const Plan& plan, const Bytes& bytes, bool probe, bool own_fault) {
  const Entry& array = *plan.source().array;
  const bool read = plan.action == Action::show_values;
  const bool row_major = read && plan.read_order.empty();
  const Shape& shape = array.shape;
  const Entry laid_out{.shape = read ? Shape{shape.type, shape.dims, {plan.read_order}} : shape};
  const Blame own = read ? Blame{Aspect::readback, step_} : Blame{Aspect::layout, array.made_at};
  if (static_cast<std::int64_t>(bytes.size()) != byte_size(laid_out.shape)) {
    fail(history_.for_refused_change(step_, array).value_or(own),
         fmt::format("expected {} bytes of {}, got {}", byte_size(laid_out.shape),
                     label(array.name), bytes.size())) = {
        .kind = "size", .array = label(array.name), .offset = byte_size(laid_out.shape)};
    return;
  }

  const reference::Elements expected = contents_.load({&array});
  const int bits = reference::significant_bits(laid_out.shape);
  const std::int64_t first = first_byte(laid_out);
  std::int64_t nth = 0;
  std::int64_t compared = 0;
  std::int64_t wrong = 0;
  std::int64_t first_wrong = 0;
  Value first_got{};
  const auto compare = [&](reference::Position position) {
    if (const reference::Element& element = expected[nth]) {
      ++compared;
      const Value got =
          reference::value_at(bytes.data(), {position.byte - first, position.bit}, bits);
      // A true byte of the caller's may be kept, or become 1.
      const bool right = got == *element || (shape.type == Type::pred && got[0] == std::byte{1} &&
                                             *element != Value{});
      if (!right && wrong++ == 0) std::tie(first_wrong, first_got) = std::pair{nth, got};
    }
    ++nth;
  };
  if (row_major) {
    for (const int width = byte_width(shape.type); nth < std::ssize(expected);)
      compare({nth * width});
  } else {
    reference::Region{&laid_out}.for_each(compare);
  }
  if (wrong == 0) {
    counter_.values_matched(array, compared);
    if (compared > 0) counter_.matched(own.aspect, own.step);
    return;
  }

  const Dims index = index_at(first_wrong, shape.dims);
  Blame blame = own;
  if (own_fault) {
    // A read that was slipped in is no step to blame. The program's own will show the same.
    if (probe) return;
  } else if (probe && read) {
    blame = history_.for_change(step_, {&array, Window{index, Dims(index.size(), 1)}});
  } else if (row_major) {
    blame = history_.for_last_write(step_, array);
    if (blame.aspect == Aspect::values) blame = history_.for_lazy_view(array).value_or(blame);
  }
  fail(blame,
       fmt::format("{}{}: expected {}, got {} ({} of {} elements differ)", title(array),
                   subscript(index), format_value(shape.type, *expected[first_wrong]),
                   format_value(shape.type, first_got), wrong, compared),
       own_fault ? Evidence::direct : Evidence::values, array.name) =
      claim_of_values(label(array.name), shape, expected, first_wrong);
}

bool Judge::is_defined(Name array) const {
  return std::ranges::all_of(contents_.load({ledger().find(array)}),
                             &reference::Element::has_value);
}

int Judge::times_released(Name name) const {
  const auto found = releases_.find(name);
  return found == releases_.end() ? 0 : found->second;
}

void Judge::judge_releases(const Outcome& outcome) {
  for (const Name name : outcome.released) {
    const Entry* entry = ledger().find(name);
    if (entry == nullptr || !entry->has_storage() || quarantined_.contains(entry->storage))
      continue;
    const reference::Hold& hold = ledger().hold(entry->hold);
    if (hold.reported_as != name) continue;
    const bool frozen = ledger().storage(entry->storage).frozen;
    if (++releases_[name] > 1) {
      fail({Aspect::release, hold.references == 0 ? hold.ended_at : step_},
           fmt::format("expected {} to be released once, but it was released again",
                       label(name))) = {"released", label(name)};
    } else if ((entry->alive || hold.users > 0) && !frozen) {
      fail({Aspect::release, step_}, fmt::format("{} was released while something still holds it",
                                                 label(name))) = {"held", label(name)};
    } else {
      if (!frozen) counter_.release_matched(*entry);
      continue;
    }
    quarantine(entry->storage);
  }
}

void Judge::judge_usage(const Op& op, const Outcome& outcome, bool probe) {
  const std::size_t first_unsettled = std::exchange(holds_settled_, ledger().ended().size());
  holds_summed_ = holds_settled_;
  lingering_ = 0;
  if (!lifetimes_known_) return;
  if (machine_.capabilities().declares(op.kind(), Feature::releases)) {
    for (std::size_t i = first_unsettled; i < holds_settled_; ++i) {
      const reference::Hold& hold = ledger().hold(ledger().ended()[i]);
      if (!hold.reported_as || times_released(*hold.reported_as) > 0) continue;
      fail({Aspect::release, hold.ended_at},
           fmt::format("nothing holds {} any more, but it was never released",
                       label(*hold.reported_as))) = {"released", label(*hold.reported_as)};
      return;
    }
  }
  if (outcome.usage.empty() && !machine_.capabilities().declares(op.kind(), Feature::counts_bytes))
    return;
  const auto& expected = ledger().usage();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::uint64_t got = i < outcome.usage.size() ? outcome.usage[i] : 0;
    if (got >= ledger().least_usage()[i] && got <= expected[i]) continue;
    fail(probe ? history_.for_usage(step_) : Blame{Aspect::usage, step_},
         fmt::format("expected {} bytes in use in '{}', got {}", expected[i],
                     topology().spaces()[i].name, got),
         Evidence::usage);
    return;
  }
  counter_.usage_matched();
  if (std::ranges::any_of(expected, std::identity{})) counter_.matched(Aspect::usage, step_);
}

}  // namespace memspace::judging
