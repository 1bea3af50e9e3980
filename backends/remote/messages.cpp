// The fields of every request, and of an outcome.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backends/remote/fields.h"
#include "backends/remote/wire.h"

namespace memspace::remote {
namespace {

constexpr std::size_t huge_bytes = std::size_t{16} << 20;

template <typename Variant, std::size_t first = 0>
void choose(Variant& variant, std::size_t index) {
  if constexpr (first < std::variant_size_v<Variant>) {
    if (index != first) return choose<Variant, first + 1>(variant, index);
    variant.template emplace<first>();
  }
}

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
    if (reading()) choose(op.body, index_of(kind));
    queued_ = op.queue.has_value();
    if (binds(kind)) required("result", op.result);
    std::visit([this](auto& body) { of(body); }, op.body);
    if (kind == OpKind::record || kind == OpKind::wait || kind == OpKind::busy) {
      required("queue", op.queue);
    } else {
      optional("queue", op.queue);
    }
    optional("fail", op.fail);
  }

  static bool binds(OpKind kind) {
    using enum OpKind;
    constexpr std::array makers{host,   alloc,   put,     wrap,    view,  slice,
                                update, compute, export_, import_, queue, record};
    return std::ranges::find(makers, kind) != makers.end();
  }

  // A device comes with its default space, for the backends that know only spaces.
  void place(std::optional<Place>& place) {
    std::optional<SpaceId> space;
    std::optional<DeviceId> device;
    if (place) space = space_of(*place, topology_);
    if (place && std::holds_alternative<DeviceId>(*place)) device = std::get<DeviceId>(*place);
    optional("space", space);
    optional("device", device);
    if (space) place = *space;
    if (device) place = *device;
  }
  void place(Place& where) {
    std::optional<Place> given;
    if (!reading()) given = where;
    place(given);
    if (!given) throw InputError{"\"space\" is missing"};
    where = *given;
  }

  // It asks for nothing more of an op that has no queue.
  void host_until(HostUntil& until) {
    if (reading() || queued_) optional("host_until", until);
  }

  void data(const Shape& shape, Data& data) {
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
    optional("data", bytes);
    if (!reading() || !bytes) return;
    if (bytes->size() % width != 0 || std::cmp_not_equal(bytes->size() / width, count)) {
      throw InputError{fmt::format("\"data\" must have {} elements of {} bytes", count, width)};
    }
    data = {.kind = Data::Kind::values, .values = std::move(*bytes)};
  }

