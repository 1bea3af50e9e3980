// Programs to text, leaving out every option that has its default.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "model/layout/sharding.h"
#include "model/reference/traits.h"
#include "model/text/text.h"
#include "model/values.h"

namespace memspace {
namespace text {
namespace {

std::string list_of(const Dims& numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += fmt::format(",{}", number);
  return text.empty() ? "[]" : text.substr(1);
}

std::string values_of(const Bytes& bytes, Type type, char separator) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += byte_width(type)) {
    Value value{};
    std::copy_n(&bytes[at], byte_width(type), value.begin());
    text += (at == 0 ? "" : std::string(1, separator)) + format_value(type, value);
  }
  return text;
}

class StepPrinter {
 public:
  explicit StepPrinter(const Program& program)
      : topology_{program.topology}, labels_{labels_of(program)} {}

  std::string line(const Step& step) {
    const Op& op = step.op;
    words_.clear();
    options_.clear();
    has_positions_ = false;
    if (step.expectation && step.expectation->kind != Expectation::Kind::refused) {
      print(*step.expectation, op);
      return words_ + options_;
    }
    if (op.result) words_ = label(*op.result) + " = ";
    words_ += to_string(op.kind());
    note_rank(op);
    if (op.queue && !takes_a_queue(op.kind())) word(*op.queue);
    for_each_field(op, [&](const Field& field, auto value) {
      field_ = &field;
      using Its = std::remove_pointer_t<decltype(value)>;
      constexpr bool is_place = std::is_same_v<Its, Place> || std::is_same_v<Its, DeviceId> ||
                                std::is_same_v<Its, std::optional<Place>>;
      if (op.sharding && (is_place || std::is_same_v<Its, std::vector<Name>>))
        word(to_string(op.sharding->kind));
      if (!op.sharding || !is_place) print(value);
    });
    if (op.sharding) option("sharding", layout::sharding_text(*op.sharding, rank_, topology_));
    if (op.queue && takes_a_queue(op.kind())) option("queue", label(*op.queue));
    if (op.fail != 0) option("fail", std::to_string(op.fail));
    if (!op.via.empty()) option("via", op.via);
    return words_ + options_ + (step.expectation ? "\nexpect refused" : "");
  }

 private:
  using Meaning = Field::Kind;

  void note_rank(const Op& op) {
    Shape made;
    bool first = true;
    for_each_operand(op, [&](Name name) {
      if (std::exchange(first, false) && index_of(name) < ranks_.size())
        made.dims.resize(ranks_[index_of(name)]);
    });
    for_each_field(op, [&](const Field& field, auto value) {
      outline(made, field, value);
      if constexpr (std::is_same_v<decltype(value), std::optional<Name>*>) {
        if (field.kind == Meaning::positions && *value && index_of(**value) < ranks_.size())
          outline_selection(made.dims, {Type::pred, Dims(ranks_[index_of(**value)])}, 0);
      }
    });
    rank_ = made.rank();
    const std::optional<Name> bound = name_bound_by(op);
    if (!bound) return;
    ranks_.resize(std::max(ranks_.size(), index_of(*bound) + 1));
    ranks_[index_of(*bound)] = rank_;
  }

  std::string label(Name name) const {
    return index_of(name) < labels_.size() ? labels_[index_of(name)] : "?";
  }
  void word(std::string_view text) { words_.append(" ").append(text); }
  void word(Name name) { word(label(name)); }
  void word(SpaceId space) { word(topology_.space(space).name); }
  void word(DeviceId device) { word(topology_.device(device).name); }
  void option(std::string_view key, std::string_view value) {
    options_ += fmt::format(" {}={}", key, value);
  }
  void value(std::string_view text) { field_->is_option ? option(field_->text, text) : word(text); }
  void offsets(std::string_view key, const Dims& numbers, std::size_t rank, int usual = 0) {
    if (numbers != Dims(rank, usual)) option(key, list_of(numbers));
  }
  void layout(std::string_view key, const Layout& asked) {
    std::string braces = to_string(asked, rank_);
    if (braces.empty()) {  // the default layout, asked for by name
      const Dims order = reference::dimension_order({Type::u8, Dims(rank_, 1)});
      braces = "{" + (order.empty() ? "" : list_of(order)) + "}";
    }
    option(key, braces);
  }

