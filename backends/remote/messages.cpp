// The fields of every request, and of an outcome.
#include <fmt/core.h>

#include <algorithm>

#include "backends/remote/fields.h"
#include "backends/remote/wire.h"
#include "model/ops/spec.h"
#include "model/text/line.h"

namespace memspace::remote {
namespace {

constexpr std::size_t huge_bytes = std::size_t{16} << 20;

class RequestFields : Fields {
 public:
  RequestFields(Json& object, Direction direction, const Topology& topology)
      : Fields{object, direction, &topology}, topology_{topology} {}

  void request(Request& request) {
    std::visit([this](auto& kind) { message(kind); }, request);
    finish();
  }

 private:
  void message(Hello& hello) {
    std::string word = "hello";
    required("op", word);
    required("version", hello.version);
  }
  void message(Reset& reset) {
    std::string word = "reset";
    required("op", word);
    optional("schedule", reset.schedule);
  }
  void message(Op& op) {
    OpKind kind = op.kind();
    required("op", kind);
    const OpSpec& spec = spec_of(kind);
    if (reading()) op = spec.blank;
    queued_ = op.queue.has_value();
    if (spec.makes) required("result", op.result);
    std::optional<Sharding> sharding;
    if (op.sharding) sharding = *op.sharding;
    if (spec.shards >= OpSpec::Shards::optional) optional("sharding", sharding);
    sharded_ = sharding.has_value();
    if (sharded_ && reading()) op.sharding = std::make_shared<Sharding>(std::move(*sharding));
    for_each_field(op, [&](const Field& field, auto value) {
      key_ = field.wire_key;
      meaning_ = field.kind;
      carry(value);
      if (field.kind == Field::Kind::positions) has_positions_ = has(key_);
    });
    spec.queue == OpSpec::Queue::required ? required("queue", op.queue)
                                          : optional("queue", op.queue);
    optional("fail", op.fail);
    optional("via", op.via);
  }

  template <typename T>
  void carry(T* value) {
    required(key_, *value);
  }
  template <typename T>
  void carry(std::optional<T>* value) {
    optional(key_, *value);
  }
  void carry(std::vector<Name>* names) { optional(key_, *names); }
  void carry(std::uint32_t* number) { optional(key_, *number); }
  void carry(Dims* list) {
    const bool may_lack = meaning_ == Field::Kind::order || meaning_ == Field::Kind::byte_steps;
    may_lack ? optional(key_, *list) : required(key_, *list);
  }
  void carry(Window* window) {
    if (!has_positions_) required(key_, *window);
  }
  void carry(Mode* mode) {
    meaning_ == Field::Kind::plain ? optional(key_, *mode) : required(key_, *mode);
  }
  void carry(bool* flag) { optional(key_, *flag, meaning_ == Field::Kind::on); }
  void carry(Shape* given) { shape(*given); }
  // It asks for nothing more of an op that has no queue.
  void carry(HostUntil* until) {
    if (reading() || queued_) optional(key_, *until);
  }

  // A device comes with its default space, for the backends that know only spaces.
  void carry(std::optional<Place>* place) {
    if (sharded_) return;
    std::optional<SpaceId> space;
    std::optional<DeviceId> device;
    if (*place) space = space_of(**place, topology_);
    if (*place && std::holds_alternative<DeviceId>(**place)) device = std::get<DeviceId>(**place);
    optional(key_, space);
    optional("device", device);
    if (space) *place = *space;
    if (device) *place = *device;
  }
  void carry(DeviceId* device) {
    if (!sharded_) required(key_, *device);
  }

  void carry(Place* place) {
    if (sharded_) return;
    std::optional<Place> given;
    if (!reading()) given = *place;
    carry(&given);
    if (!given) throw InputError{fmt::format("\"{}\" is missing", key_)};
    *place = *given;
  }

  void carry(WindowPair boxes) {
    optional("source_window", *boxes.first);
    optional("target_window", *boxes.second);
    if (boxes.first->has_value() != boxes.second->has_value())
      throw InputError{"a copy has both windows or neither"};
  }

  void carry(TypedValue typed) {
    required("type", *typed.first);
    const auto width = static_cast<std::size_t>(byte_width(*typed.first));
    Bytes value(typed.second->begin(), typed.second->begin() + width);
    required(key_, value);
    if (value.size() != width)
      throw InputError{fmt::format("\"{}\" must be {} bytes", key_, width)};
    std::ranges::copy(value, typed.second->begin());
  }

  void carry(ShapedData shaped) {
    const Shape& shape = *shaped.first;
    Data& data = *shaped.second;
    const std::int64_t count = size_fits(shape) ? element_count(shape.dims) : 0;
    const auto width = static_cast<std::size_t>(byte_width(shape.type));
    if (data.kind != Data::Kind::none && std::cmp_greater(count, max_line_bytes / 4 / width)) {
      throw InputError{
          fmt::format("the protocol carries at most {} MiB of data", max_line_bytes / 4 >> 20)};
    }
    std::optional<Bytes> bytes;
    if (data.kind != Data::Kind::none) {
      bytes = elements_of(data, shape.type, count);
    } else if (!reading() && size_fits(shape) && std::cmp_less_equal(count, huge_bytes / width) &&
               std::cmp_less_equal(byte_size(shape), huge_bytes)) {
      // Undefined contents may be zeros, and a new backend then has one case fewer.
      bytes.emplace(static_cast<std::size_t>(count) * width);
    }
    optional(key_, bytes);
    if (!reading() || !bytes) return;
    if (bytes->size() % width != 0 || std::cmp_not_equal(bytes->size() / width, count)) {
      throw InputError{fmt::format("\"data\" must have {} elements of {} bytes", count, width)};
    }
    data = {.kind = Data::Kind::values, .values = std::move(*bytes)};
  }

