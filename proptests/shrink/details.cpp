// Edits that drop options and make shapes, types and places plainer.
#include <algorithm>
#include <bit>
#include <set>

#include "model/values.h"
#include "proptests/shrink/edits.h"

namespace memspace::shrinking {
namespace {

constexpr std::int64_t big = 1 << 20;

using Meaning = Field::Kind;
using ListVisitor = std::function<void(Meaning, Dims&)>;

// Calls whichever of `visitors` takes each field of the op.
template <typename... Visitors>
void visit_fields(Op& op, Visitors... visitors) {
  for_each_field(op, [&](const Field&, auto value) {
    Overloaded{visitors..., [](auto /*other*/) {}}(value);
  });
}

Layout* layout_in(Op& op) {
  Layout* found = nullptr;
  visit_fields(
      op, [&](Shape* shape) { found = &shape->layout; },
      [&](std::optional<Layout>* layout) { found = *layout ? &**layout : nullptr; });
  return found;
}

// Each list with a number for each axis, as extents, starts, steps or axes.
void for_each_list(Op& op, const ListVisitor& visit) {
  const auto visit_window = [&](Window* window) {
    visit(Meaning::extents, window->size);
    visit(Meaning::starts, window->start);
  };
  const auto visit_optional = [&](std::optional<Window>* window) {
    if (*window) visit_window(&**window);
  };
  for (const bool extents : {true, false}) {
    for_each_field(op, Overloaded{[&](const Field& field, Dims* list) {
                                    if ((field.kind == Meaning::extents) != extents) return;
                                    visit(field.kind == Meaning::order ? Meaning::axes : field.kind,
                                          *list);
                                  },
                                  [](const Field&, auto /*other*/) {}});
  }
  visit_fields(
      op, [&](Shape* shape) { visit(Meaning::extents, shape->dims); }, visit_window, visit_optional,
      [&](WindowPair windows) {
        visit_optional(windows.first);
        visit_optional(windows.second);
      });
  if (Layout* layout = layout_in(op)) {
    visit(Meaning::axes, layout->minor_to_major);
    visit(Meaning::steps, layout->strides);
  }
}

void for_each_list(Program& program, const ListVisitor& visit) {
  for (Step& step : program.steps) for_each_list(step.op, visit);
}

void for_each_type(Program& program, const std::function<void(Type&)>& visit) {
  for (Step& step : program.steps) {
    visit_fields(
        step.op, [&](Shape* shape) { visit(shape->type); }, [&](Type* type) { visit(*type); },
        [&](TypedValue typed) { visit(*typed.first); },
        [&](std::optional<Type>* type) {
          if (*type) visit(**type);
        });
  }
}

void drop_axis(Meaning list, Dims& numbers, std::int64_t axis) {
  if (list != Meaning::axes) {
    numbers.erase(numbers.begin() + axis);
    return;
  }
  numbers.erase(std::remove(numbers.begin(), numbers.end(), axis), numbers.end());
  for (std::int64_t& other : numbers) other -= other > axis ? 1 : 0;
}

std::set<std::int64_t> smaller_than(std::int64_t number) {
  if (number < 0) return {-1, 0, 1, number / 2};
  // One less at a time would never end.
  if (number > big) {
    const auto power =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(number)));
    return {0, 1, 2, number / 2, power, number - number / 8};
  }
  return {0, 1, std::min<std::int64_t>(2, number), number / 2,
          std::max<std::int64_t>(number - 1, 0)};
}

// Shapes must agree from one op to the next, so these change every op at once.
void add_shape_edits(Program program, Edits& edits) {
  std::set<std::size_t> ranks;
  std::set<std::tuple<std::size_t, std::size_t, std::int64_t>> extents;
  for_each_list(program, [&](Meaning list, const Dims& numbers) {
    if (list != Meaning::extents) return;
    ranks.insert(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) extents.emplace(numbers.size(), i, numbers[i]);
  });
  for (const std::size_t rank : ranks) {
    for (std::int64_t axis = 0; rank > 1 && axis < static_cast<std::int64_t>(rank); ++axis) {
      edits.emplace_back([=](Program& p) {
        for_each_list(p, [&](Meaning list, Dims& numbers) {
          if (numbers.size() == rank) drop_axis(list, numbers, axis);
        });
        drop_axis_of_shardings(p, rank, axis);
      });
    }
  }
  for (const auto& [rank, axis, extent] : extents) {
    for (const std::int64_t smaller : smaller_than(extent)) {
      for (const bool everywhere : {false, true}) {
        edits.emplace_back([=, rank = rank, axis = axis, extent = extent](Program& p) {
          for_each_list(p, [&](Meaning list, Dims& numbers) {
            for (std::size_t i = 0; list == Meaning::extents && i < numbers.size(); ++i) {
              const bool here = everywhere || (numbers.size() == rank && i == axis);
              if (here && numbers[i] == extent) numbers[i] = std::max<std::int64_t>(smaller, 1);
            }
          });
        });
      }
    }
  }
}

