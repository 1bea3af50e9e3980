#include "model/text/parse_step.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>

#include "model/text/text.h"
#include "model/values.h"
#include "topology/support/words.h"

namespace memspace::text {
namespace {

using Kind = Binding::Kind;

Bytes parse_values(const std::vector<std::string>& items, Type type, const Dims& dims) {
  if (!size_fits({type, dims}) || element_count(dims) != static_cast<std::int64_t>(items.size())) {
    throw InputError{fmt::format("{} values are given for {}; give one for each element",
                                 items.size(), to_string(Shape{type, dims}))};
  }
  Bytes bytes;
  for (const std::string& item : items) {
    const Value value = parse_value(type, item);
    bytes.insert(bytes.end(), value.begin(), value.begin() + byte_width(type));
  }
  return bytes;
}

Data parse_data(const std::string& text, const Shape& shape) {
  const auto colon = text.find(':');
  const std::string kind = lower_case(text.substr(0, colon));
  const std::uint64_t seed = colon == std::string::npos ? 0 : parse_count(text.substr(colon + 1));
  if (kind == "none") return {};
  if (kind == "iota") return {Data::Kind::iota, seed};
  if (kind == "noise") return {Data::Kind::noise, seed};
  return {Data::Kind::values, 0, parse_values(split_list(text), shape.type, shape.dims)};
}

Shape parse_array_shape(const std::string& text) {
  Shape shape = parse_shape(text);
  if (shape.rank() <= max_program_rank) return shape;
  throw InputError{
      fmt::format("the shape has {} axes; an array may have {}", shape.rank(), max_program_rank)};
}

Type parse_type(const std::string& text) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < type_count; ++i) names.emplace_back(to_string(static_cast<Type>(i)));
  return static_cast<Type>(parse_choice(text, names, "type"));
}

class OpParser {
 public:
  OpParser(Line& line, Scope& scope) : line_{line}, scope_{scope} {}

  Op parse() {
    static const std::vector<std::string> verbs = [] {
      std::vector<std::string> names;
      for (std::size_t i = 0; i < op_kind_count; ++i) {
        names.emplace_back(to_string(static_cast<OpKind>(i)));
      }
      names.emplace_back("expect");
      return names;
    }();
    const auto kind = static_cast<OpKind>(parse_choice(line_.verb(), verbs, "op"));
    op_.body = body(kind);
    if (takes_a_queue(kind)) {
      if (const auto name = line_.option("queue")) op_.queue = scope_.find(*name, Kind::queue).name;
    }
    if (const auto nth = line_.option("fail")) op_.fail = parse_count(*nth, UINT32_MAX);
    line_.finish();
    if (makes_a_result(kind) != line_.result().has_value()) {
      throw InputError{
          makes_a_result(kind)
              ? fmt::format("'{0}' makes something; write NAME = {0} ...", line_.verb())
              : fmt::format("'{}' makes nothing; remove the name", line_.verb())};
    }
    if (line_.result()) op_.result = scope_.bind(*line_.result(), made_);
    return op_;
  }

 private:
  const Binding& operand(Kind kind, std::string_view what) {
    return scope_.find(line_.word(what), kind);
  }
  // The array that the result is like, unless the op says otherwise.
  Name source() {
    made_ = operand(Kind::array, "its source");
    return made_.name;
  }
  Place place() { return scope_.place(line_.word("a space or device")); }
  std::optional<Place> optional_place() {
    return line_.has_word() ? std::optional{place()} : std::nullopt;
  }
  DeviceId device() { return scope_.device(line_.word("a device")); }
  void queue_operand() { op_.queue = operand(Kind::queue, "a queue").name; }

  Shape shape() {
    Shape shape = parse_array_shape(line_.word("a shape, such as f32[4,4]"));
    made_ = {Kind::array, shape.type, shape.dims};
    return shape;
  }
  std::optional<Layout> layout() {
    const auto text = line_.option("layout");
    return text ? std::optional{parse_layout(*text, made_.dims.size())} : std::nullopt;
  }
  Dims offsets(std::string_view key, std::size_t rank, std::int64_t otherwise = 0) {
    const auto text = line_.option(key);
    return text ? parse_offsets(*text) : Dims(rank, otherwise);
  }
  Mode mode(const std::vector<std::string>& allowed = {"copy", "may-alias", "alias", "donate"}) {
    return static_cast<Mode>(line_.choice("mode", allowed).value_or(0));
  }
  HostUntil host_until() {
    return static_cast<HostUntil>(line_.choice("host_until", {"return", "done"}).value_or(0));
  }
  bool relayout() { return line_.flag("relayout").value_or(true); }