  void carry(ViewOrWhole how) {
    std::string name{*how.second ? "whole" : view_specs()[how.first->index()].name};
    required(key_, name);
    *how.second = name == "whole";
    if (*how.second) return;
    const auto found = std::ranges::find(view_specs(), name, &ViewSpec::name);
    if (found == view_specs().end()) throw InputError{fmt::format("no view is named '{}'", name)};
    if (reading()) *how.first = found->blank;
  }

  const Topology& topology_;
  bool queued_ = false, has_positions_ = false, sharded_ = false;
  const char* key_ = "";  // of the field in hand
  Field::Kind meaning_{};
};

void status_field(Fields& fields, const char* key, Status status, Outcome& outcome) {
  std::optional<std::string> why;
  if (outcome.status == status) why = outcome.message;
  fields.optional(key, why);
  if (!why) return;
  outcome.status = status;
  outcome.message = *why;
}

void description_fields(Fields& fields, Description& description) {
  Shape& shape = description.shape;
  if (fields.reading()) {
    fields.optional("type", shape.type);
    fields.optional("dims", shape.dims);
    fields.optional("layout", shape.layout);
    fields.optional("space", description.space);
    description.layout_known = fields.has("layout");
    description.space_known = fields.has("space");
    validate(shape);
  } else {
    fields.required("type", shape.type);
    fields.required("dims", shape.dims);
    if (description.layout_known) fields.required("layout", shape.layout);
    if (description.space_known) fields.required("space", description.space);
  }
  fields.optional("devices", description.devices);
  fields.optional("address", description.address);
}

// A shard is described if it has extents. It then has a space too, and by default the array's type.
void shards_field(Fields& fields, Outcome& outcome, const Topology& topology) {
  std::vector<Json> list(outcome.shards.size());
  if (fields.reading()) fields.optional("shards", list);
  outcome.shards.resize(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    ShardReport& shard = outcome.shards[i];
    Fields own{list[i], fields.reading() ? Fields::Direction::read : Fields::Direction::write,
               &topology};
    own.required("device", shard.device);
    own.optional("start", shard.start);
    if (own.has("dims") && outcome.description) {
      shard.description = {.shape = {outcome.description->shape.type}};
      own.required("space", shard.description->space);
    }
    if (shard.description) description_fields(own, *shard.description);
    own.optional("data", shard.bytes);
    own.finish();
  }
  if (!fields.reading()) fields.optional("shards", list);
}

void outcome_fields(Fields& fields, Outcome& outcome, const Topology& topology) {
  status_field(fields, "refused", Status::refused, outcome);
  status_field(fields, "out_of_memory", Status::out_of_memory, outcome);
  status_field(fields, "broken", Status::broken, outcome);
  if (!outcome.ok()) outcome.description.reset();
  if (outcome.description) description_fields(fields, *outcome.description);
  fields.optional("data", outcome.bytes);
  shards_field(fields, outcome, topology);
  fields.optional("usage", outcome.usage);
  fields.optional("released", outcome.released);
  fields.optional("source_kept", outcome.source_kept);
  fields.optional("relaid", outcome.relaid);
  fields.optional("via", outcome.via);
  if (!outcome.via.empty()) outcome.via = text::parse_spelling(outcome.via);
  fields.finish();
}

}  // namespace

std::string write_hello() { return one_line({{"op", "hello"}, {"version", protocol_version}}); }

std::string write_request(Request request, const Topology& topology) {
  Json json;
  RequestFields{json, Fields::Direction::write, topology}.request(request);
  return one_line(json);
}

Request read_request(std::string_view line, const Topology& topology) {
  Json json = parse_object(line);
  Request request = Op{};
  if (json["op"] == "hello") request = Hello{};
  if (json["op"] == "reset") request = Reset{};
  RequestFields{json, Fields::Direction::read, topology}.request(request);
  return request;
}

std::string write_outcome(Outcome outcome, const Topology& topology) {
  Json json;
  Fields fields{json, Fields::Direction::write, &topology};
  outcome_fields(fields, outcome, topology);
  return one_line(json);
}

Outcome read_outcome(std::string_view line, const Topology& topology,
                     const std::optional<Description>& assumed) {
  Json json = parse_object(line);
  Fields fields{json, Fields::Direction::read, &topology};
  stop_on_adapter_error(fields);
  Outcome outcome{.description = assumed};
  outcome_fields(fields, outcome, topology);
  if (!outcome.usage.empty() && outcome.usage.size() != topology.spaces().size()) {
    throw InputError{fmt::format("\"usage\" must have one number for each of the {} spaces",
                                 topology.spaces().size())};
  }
  return outcome;
}

}  // namespace memspace::remote
