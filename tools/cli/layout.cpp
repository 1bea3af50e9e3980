// The commands that ask about one layout, or two.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <memory>

#include "model/layout/notation.h"
#include "model/layout/picture.h"
#include "model/layout/relations.h"
#include "model/layout/tiling.h"
#include "model/layout/tpu.h"
#include "model/offsets.h"
#include "tools/cli/commands.h"
#include "tools/cli/layout_shardings.h"
#include "topology/support/files.h"

namespace memspace::cli {
namespace {

using LayoutAnswer = nlohmann::ordered_json;

struct LayoutArguments {
  ShardingArguments shardings;
  std::string shape, other, index, picture;
  bool json = false, tpu = false;
};

Shape shape_that_fits(const std::string& text, bool tpu = false) {
  Shape shape = tpu ? layout::with_tpu_tiles(parse_shape(text)) : parse_shape(text);
  if (size_fits(shape)) return shape;
  throw InputError{fmt::format(
      "the size of {} overflows; keep it below 2^63 elements and bytes, padding included",
      layout::excerpt(to_string(shape)))};
}

// Reads `2,3`, bare or in brackets.
Dims index_within(const Shape& shape, const std::string& text) {
  layout::Cursor cursor{text};
  const char closer = cursor.accept('[') ? ']' : cursor.accept('(') ? ')' : '\0';
  Dims index;
  while (cursor.peek() != closer && !cursor.at_end()) {
    if (!index.empty()) cursor.expect(',', "','");
    const std::size_t start = cursor.position(), axis = index.size();
    index.push_back(cursor.number("an index of 0 or more"));
    if (axis < shape.rank() && index[axis] >= shape.dims[axis]) {
      cursor.fail(start, "dimension {} has {} elements; give an index below that", axis,
                  shape.dims[axis]);
    }
  }
  if (closer != '\0') cursor.expect(closer, "the closing bracket");
  if (!cursor.at_end()) cursor.fail_expecting("the end of the index");
  if (index.size() != shape.rank()) {
    cursor.fail(text.size(),
                "the index has {} numbers and the shape has {} dimensions; "
                "give one for each",
                index.size(), shape.rank());
  }
  return index;
}

// The keys that every answer has. The offset is null if there is no such element.
LayoutAnswer answer_for(const Shape& shape, const std::optional<Dims>& index) {
  LayoutAnswer answer{{"shape", to_string(shape)},
                      {"bytes", byte_size(shape)},
                      {"index", nullptr},
                      {"offset", nullptr}};
  if (index) {
    answer["index"] = std::vector<std::int64_t>(index->begin(), index->end());
    answer["offset"] = element_offset(shape, *index);
  }
  return answer;
}

std::optional<Dims> first_index(const Shape& shape) {
  return layout::is_empty(shape.dims) ? std::nullopt : std::optional{Dims(shape.rank(), 0)};
}

void print_answer(const LayoutArguments& arguments, const LayoutAnswer& answer,
                  const std::string& text) {
  fmt::print("{}", arguments.json ? answer.dump() + '\n' : text);
}

Exit run_layout_offset(const LayoutArguments& arguments) {
  const Shape shape = shape_that_fits(arguments.shape);
  const auto index = arguments.index.empty() ? first_index(shape)
                                             : std::optional{index_within(shape, arguments.index)};
  LayoutAnswer answer = answer_for(shape, index);
  std::string text = "no elements, 0 bytes\n";
  if (index) {
    const std::int64_t offset = element_offset(shape, *index);
    const int bits = element_bits(shape);
    // In two steps, because the offset in bits may overflow.
    const std::int64_t byte = offset / 8 * bits + offset % 8 * bits / 8;
    const std::int64_t bit = offset % 8 * bits % 8;
    answer["byte_offset"] = byte;
    answer["bit_offset"] = bit;
    text = fmt::format("[{}] is at offset {}: byte {}{} of {} bytes\n",
                       layout::comma_separated(*index), offset, byte,
                       bits % 8 == 0 ? "" : fmt::format(" (from bit {})", bit), byte_size(shape));
  }
  print_answer(arguments, answer, text);
  return Exit::agreed;
}

std::string relation_between(const Shape& a, const Shape& b) {
  if (layout::identical(a, b)) return "identical";
  if (layout::identical_but_for_space(a, b)) return "identical but for memory space";
  return equivalent(a, b) ? "equivalent" : "different";
}

// `index` is where their offsets first differ.
std::string why_different(const Shape& a, const Shape& b, const std::optional<Dims>& index) {
  if (a.dims != b.dims) {
    return fmt::format("the dimensions are [{}] and [{}]", layout::comma_separated(a.dims),
                       layout::comma_separated(b.dims));
  }
  if (element_bits(a) != element_bits(b)) {
    return fmt::format("an element takes {} and {} bits", element_bits(a), element_bits(b));
  }
  if (index) {
    return fmt::format("first at index [{}], whose offsets are {} and {}",
                       layout::comma_separated(*index), element_offset(a, *index),
                       element_offset(b, *index));
  }
  return fmt::format("the offsets agree, but the sizes are {} and {} bytes", byte_size(a),
                     byte_size(b));
}

Exit run_layout_equal(const LayoutArguments& arguments) {
  Shape a = shape_that_fits(arguments.shape), b = shape_that_fits(arguments.other);
  const auto apart = a.dims == b.dims ? why_shardings_differ(a, arguments.shardings) : std::nullopt;
  // A layout is that of each shard.
  if (a.dims == b.dims && !apart) a.dims = b.dims = shard_dims(a, arguments.shardings);
  std::string relation = apart ? "different" : relation_between(a, b);
  if (relation != "different" && arguments.shardings.sharding != arguments.shardings.other)
    relation = "equivalent";
  const bool differ = relation == "different";
  const auto index = differ && a.dims == b.dims ? layout::first_difference(a, b) : std::nullopt;
  const std::string reason = apart ? *apart : differ ? why_different(a, b, index) : "";
  LayoutAnswer answer = answer_for(a, index);
  answer["other"] = answer_for(b, index);
  answer["relation"] = relation;
  answer["equivalent"] = !differ;
  if (differ) answer["reason"] = reason;
  print_answer(arguments, answer, relation + (differ ? ": " : "") + reason + '\n');
  return differ ? Exit::broken : Exit::agreed;
}

Exit run_layout_show(const LayoutArguments& arguments) {
  const bool sharded = !arguments.shardings.sharding.empty();
  Shape shape = shape_that_fits(arguments.shape, arguments.tpu && !sharded);
  if (arguments.tpu && sharded) {
    shape.layout =
        layout::with_tpu_tiles({shape.type, shard_dims(shape, arguments.shardings), shape.layout})
            .layout;
  }
  if (sharded && !arguments.picture.empty())
    throw InputError{"a sharding is drawn only as text; leave out -o"};
  if (!arguments.picture.empty()) {
    if (!layout::same_word(std::filesystem::path{arguments.picture}.extension().string(), ".svg")) {
      throw InputError{fmt::format("cannot draw '{}'; give a name that ends in .svg",
                                   layout::excerpt(arguments.picture))};
    }
    write_whole(arguments.picture, layout::picture_as_svg(shape));
  }
  const std::int64_t elements = element_count(shape.dims);
  const std::int64_t padding = layout::padded_count(shape) - elements;
  const double overhead =
      elements == 0 ? 0 : static_cast<double>(padding) / static_cast<double>(elements);
  const std::string picture = layout::picture_as_text(shape);
  LayoutAnswer answer = answer_for(shape, first_index(shape));
  answer["elements"] = elements;
  answer["element_bits"] = element_bits(shape);
  answer["padding"] = padding;
  answer["overhead"] = overhead;
  answer["picture"] = picture;
  if (sharded) {
    const std::string text = show_sharding(shape, arguments.shardings, answer);
    print_answer(arguments, answer, text);
    return Exit::agreed;
  }
  print_answer(arguments, answer,
               fmt::format("shape     {}\nsize      {} bytes\nelements  {}, of {} bits each\n"
                           "padding   {} elements, {:.1f}% overhead\n\n{}",
                           to_string(shape), byte_size(shape), elements, element_bits(shape),
                           padding, 100 * overhead, picture));
  return Exit::agreed;
}

}  // namespace

std::vector<Command> layout_commands() {
  const auto arguments = std::make_shared<LayoutArguments>();
  const char* shape_help = "A shape in XLA's notation; quote it for the shell";
  const Option json{"--json", "Print one JSON object", &arguments->json};
  ShardingArguments& shardings = arguments->shardings;
  const Option sharding{"--sharding", "How it is spread over devices, in XLA's notation",
                        &shardings.sharding};
  const Option devices{"--devices", "How many devices there are, for {replicated}",
                       &shardings.devices};
  return {{"layout offset",
           "Say where an element lives",
           {"memspace layout offset 'f32[3,5]{1,0:T(2,2)}' 2,3",
            "memspace layout offset 's4[3,5]{1,0:E(4)}' 1,4 --json"},
           {{"shape", shape_help, &arguments->shape, true},
            {"index", "The element, as I,J,...; by default the first", &arguments->index},
            json},
           [arguments] { return run_layout_offset(*arguments); }},
          {"layout equal",
           "Say how alike two layouts are, or where they first differ",
           {"memspace layout equal 'f32[16,128]{1,0:T(8,128)}' 'f32[16,128]'",
            "memspace layout equal 'f32[4,8]{0,1}' 'f32[4,8]{0,1:S(5)}' --json"},
           {{"a", shape_help, &arguments->shape, true},
            {"b", "The other shape", &arguments->other, true},
            sharding,
            {"--other-sharding", "That of the other shape", &shardings.other},
            devices,
            json},
           [arguments] { return run_layout_equal(*arguments); }},
          {"layout show",
           "Show a layout's size, padding and order of elements",
           {"memspace layout show 'bf16[10,130]{1,0:T(8,128)(2,1)}'",
            "memspace layout show 'f32[3,5]{1,0:T(2,2)}' -o tiles.svg",
            "memspace layout show 'f32[6,5]' --sharding '{devices=[2,2]<=[2,2]T(1,0)}'"},
           {{"shape", shape_help, &arguments->shape, true},
            sharding,
            devices,
            {"-o,--output,--svg", "Also draw it in this SVG file", &arguments->picture},
            {"--tpu", "Give it a TPU's default tiles, if it has none", &arguments->tpu},
            json},
           [arguments] { return run_layout_show(*arguments); }}};
}

}  // namespace memspace::cli
