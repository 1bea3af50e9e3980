#include "model/text/parse_step.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>

#include "model/layout/sharding.h"
#include "model/text/text.h"
#include "model/values.h"
#include "topology/support/every.h"
#include "topology/support/words.h"

namespace memspace::text {
namespace {

using Kind = Binding::Kind;

bool is_masked(const Dims& dims) {
  return std::ranges::any_of(dims, [](std::int64_t extent) { return extent < 0; });
}

Bytes parse_values(const std::vector<std::string>& items, Type type, const Dims& dims) {
  if (!size_fits({type, dims}) || element_count(dims) != std::ssize(items)) {
    throw InputError{fmt::format("{} values are given for {}; give one for each element",
                                 items.size(), to_string(Shape{type, dims}))};
  }
  Bytes bytes;
  for (const std::string& item : items) {
    // A true pred may be any byte.
    const bool is_byte = type == Type::pred && item.find_first_of("0123456789") == 0;
    const Value value = parse_value(is_byte ? Type::u8 : type, item);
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
  return static_cast<Type>(parse_choice(text, words_for<Type>(type_count), "type"));
}

// Reads each field of an op's table, as its type and kind say.
class OpParser {
 public:
  OpParser(Line& line, Scope& scope) : line_{line}, scope_{scope} {}

  Op parse() {
    static const std::vector<std::string> verbs = [] {
      std::vector<std::string> names = words_for<OpKind>(op_kind_count);
      names.emplace_back("expect");
      return names;
    }();
    const std::size_t verb = parse_choice(line_.verb(), verbs, "op");
    if (verb == op_kind_count) throw InputError{"'expect' makes nothing; remove the name"};
    const OpSpec& spec = spec_of(static_cast<OpKind>(verb));
    Op op = spec.blank;
    shards_ = spec.shards;
    if (spec.queue == OpSpec::Queue::required)
      op.queue = scope_.find(line_.word("a queue"), Kind::queue).name;
    for_each_field(op, [&](const Field& field, auto value) {
      field_ = &field;
      read(value);
      outline(made_, field, value);
    });
    for (const auto& [list, usual] : left_out_) list->assign(made_.rank(), usual);
    if (kind_) op.sharding = read_sharding();
    if (spec.queue == OpSpec::Queue::optional) {
      if (const auto name = line_.option("queue")) op.queue = scope_.find(*name, Kind::queue).name;
    }
    if (const auto nth = line_.option("fail")) op.fail = parse_count(*nth, UINT32_MAX);
    if (const auto via = line_.option("via")) op.via = parse_spelling(*via);
    line_.finish();
    if (spec.makes.has_value() != line_.result().has_value()) {
      throw InputError{
          spec.makes ? fmt::format("'{0}' makes something; write NAME = {0} ...", line_.verb())
                     : fmt::format("'{}' makes nothing; remove the name", line_.verb())};
    }
    // By reference::Role.
    constexpr std::array kinds{Kind::array, Kind::array, Kind::descriptor, Kind::queue,
                               Kind::event};
    if (spec.in_place) scope_.set_dims(*name_bound_by(op), made_.dims);
    if (spec.makes)
      op.result = scope_.bind(*line_.result(), {.kind = kinds[index_of(*spec.makes)],
                                                .type = made_.type,
                                                .dims = made_.dims,
                                                .sharding = op.sharding});
    return op;
  }

 private:
  using Meaning = Field::Kind;

  std::string required() {
    return field_->is_option ? line_.required_option(field_->text) : line_.word(field_->text);
  }
  std::optional<std::string> given() {
    if (field_->is_option) return line_.option(field_->text);
    return line_.has_word() ? std::optional{required()} : std::nullopt;
  }
  Window window(std::string_view start_key, const Dims& size) {
    const auto start = line_.option(start_key);
    return {start ? parse_offsets(*start) : Dims(size.size(), 0), size};
  }

  void read(Name* name) {
    const std::string word = required();
    const Kind is = scope_.find(word).kind;
    const Meaning meant = field_->kind;
    const Kind wanted =
        meant == Meaning::any_name ? is
        : meant == Meaning::descriptor ||
                (meant == Meaning::array_or_descriptor && is == Kind::descriptor)
            ? Kind::descriptor
        : meant == Meaning::event || (meant == Meaning::queue_or_event && is == Kind::event)
            ? Kind::event
        : meant == Meaning::queue_or_event ? Kind::queue
                                           : Kind::array;
    const Binding& binding = scope_.find(word, wanted);
    if (!std::exchange(has_operand_, true)) {
      made_ = {binding.type, binding.dims};
      inherited_ = binding.sharding;
    }
    *name = binding.name;
  }
  void read(std::optional<Name>* name) {
    if (field_->is_option ? !line_.option(field_->text) : !line_.has_word()) return;
    read(&name->emplace());
    if (field_->kind != Meaning::positions) return;
    const Binding& at = scope_.find(required());
    outline_selection(made_.dims, {at.type, at.dims}, last_number_);
    has_positions_ = true;
  }
  void read(std::vector<Name>* names) {
    while (line_.has_word()) read(&names->emplace_back());
  }
  // Where a place would stand, a sharded result has a kind of space. Returns whether it is one.
  bool read_kind(bool inherits_kind = true) {
    if (shards_ < OpSpec::Shards::optional) return false;
    static const auto kinds = words_for<SpaceKind>(index_of(SpaceKind::managed) + 1);
    const Topology& topology = scope_.topology();
    const std::string word = line_.has_word() ? line_.next_word() : "";
    const bool is_kind = std::ranges::count(kinds, lower_case(word)) > 0;
    const bool is_place = topology.find_space(word) || topology.find_device(word);
    if (shards_ == OpSpec::Shards::required) {
      line_.required_option("sharding");
    } else if (!line_.option("sharding")) {
      if (is_place || !(is_kind || (word.empty() && inherited_))) return false;
      if (!inherited_) {
        throw InputError{fmt::format(
            "'{}' is a kind of space, which only a sharded array is in; add sharding=, or name a "
            "space",
            word)};
      }
    }
    if (!word.empty() && !is_kind && shards_ != OpSpec::Shards::required) {
      throw InputError{
          fmt::format("with sharding=, '{}' has to be a kind of space; write device, pinned_host, "
                      "unpinned_host or managed",
                      word)};
    }
    kind_ = is_kind ? static_cast<SpaceKind>(parse_choice(line_.word(""), kinds, "kind of space"))
            : inherited_ && inherits_kind ? inherited_->kind
                                          : SpaceKind::device;
    return true;
  }

  std::shared_ptr<const Sharding> read_sharding() {
    const Topology& topology = scope_.topology();
    const auto text = line_.option("sharding");
    Sharding sharding = text ? layout::parse_sharding(*text, made_.rank(), topology) : *inherited_;
    if (!sharding.tiles.empty() && sharding.tiles.size() != made_.rank()) {
      throw InputError{
          fmt::format("the window has rank {}, and the array {}; give a number for each axis",
                      made_.rank(), sharding.tiles.size())};
    }
    sharding.kind = *kind_;
    for (const DeviceId device : sharding.devices) {
      if (space_of(device, *kind_, topology)) continue;
      throw InputError{
          fmt::format("'{}' addresses no space of the kind {}; name another kind, or other devices",
                      topology.device(device).name, to_string(*kind_))};
    }
    return std::make_shared<Sharding>(std::move(sharding));
  }

  void read(Place* place) {
    if (!read_kind()) *place = scope_.place(required());
  }
  void read(std::optional<Place>* place) {
    if (!read_kind() && line_.has_word()) *place = scope_.place(required());
  }
  void read(SpaceId* space) {
    *space = line_.has_word() ? scope_.host_space(required()) : scope_.topology().host_space();
  }
  void read(DeviceId* device) {
    if (read_kind(false)) return;
    *device = scope_.device(required());
    if (shards_ != OpSpec::Shards::operands || !inherited_) return;
    // What is made is that device's shard.
    const auto& devices = inherited_->devices;
    if (const auto found = std::ranges::find(devices, *device); found != devices.end())
      made_.dims = layout::window_of(*inherited_, made_.dims, found - devices.begin()).size;
  }

  void read(Shape* shape) {
    *shape = parse_array_shape(required());
    if (shards_ == OpSpec::Shards::required) has_operand_ = read_kind();
    const auto strides =
        field_->kind == Meaning::shape_with_strides ? line_.option("strides") : std::nullopt;
    if (!strides) return;
    if (shape->layout != Layout{})
      throw InputError{"both a layout and strides are given; keep one"};
    shape->layout.strides = parse_offsets(*strides);
    if (shape->layout.strides.size() != shape->rank()) {
      throw InputError{"the strides do not fit the shape; give one for each axis"};
    }
  }
  void read(std::optional<Layout>* layout) {
    if (const auto text = given()) *layout = parse_layout(*text, made_.rank());
  }
  void read(Type* type) { *type = parse_type(required()); }
  void read(std::optional<Type>* type) {
    if (const auto text = given()) *type = parse_type(*text);
  }
  void read(Dims* list) {
    const auto text = given();
    if (field_->kind == Meaning::order) {
      const Layout order = text ? parse_layout(*text, made_.rank()) : Layout{};
      *list = order.minor_to_major;
      if (order != Layout{*list})
        throw InputError{"a read takes only a dimension order; write it like layout={0,1}"};
    } else if (field_->kind == Meaning::extents) {
      *list = parse_extents(required());
    } else if (text || field_->kind == Meaning::byte_steps) {
      *list = parse_offsets(text.value_or(""));
    } else {
      left_out_.emplace_back(list, field_->kind == Meaning::steps ? 1 : 0);
    }
  }
  void read(Window* box) {
    if (!has_positions_) *box = window(field_->text, parse_extents(line_.required_option("size")));
  }
  void read(std::optional<Window>* box) {
    if (line_.option("size") || given()) read(&box->emplace());
  }
  void read(WindowPair boxes) {
    // The whole source can start nowhere but at 0.
    if (line_.option("from") || (line_.option("to") && is_masked(made_.dims)))
      line_.required_option("size");
    const auto size = line_.option("size");
    if (!size && !line_.option("to")) return;
    *boxes.first = window("from", size ? parse_extents(*size) : made_.dims);
    *boxes.second = window("to", (*boxes.first)->size);
  }

  void read(TypedValue typed) {
    *typed.second = parse_value(*typed.first = made_.type, required());
  }
  void read(ShapedData shaped) {
    if (const auto text = given()) *shaped.second = parse_data(*text, *shaped.first);
  }
  void read(std::uint32_t* number) {
    last_number_ = *number = parse_count(given().value_or("0"), 255);
  }
  void read(double* seconds) {
    std::string time = required();
    const bool bare_number = time.find_first_not_of("0123456789.e-+") == std::string::npos;
    if (bare_number && line_.has_word()) time += " " + line_.word("");
    *seconds = parse_seconds(time);
  }
  void read(Mode* mode) {
    const std::size_t count =
        index_of(Mode::donate) + (field_->kind == Meaning::mode_without_donation ? 0 : 1);
    *mode = static_cast<Mode>(line_.choice(field_->text, words_for<Mode>(count)).value_or(0));
  }
  void read(std::optional<op::ComplexPart>* part) { read_either(part); }
  void read(std::optional<op::Lazy>* lazy) { read_either(lazy); }
  template <typename Enum>
  void read_either(std::optional<Enum>* value) {
    if (const auto index = line_.choice(field_->text, words_for<Enum>(2)))
      *value = static_cast<Enum>(*index);
  }
  void read(HostUntil* until) {
    *until = static_cast<HostUntil>(line_.choice(field_->text, {"return", "done"}).value_or(0));
  }
  void read(bool* flag) {
    if (field_->kind == Meaning::donation) {
      *flag = line_.choice(field_->text, {"copy", "donate"}) == 1;
    } else if (field_->kind == Meaning::until_sync) {
      *flag = line_.choice(field_->text, {"time", "sync"}) == 1;
    } else {
      *flag = line_.flag(field_->text).value_or(field_->kind == Meaning::on);
    }
  }

  // The kind of view is the one whose key is given. Two share a key, and only a shape has brackets.
  void read(ViewOrWhole how) {
    for (const ViewSpec& view : view_specs()) {
      const auto key = std::ranges::find_if(
          view.fields, [](const Field& field) { return field.kind != Meaning::starts; });
      const auto text = line_.option(key->text);
      if (!text ||
          (std::holds_alternative<op::Retype>(view.blank) && text->find('[') != std::string::npos))
        continue;
      *how.first = view.blank;
      line_.forget_keys();
      return;
    }
    *how.second = line_.option("part") || line_.option("lazy") || line_.flag("readonly") == true;
    if (*how.second) return line_.forget_keys();
    throw InputError{
        "the view selects nothing; add size=, transpose=, reshape=, broadcast=, bitcast=, part=, "
        "lazy= or readonly=yes"};
  }

  Line& line_;
  Scope& scope_;
  const Field* field_ = nullptr;
  Shape made_;  // what the result is like, by the fields so far
  OpSpec::Shards shards_{};
  std::shared_ptr<const Sharding> inherited_;  // the first operand's
  std::optional<SpaceKind> kind_;              // if the result is sharded
  bool has_operand_ = false, has_positions_ = false;
  std::uint32_t last_number_ = 0;                         // an axis comes just before its positions
  std::vector<std::pair<Dims*, std::int64_t>> left_out_;  // lists whose rank shows only at the end
};

Op observation(Line& line, const Scope& scope, Expectation& expected) {
  if (expected.kind == Expectation::Kind::usage) {
    expected.space = scope.space(line.word("a space"));
    std::string size = line.word("a size in bytes");
    if (line.has_word()) size += " " + line.word("");
    const bool bare = size.find_first_not_of("0123456789") == std::string::npos;
    expected.number = bare ? parse_count(size) : parse_bytes(size);
    return usage_of_every_space();
  }
  if (expected.kind == Expectation::Kind::released) {
    expected.other = scope.find(line.word("a name")).name;
    expected.number = parse_count(line.word("a count"));
    return usage_of_every_space();
  }
  const Binding& array = scope.find(line.word("an array"), Kind::array);
  expected.shape = {array.type, array.dims};
  if (expected.kind == Expectation::Kind::values) {
    std::vector<std::string> items;
    while (line.has_word()) {
      for (std::string& item : split_list(line.word(""))) items.push_back(std::move(item));
    }
    const bool counted = !array.resized && !is_masked(array.dims);
    expected.values =
        parse_values(items, array.type, counted ? array.dims : Dims{std::ssize(items)});
    return read_of(array.name);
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