// The extent of a huge array, and the positions in it, can only come down together.
void add_scale_edits(Program program, Edits& edits) {
  std::int64_t least = INT64_MAX;
  for_each_list(program, [&](Meaning /*list*/, const Dims& numbers) {
    for (const std::int64_t number : numbers)
      least = number > big ? std::min(least, number) : least;
  });
  if (least == INT64_MAX) return;
  const auto change = [&](auto smaller) {
    edits.emplace_back([=](Program& p) {
      for_each_list(p, [&](Meaning /*list*/, Dims& numbers) {
        for (std::int64_t& number : numbers) {
          if (number > big) number = smaller(number);
          if (number < -big) number = -smaller(-number);
        }
      });
    });
  };
  change([=](std::int64_t number) { return number - least + 4; });
  // Those near a multiple of 2^28 keep their distance from it.
  change([](std::int64_t number) {
    const std::int64_t multiple = ((number >> 27) + 1) / 2;
    const std::int64_t rest = number % (1 << 28) - (number >> 27) % 2 * (1 << 28);
    return std::abs(rest) < 128 ? multiple * 256 + rest : number / big;
  });
}

void add_type_edits(Program program, Edits& edits) {
  std::set<Type> types;
  for_each_type(program, [&](Type type) { types.insert(type); });
  for (const Type from : types) {
    for (const Type to : {Type::u8, Type::f32, Type::s32}) {
      edits.emplace_back([=](Program& p) {
        for_each_type(p, [&](Type& type) { type = type == from ? to : type; });
        for (Step& step : p.steps) {
          visit_fields(
              step.op, [](TypedValue typed) { *typed.second = value_from(*typed.first, 7); },
              [](ShapedData shaped) {
                if (!shaped.second->values.empty()) *shaped.second = {Data::Kind::noise};
              });
        }
      });
    }
  }
}

// Each number of each list in one op.
void add_number_edits(Op op, const std::function<void(const Op&)>& offer) {
  for_each_list(op, [&](Meaning list, Dims& numbers) {
    if (list == Meaning::axes) return;
    for (std::int64_t& number : numbers) {
      const std::int64_t original = number;
      for (const std::int64_t smaller : smaller_than(original)) {
        number = smaller;
        if (smaller == original || (list == Meaning::extents && smaller == 0)) continue;
        Op changed = op;
        visit_fields(changed, [](WindowPair windows) {
          if (*windows.first) (*windows.second)->size = (*windows.first)->size;
        });
        offer(changed);
      }
      number = original;
    }
  });
}

// Gives a field that may be left out the value that it then has.
void leave_out(const Field& field, const FieldRef& ref) {
  std::visit(Overloaded{[&]<typename T>(std::optional<T>* value) {
                          if (!std::is_same_v<T, Name> || field.is_option) value->reset();
                        },
                        [](Mode* mode) { *mode = Mode::copy; },
                        [&](bool* flag) { *flag = field.kind == Meaning::on; },
                        [](HostUntil* until) { *until = HostUntil::returned; },
                        [](WindowPair windows) { *windows.first = *windows.second = std::nullopt; },
                        [](double* seconds) { *seconds = 5e-6; },
                        [](std::vector<Name>* names) { names->clear(); },
                        [&](Dims* list) {
                          if (field.kind == Meaning::order || field.kind == Meaning::byte_steps)
                            list->clear();
                        },
                        [](std::uint32_t* number) { *number = 0; },
                        [](ShapedData shaped) { *shaped.second = {}; }, [](auto /*required*/) {}},
             ref);
}