  void of(op::Host& host) {
    shape(host.shape);
    required("space", host.space);
    optional("misalign", host.misalign);
    data(host.shape, host.data);
  }
  void of(op::Alloc& alloc) {
    shape(alloc.shape);
    place(alloc.place);
  }
  void of(op::Put& put) {
    required("source", put.source);
    place(put.place);
    optional("mode", put.mode, Mode::copy);
    optional("layout", put.layout);
    host_until(put.host_until);
  }
  void of(op::Wrap& wrap) {
    required("owner", wrap.owner);
    place(wrap.place);
  }
  void of(op::View& view) {
    constexpr std::array<std::string_view, 6> kinds{"select",    "transpose", "reshape",
                                                    "broadcast", "retype",    "bitcast"};
    required("source", view.source);
    std::string how{kinds[view.how.index()]};
    required("how", how);
    const auto* found = std::ranges::find(kinds, how);
    if (found == kinds.end()) throw InputError{fmt::format("no view is named '{}'", how)};
    if (reading()) choose(view.how, static_cast<std::size_t>(found - kinds.begin()));
    std::visit([this](auto& kind) { of(kind); }, view.how);
  }
  void of(op::Select& select) {
    required("start", select.start);
    required("size", select.size);
    required("step", select.step);
  }
  void of(op::Transpose& transpose) { required("axes", transpose.axes); }
  void of(op::Reshape& reshape) { required("dims", reshape.dims); }
  void of(op::Broadcast& broadcast) { required("dims", broadcast.dims); }
  void of(op::Retype& retype) { required("type", retype.type); }
  void of(op::Bitcast& bitcast) { shape(bitcast.shape); }
  void of(op::Copy& copy) {
    required("source", copy.source);
    required("target", copy.target);
    optional("source_window", copy.from);
    optional("target_window", copy.to);
    if (copy.from.has_value() != copy.to.has_value()) {
      throw InputError{"a copy has both windows or neither"};
    }
    optional("relayout", copy.relayout, true);
    host_until(copy.host_until);
  }
  void of(op::Fill& fill) {
    required("target", fill.target);
    required("type", fill.type);
    const auto width = static_cast<std::size_t>(byte_width(fill.type));
    Bytes value(fill.value.begin(), fill.value.begin() + width);
    required("value", value);
    if (value.size() != width) throw InputError{fmt::format("\"value\" must be {} bytes", width)};
    std::ranges::copy(value, fill.value.begin());
    optional("window", fill.window);
  }
  void of(op::Slice& slice) {
    required("source", slice.source);
    required("window", slice.window);
    place(slice.place);
    optional("layout", slice.layout);
    optional("relayout", slice.relayout, true);
  }
  void of(op::Update& update) {
    required("base", update.base);
    required("patch", update.patch);
    required("start", update.start);
    place(update.place);
    optional("layout", update.layout);
    optional("donate", update.donate);
    optional("relayout", update.relayout, true);
  }
  void of(op::Compute& compute) {
    required("source", compute.source);
    required("device", compute.device);
    optional("widen", compute.widen);
  }
  void of(op::Export& exported) {
    required("source", exported.source);
    optional("byte_offset", exported.byte_offset);
    optional("null_pointer", exported.null_pointer);
  }
  void of(op::Import& imported) {
    required("descriptor", imported.descriptor);
    required("mode", imported.mode);
  }
  void of(op::Free& free) { required("name", free.name); }
  void of(op::Queue& queue) { required("device", queue.device); }
  void of(op::Record& /*record*/) {}
  void of(op::Wait& wait) { required("event", wait.event); }
  void of(op::Sync& sync) { optional("name", sync.name); }
  void of(op::Busy& busy) {
    required("seconds", busy.seconds);
    optional("holds", busy.holds);
  }
  void of(op::Read& read) {
    required("source", read.source);
    optional("minor_to_major", read.minor_to_major);
  }
  void of(op::Raw& raw) { required("source", raw.source); }
  void of(op::Describe& describe) { required("source", describe.source); }
  void of(op::Usage& /*usage*/) {}

  const Topology& topology_;
  bool queued_ = false;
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

void outcome_fields(Fields& fields, Outcome& outcome) {
  status_field(fields, "refused", Status::refused, outcome);
  status_field(fields, "out_of_memory", Status::out_of_memory, outcome);
  status_field(fields, "broken", Status::broken, outcome);
  if (!outcome.ok()) outcome.description.reset();
  if (outcome.description) description_fields(fields, *outcome.description);
  fields.optional("data", outcome.bytes);
  fields.optional("usage", outcome.usage);
  fields.optional("released", outcome.released);
  fields.optional("source_kept", outcome.source_kept);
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
  outcome_fields(fields, outcome);
  return one_line(json);
}

Outcome read_outcome(std::string_view line, const Topology& topology,
                     const std::optional<Description>& assumed) {
  Json json = parse_object(line);
  Fields fields{json, Fields::Direction::read, &topology};
  stop_on_adapter_error(fields);
  Outcome outcome{.description = assumed};
  outcome_fields(fields, outcome);
  if (!outcome.usage.empty() && outcome.usage.size() != topology.spaces().size()) {
    throw InputError{fmt::format("\"usage\" must have one number for each of the {} spaces",
                                 topology.spaces().size())};
  }
  return outcome;
}

}  // namespace memspace::remote