  op::Host host() {
    op::Host host{shape(), scope_.topology().host_space()};
    if (line_.has_word()) host.space = scope_.host_space(line_.word(""));
    if (const auto data = line_.option("data")) host.data = parse_data(*data, host.shape);
    if (const auto bytes = line_.option("misalign")) host.misalign = parse_count(*bytes, 255);
    if (const auto strides = line_.option("strides")) {
      if (host.shape.layout != Layout{}) {
        throw InputError{"both a layout and strides are given; keep one"};
      }
      host.shape.layout.strides = parse_offsets(*strides);
      if (host.shape.layout.strides.size() != host.shape.rank()) {
        throw InputError{"the strides do not fit the shape; give one for each axis"};
      }
    }
    return host;
  }

  op::Transpose transpose(const std::string& text) {
    const Dims axes = parse_offsets(text);
    Dims dims;
    for (const std::size_t axis : axes)
      dims.push_back(axis < made_.dims.size() ? made_.dims[axis] : 0);
    made_.dims = dims;
    return {axes};
  }

  op::View bitcast(Name source, const std::string& text) {
    if (text.find('[') != std::string::npos) {
      const Shape shape = parse_array_shape(text);
      made_ = {Kind::array, shape.type, shape.dims};
      return {source, op::Bitcast{shape}};
    }
    const Type type = parse_type(text);
    if (!made_.dims.empty() && size_fits({made_.type, {made_.dims.back()}})) {
      made_.dims.back() = made_.dims.back() * byte_width(made_.type) / byte_width(type);
    }
    made_.type = type;
    return {source, op::Retype{type}};
  }

  op::View view() {
    const Name from = source();
    if (const auto axes = line_.option("transpose")) return {from, transpose(*axes)};
    if (const auto text = line_.option("bitcast")) return bitcast(from, *text);
    if (const auto dims = line_.option("reshape")) {
      return {from, op::Reshape{made_.dims = parse_extents(*dims)}};
    }
    if (const auto dims = line_.option("broadcast")) {
      return {from, op::Broadcast{made_.dims = parse_extents(*dims)}};
    }
    const auto size = line_.option("size");
    if (!size) {
      throw InputError{
          "the view selects nothing; add size=, transpose=, reshape=, broadcast= or bitcast="};
    }
    made_.dims = parse_extents(*size);
    const std::size_t rank = made_.dims.size();
    return {from, op::Select{offsets("start", rank), made_.dims, offsets("step", rank, 1)}};
  }

  op::Copy copy() {
    op::Copy copy{source(), operand(Kind::array, "its target").name};
    // The whole source can start nowhere but at 0.
    if (line_.option("from")) line_.required_option("size");
    const auto size = line_.option("size");
    if (size || line_.option("to")) {
      const Dims dims = size ? parse_extents(*size) : made_.dims;
      copy.from = {offsets("from", dims.size()), dims};
      copy.to = {offsets("to", dims.size()), dims};
    }
    copy.relayout = relayout();
    copy.host_until = host_until();
    return copy;
  }

  Window window() {
    const Dims size = parse_extents(line_.required_option("size"));
    return {offsets("start", size.size()), size};
  }

  op::Fill fill() {
    const Binding& target = operand(Kind::array, "its target");
    op::Fill fill{target.name, target.type, parse_value(target.type, line_.word("a value"))};
    if (line_.option("size") || line_.option("start")) fill.window = window();
    return fill;
  }

  op::Slice slice() {
    op::Slice slice{source(), window(), optional_place()};
    made_.dims = slice.window.size;
    slice.layout = layout();
    slice.relayout = relayout();
    return slice;
  }

  op::Update update() {
    op::Update update{source(), operand(Kind::array, "its patch").name};
    update.start = offsets("start", made_.dims.size());
    update.place = optional_place();
    update.layout = layout();
    update.donate = line_.choice("mode", {"copy", "donate"}) == 1;
    update.relayout = relayout();
    return update;
  }

  op::Compute compute() {
    op::Compute compute{source(), device()};
    if (const auto type = line_.option("widen")) compute.widen = made_.type = parse_type(*type);
    return compute;
  }

  op::Export export_array() {
    const op::Export request{source(), line_.flag("byte_offset").value_or(false),
                             line_.flag("null_pointer").value_or(false)};
    made_.kind = Kind::descriptor;
    return request;
  }

  op::Import import_array() {
    made_ = operand(Kind::descriptor, "a descriptor");
    made_.kind = Kind::array;
    return {made_.name, mode({"copy", "may-alias", "alias"})};
  }

  op::Sync sync() {
    if (!line_.has_word()) return {};
    const std::string word = line_.word("");
    const bool event = scope_.find(word).kind == Kind::event;
    return {scope_.find(word, event ? Kind::event : Kind::queue).name};
  }