  template <typename T>
  void print(std::optional<T>* given) {
    if (*given) print(&**given);
  }
  void print(Name* name) {
    has_positions_ |= field_->kind == Meaning::positions;
    value(label(*name));
  }
  void print(op::ComplexPart* part) { value(to_string(*part)); }
  void print(op::Lazy* lazy) { value(to_string(*lazy)); }
  void print(std::vector<Name>* names) {
    for (const Name name : *names) word(name);
  }
  void print(Place* place) {
    std::visit([&](auto id) { word(id); }, *place);
  }
  void print(SpaceId* space) {
    if (*space != topology_.host_space()) word(*space);
  }
  void print(DeviceId* device) { word(*device); }
  void print(Shape* given) {
    Shape shape = *given;
    const Dims strides = std::exchange(shape.layout.strides, {});
    value(to_string(shape));
    if (!strides.empty() && field_->kind == Meaning::shape_with_strides)
      option("strides", list_of(strides));
  }
  void print(Layout* asked) { layout(field_->text, *asked); }
  void print(Type* type) { value(to_string(*type)); }
  void print(Dims* list) {
    if (field_->kind == Meaning::byte_steps) return offsets(field_->text, *list, 0);
    if (field_->kind == Meaning::extents || field_->kind == Meaning::axes)
      return value(list_of(*list));
    if (field_->kind != Meaning::order)
      return offsets(field_->text, *list, rank_, field_->kind == Meaning::steps ? 1 : 0);
    if (!list->empty()) layout(field_->text, Layout{*list});
  }
  void print(Window* box) {
    if (has_positions_) return;
    offsets(field_->text, box->start, box->size.size());
    option("size", list_of(box->size));
  }
  void print(WindowPair boxes) {
    if (!*boxes.first || !*boxes.second) return;
    const Dims& size = (*boxes.first)->size;
    offsets("from", (*boxes.first)->start, size.size());
    offsets("to", (*boxes.second)->start, size.size());
    option("size", list_of(size));
  }
  void print(TypedValue typed) { value(format_value(*typed.first, *typed.second)); }
  void print(ShapedData shaped) {
    const Data& data = *shaped.second;
    const std::string seed = data.seed == 0 ? "" : fmt::format(":{}", data.seed);
    if (data.kind == Data::Kind::iota) value("iota" + seed);
    if (data.kind == Data::Kind::noise) value("noise" + seed);
    if (!data.values.empty()) value(values_of(data.values, shaped.first->type, ','));
  }
  void print(std::uint32_t* number) {
    if (*number != 0) value(std::to_string(*number));
  }
  void print(double* seconds) { value(fmt::format("{:.12g}us", *seconds * 1e6)); }
  void print(Mode* mode) { value(to_string(*mode)); }
  void print(HostUntil* until) {
    if (*until == HostUntil::done) value("done");
  }
  void print(bool* flag) {
    if (*flag == (field_->kind == Meaning::on)) return;
    if (field_->kind == Meaning::until_sync) return value("sync");
    value(field_->kind == Meaning::donation ? "donate" : *flag ? "yes" : "no");
  }
  void print(ViewOrWhole /*its_fields_follow*/) {}

  void print(const Expectation& expected, const Op& op) {
    using Kind = Expectation::Kind;
    const Kind kind = expected.kind;
    words_ = "expect";
    word(expectation_words()[index_of(kind)]);
    for_each_operand(op, [&](Name name) { word(name); });
    rank_ = expected.shape.rank();
    if (kind == Kind::values) word(values_of(expected.values, expected.shape.type, ' '));
    if (kind == Kind::layout) layout("is", expected.shape.layout);
    if (kind == Kind::space || kind == Kind::usage) word(expected.space);
    if (kind == Kind::distinct || kind == Kind::shared || kind == Kind::released) {
      word(expected.other);
    }
    if (kind == Kind::usage || kind == Kind::released) word(std::to_string(expected.number));
  }

  const Topology& topology_;
  std::vector<std::string> labels_;
  std::vector<std::size_t> ranks_;  // by Name
  std::size_t rank_ = 0;            // of the op's result, or else of its first operand
  const Field* field_ = nullptr;
  bool has_positions_ = false;
  std::string words_, options_;
};

}  // namespace
}  // namespace text

const std::vector<std::string>& expectation_words() {
  static const std::vector<std::string> words{"refused", "values", "distinct", "shared",
                                              "space",   "layout", "usage",    "released"};
  return words;
}

std::vector<std::string> step_lines(const Program& program) {
  text::StepPrinter printer{program};
  std::vector<std::string> lines;
  lines.reserve(program.steps.size());
  for (const Step& step : program.steps) lines.push_back(printer.line(step));
  return lines;
}

std::string to_text(const Program& program, const std::string& topology_name) {
  std::string text = topology_name.empty() ? "topology:\n" : "topology " + topology_name + "\n";
  if (topology_name.empty()) {
    std::istringstream yaml{program.topology.yaml()};
    for (std::string line; std::getline(yaml, line);) text += "| " + line + "\n";
  }
  if (program.schedule != 0) text += fmt::format("schedule {}\n", program.schedule);
  for (const std::string& line : step_lines(program)) text += line + "\n";
  return text;
}

}  // namespace memspace