void add_option_edits(const Op& op, const std::function<void(const Op&)>& offer) {
  const auto with = [&](const std::function<void(Op&)>& change) {
    Op changed = op;
    change(changed);
    offer(changed);
  };
  const auto in_field = [&](auto change) {
    with([&](Op& changed) { visit_fields(changed, change); });
  };
  with([](Op& o) { o.fail = 0; });
  with([](Op& o) { o.fail = std::min(o.fail, 1U); });
  std::vector<Field> fields = spec_of(op.kind()).fields;
  std::ranges::stable_sort(
      fields, {}, [&](const Field& field) { return field.in(const_cast<Op&>(op)).index(); });
  for (const Field& field : fields) with([&](Op& changed) { leave_out(field, field.in(changed)); });
  // Listed values leave from the end as the array shrinks, so others get a turn in front.
  for (const std::size_t parts : {2, 3, 64}) {
    in_field([&](ShapedData shaped) {
      Bytes& values = shaped.second->values;
      const std::size_t width = byte_width(shaped.first->type);
      const std::size_t count = values.size() / width;
      if (count < 2 || shaped.first->rank() != 1) return;
      const std::size_t dropped = std::max<std::size_t>(count / parts, 1);
      values.erase(values.begin(), values.begin() + static_cast<int>(dropped * width));
      shaped.first->dims[0] = static_cast<std::int64_t>(count - dropped);
    });
  }
  for (const std::uint64_t first : {0, 1, 9}) {
    in_field([&](ShapedData shaped) { *shaped.second = {Data::Kind::iota, first}; });
    in_field([&](ShapedData shaped) { *shaped.second = {Data::Kind::noise, first}; });
    in_field([&](TypedValue typed) { *typed.second = value_from(*typed.first, first); });
  }
  const auto in_layout = [&](void (*change)(Layout&)) {
    with([&](Op& changed) {
      if (Layout* layout = layout_in(changed)) change(*layout);
    });
  };
  in_layout([](Layout& l) { l = {}; });
  in_layout([](Layout& l) { l.minor_to_major.clear(); });
  in_layout([](Layout& l) { l.tiles.clear(); });
  in_layout([](Layout& l) { l.tiles.resize(std::min<std::size_t>(l.tiles.size(), 1)); });
  in_layout([](Layout& l) { l.tail_alignment = 1; });
  in_layout([](Layout& l) { l.element_bits = 0; });
  in_layout([](Layout& l) { l.color.reset(); });
}

// One space or device takes the place of another, so that the topology can lose the second.
template <typename Id>
void add_place_edits(const Program& program, Edits& edits, bool to_the_first = false) {
  const auto for_each_id = [](auto& op, auto visit) {
    for_each_place(op, [&](auto& id) {
      if constexpr (std::is_same_v<std::remove_cvref_t<decltype(id)>, Id>) visit(id);
    });
  };
  std::set<Id> used;
  for (const Step& step : program.steps) for_each_id(step.op, [&](Id id) { used.insert(id); });
  std::set<Id> targets = used;
  if (to_the_first) targets = {Id{}};
  for (const Id from : used) {
    for (const Id to : targets) {
      edits.emplace_back([=](Program& p) {
        for (Step& step : p.steps) {
          for_each_id(step.op, [&](Id& id) { id = id == from ? to : id; });
          keep_host_arrays_on_the_host(step.op, p.topology);
        }
      });
    }
  }
}

}  // namespace

void refit_values(Program& program) {
  for (Step& step : program.steps) {
    visit_fields(step.op, [](ShapedData shaped) {
      const auto& [shape, data] = shaped;
      if (!data->values.empty())
        data->values = elements_of(*data, shape->type, element_count(shape->dims));
    });
  }
}

void fill_out(Program& program) {
  for_each_list(program, [](Meaning list, Dims& numbers) {
    if (numbers.empty() && (list == Meaning::extents || list == Meaning::starts))
      numbers.push_back(list == Meaning::extents ? 1 : 0);
    if (list == Meaning::extents) std::ranges::replace(numbers, 0, 1);
  });
  refit_values(program);
}

void add_first_place_edits(const Program& program, Edits& edits) {
  add_place_edits<SpaceId>(program, edits, true);
  add_place_edits<DeviceId>(program, edits, true);
}

void add_detail_edits(const Program& program, Edits& edits) {
  edits.emplace_back([](Program& p) { p.schedule = 0; });
  const auto edit_each_op = [&](auto propose) {
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
      propose(program.steps[index].op, [&](const Op& op) {
        edits.emplace_back([=](Program& p) { p.steps[index].op = op; });
      });
    }
  };
  add_sharding_edits(program, edits);
  edit_each_op(add_option_edits);
  add_scale_edits(program, edits);
  add_shape_edits(program, edits);
  add_type_edits(program, edits);
  add_place_edits<SpaceId>(program, edits);
  add_place_edits<DeviceId>(program, edits);
  edit_each_op(add_number_edits);
}

}  // namespace memspace::shrinking
