// What moves are built from, by the file that defines it. What returns an array returns null if the
// backend or the profile allows none.
#pragma once

#include "proptests/generate/shapes.h"
#include "proptests/moves/move.h"

namespace memspace::generating {

// operands.cpp
Place some_place(ProgramBuilder& b);
// A layout for a new buffer; and one to ask for, or none, for a result like `source`.
Layout layout_for(ProgramBuilder& b, Type type, const Dims& dims, const Place& place);
std::optional<Layout> some_layout(ProgramBuilder& b, const Shape& source, const Dims& dims,
                                  const Place& place);
const Entry* new_array(ProgramBuilder& b, Type type, const Dims& dims);
// The array for an op to work on: nearly always one that exists. Only a small one can be read
// whole.
enum class Operand : std::uint8_t { any, often_buffer, small };
const Entry* last_buffer(const ProgramBuilder& b);  // the newest small one
const Entry* some_operand(ProgramBuilder& b, Operand wanted);
// A Move::add that hands such an array to `use`.
template <auto use, Operand wanted = Operand::often_buffer>
void on_operand(ProgramBuilder& b) {
  if (const Entry* array = some_operand(b, wanted)) use(b, *array);
}
// A Link::draw from a function that always gives an op.
template <auto draw>
std::optional<Op> link_to(ProgramBuilder& b, const Entry& holder) {
  return draw(b, holder);
}
// An array with those extents, by default of the type of `like`. It may be a view, even one of
// `like`.
const Entry* partner(ProgramBuilder& b, const Entry& like, const Dims& dims,
                     std::optional<Type> other_type = {});
// Now and then, in a case that converts, a type to convert to.
std::optional<Type> some_conversion(ProgramBuilder& b);

// host.cpp
const Entry* new_host_array(ProgramBuilder& b, Type type, const Dims& dims);
const Entry* exact_host_array(ProgramBuilder& b, const Shape& shape, const Data& data = {});
// alloc.cpp
const Entry* new_buffer(ProgramBuilder& b, Type type, const Dims& dims,
                        const std::optional<Layout>& layout = {});
const Entry* reallocate(ProgramBuilder& b, const Entry& freed);
// Adds the op while a filler leaves no room for its result, if the space is small enough to fill.
bool add_without_room(ProgramBuilder& b, const Op& op);
// put.cpp
Mode some_mode(ProgramBuilder& b, bool may_donate);
HostUntil some_host_until(ProgramBuilder& b);
void add_put(ProgramBuilder& b, const Entry& source);
Op put_in(const Place& place, const Entry& source, Mode mode = Mode::copy,
          const std::optional<Layout>& layout = {});
// exchange.cpp: a wrap or an alias of all of the array; failing that, the array itself.
const Entry& another_name_for(ProgramBuilder& b, const Entry& array);
Op export_of(ProgramBuilder& b, const Entry& source);
Op import_of(const Entry& descriptor, Mode mode);
// view.cpp
// `x = f(x)`: computes from the array, and copies the result back into it.
void write_back(ProgramBuilder& b, const Entry& array);
// Asks the space for more than it has.
void ask_too_much(ProgramBuilder& b, SpaceId space);
Op copy_into(const Entry& target, const Entry& source);
Op selection_of(const Entry& array, const op::Select& select);
Op part_of(ProgramBuilder& b, const Entry& array);  // a selection of much of it
const Entry* view_of(ProgramBuilder& b, const Entry& array, const decltype(op::View::how)& how);
const Entry* any_view_of(ProgramBuilder& b, const Entry& source);
const Entry* some_view(ProgramBuilder& b, Type type, const Dims& dims);
// That often, in a case with lazy views, one of all of the array.
const Entry* lazy_view_of(ProgramBuilder& b, const Entry& array, double share);
// positions.cpp: now and then, in a case that has them, an array for `at=`.
struct Positions {
  Name at{};
  std::uint32_t axis = 0;
  Dims selected;  // the extents of what they pick
};
std::optional<Positions> some_positions(ProgramBuilder& b, const Entry& array);
// shards.cpp: in a case with a mesh, likely the op with a sharding.
Op distributed(ProgramBuilder& b, Op op);
Op shard_of(ProgramBuilder& b, const Entry& array);  // which is sharded
// Such a case opens with a sharded array that has values.
void add_sharded_upload(ProgramBuilder& b);

// fill.cpp and copy.cpp: new values for all of a small array, by a fill, or by either.
Op whole_fill(ProgramBuilder& b, const Entry& array);
void overwrite(ProgramBuilder& b, const Entry& array);
// free.cpp
void add_free(ProgramBuilder& b, const Entry& entry);
Op use_of_dead_name(ProgramBuilder& b, const Entry& entry);
void use_after_free(ProgramBuilder& b, const Entry& entry);
// Frees or overwrites, now and then, what an op has just read and may need still.
void disturb_source(ProgramBuilder& b, const Entry& source);

// observe.cpp
void read_back(ProgramBuilder& b, const Entry& array);
void look_at(ProgramBuilder& b, const Entry& array);  // in any way that shows its values
// Looks at every array, overwriting and freeing them on the way so that hidden sharing shows, and
// ends with nothing alive.
void add_closing_moves(ProgramBuilder& b);

// large.cpp: the huge or round-sized arrays with which a case may open.
void add_large_arrays(ProgramBuilder& b, bool limited);
// A window of that size, or of any. A huge array is never read whole, so the window and its margin
// get values, and a view through which they will be read.
Window window_in(ProgramBuilder& b, const Entry& array, const Dims* size = nullptr);
// After a write to the window, for a huge array that can have no such view.
void inspect(ProgramBuilder& b, const Entry& array, const Window& window);

// generate/values.cpp. Data is mostly noise, so that an element in the wrong place shows.
Value draw_value(Dice& dice, Type type);
Data draw_data(Dice& dice, Type type, std::int64_t count);
// Numbers at and around the ends of other types' ranges, where noise would seldom convert.
Data draw_numbers(Dice& dice, Type type, std::int64_t count);
Data draw_true_bytes(Dice& dice, std::int64_t count);

// generate/invalid.cpp. Products at and around 2^63 and 2^64, of elements or only of bytes.
Dims overflowing_dims(Dice& dice);
// Raises one of the numbers, or adds another.
void enlarge(Dice& dice, Dims& numbers);
void enlarge(Dice& dice, Window& window);
void miscolor(Dice& dice, Layout& layout);
void miscolor(Dice& dice, std::optional<Layout>& layout);

}  // namespace memspace::generating
