// The request for a failure's script, and its reply.
#include "backends/remote/fields.h"
#include "backends/remote/wire.h"

namespace memspace::remote {
namespace {

Json claim_json(Claim claim) {
  Json json;
  Fields fields{json, Fields::Direction::write, nullptr};
  fields.required("kind", claim.kind);
  fields.optional("array", claim.array);
  fields.optional("other", claim.other);
  fields.optional("space", claim.space);
  fields.optional("type", claim.type);
  fields.optional("dims", claim.dims);
  fields.optional("strides", claim.strides);
  fields.optional("index", claim.index);
  fields.optional("offset", claim.offset);
  fields.optional("data", claim.data);
  fields.optional("device", claim.device);
  fields.optional("other_device", claim.other_device);
  return json;
}

}  // namespace

std::string write_script_request(const ScriptRequest& request, const Topology& topology) {
  Json steps = Json::array();
  for (const ScriptRequest::Line& line : request.lines) {
    steps.push_back({{"request", parse_object(write_request(line.op, topology))},
                     {"label", line.label},
                     {"refusable", line.refusable}});
  }
  return one_line({{"op", "script"},
                   {"schedule", request.schedule},
                   {"steps", steps},
                   {"claim", claim_json(request.claim)},
                   {"broken", request.broken},
                   {"message", request.message},
                   {"op_timeout", request.op_timeout}});
}

Script read_script(std::string_view line) {
  Json json = parse_object(line);
  Fields fields{json, Fields::Direction::read, nullptr};
  stop_on_adapter_error(fields);
  Script script;
  fields.optional("script", script.text);
  fields.optional("reproduces", script.reproduces);
  fields.optional("note", script.note);
  fields.optional("side", script.side);
  fields.optional("blame", script.blame);
  fields.finish();
  return script;
}

}  // namespace memspace::remote