  op::Busy busy() {
    queue_operand();
    std::string time = line_.word("a time, such as 5us");
    const bool bare_number = time.find_first_not_of("0123456789.e-+") == std::string::npos;
    if (bare_number && line_.has_word()) time += " " + line_.word("");
    op::Busy busy{parse_seconds(time)};
    while (line_.has_word()) busy.holds.push_back(operand(Kind::array, "").name);
    return busy;
  }

  op::Read read() {
    const Name from = source();
    const Layout order = layout().value_or(Layout{});
    if (order != Layout{order.minor_to_major}) {
      throw InputError{"a read takes only a dimension order; write it like layout={0,1}"};
    }
    return {from, order.minor_to_major};
  }

  op::Describe describe() {
    const std::string word = line_.word("an array");
    const bool descriptor = scope_.find(word).kind == Kind::descriptor;
    return {scope_.find(word, descriptor ? Kind::descriptor : Kind::array).name};
  }

  // Braces evaluate from left to right, which is the order of the words.
  Op::Body body(OpKind kind) {
    switch (kind) {
      case OpKind::host:
        return host();
      case OpKind::alloc:
        return op::Alloc{shape(), place()};
      case OpKind::put:
        return op::Put{source(), place(), mode(), layout(), host_until()};
      case OpKind::wrap:
        return op::Wrap{source(), place()};
      case OpKind::view:
        return view();
      case OpKind::copy:
        return copy();
      case OpKind::fill:
        return fill();
      case OpKind::slice:
        return slice();
      case OpKind::update:
        return update();
      case OpKind::compute:
        return compute();
      case OpKind::export_:
        return export_array();
      case OpKind::import_:
        return import_array();
      case OpKind::free:
        return op::Free{scope_.find(line_.word("a name")).name};
      case OpKind::queue:
        made_.kind = Kind::queue;
        return op::Queue{device()};
      case OpKind::record:
        made_.kind = Kind::event;
        queue_operand();
        return op::Record{};
      case OpKind::wait:
        queue_operand();
        return op::Wait{operand(Kind::event, "an event").name};
      case OpKind::sync:
        return sync();
      case OpKind::busy:
        return busy();
      case OpKind::read:
        return read();
      case OpKind::raw:
        return op::Raw{source()};
      case OpKind::describe:
        return describe();
      case OpKind::usage:
        return op::Usage{};
    }
    throw InputError{"'expect' makes nothing; remove the name"};
  }

  Line& line_;
  Scope& scope_;
  Op op_;
  Binding made_;
};

Op observation(Line& line, const Scope& scope, Expectation& expected) {
  if (expected.kind == Expectation::Kind::usage) {
    expected.space = scope.space(line.word("a space"));
    std::string size = line.word("a size in bytes");
    if (line.has_word()) size += " " + line.word("");
    const bool bare = size.find_first_not_of("0123456789") == std::string::npos;
    expected.number = bare ? parse_count(size) : parse_bytes(size);
    return {op::Usage{}};
  }
  if (expected.kind == Expectation::Kind::released) {
    expected.other = scope.find(line.word("a name")).name;
    expected.number = parse_count(line.word("a count"));
    return {op::Usage{}};
  }
  const Binding& array = scope.find(line.word("an array"), Kind::array);
  expected.shape = {array.type, array.dims};
  if (expected.kind == Expectation::Kind::values) {
    std::vector<std::string> items;
    while (line.has_word()) {
      for (std::string& item : split_list(line.word(""))) items.push_back(std::move(item));
    }
    expected.values = parse_values(items, array.type, array.dims);
    return {op::Read{array.name}};
  }
  if (expected.kind == Expectation::Kind::space) {
    expected.space = scope.space(line.word("a space"));
  } else if (expected.kind == Expectation::Kind::layout) {
    expected.shape.layout = parse_layout(line.required_option("is"), array.dims.size());
  } else {
    expected.other = scope.find(line.word("a second array"), Kind::array).name;
  }
  return {op::Describe{array.name}};
}

}  // namespace

Op parse_op(Line& line, Scope& scope) { return OpParser{line, scope}.parse(); }

void parse_expectation(Line& line, const Scope& scope, std::vector<Step>& steps) {
  auto expected = std::make_shared<Expectation>();
  expected->kind = static_cast<Expectation::Kind>(
      parse_choice(line.word("what to expect"), expectation_words(), "expectation"));
  if (expected->kind != Expectation::Kind::refused) {
    steps.push_back({observation(line, scope, *expected)});
  } else if (steps.empty() || steps.back().expectation) {
    throw InputError{"no op comes just before 'expect refused'; move it below the op"};
  }
  line.finish();
  steps.back().expectation = expected;
}

}  // namespace memspace::text
