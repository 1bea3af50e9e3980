#include "proptests/generate/moves.h"

#include "model/reference/traits.h"
#include "proptests/generate/arrays.h"
#include "proptests/generate/limits.h"
#include "proptests/generate/shapes.h"
#include "proptests/generate/values.h"

namespace memspace::generating {
namespace {

class Mover {
 public:
  explicit Mover(Draft& draft) : draft_{draft}, dice_{draft.dice()}, profile_{draft.profile()} {}

  void move(OpKind kind) {
    switch (kind) {
      case OpKind::host:
        new_host_array(draft_, dice_.pick(profile_.types), dice_.pick(profile_.shapes));
        return;
      case OpKind::alloc:
        return alloc();
      case OpKind::import_:
        return import_from(draft_.recent(Role::descriptor));
      case OpKind::free:
        return free(draft_.recent([](const Entry&) { return true; }));
      case OpKind::usage:
        draft_.propose({op::Usage{}});
        return;
      default:
        break;
    }
    if (kind >= OpKind::queue && kind <= OpKind::busy) return order(kind);
    const bool reads_all = kind == OpKind::update || kind == OpKind::compute ||
                           kind == OpKind::read || kind == OpKind::raw;
    const bool buffer = kind != OpKind::put && kind != OpKind::export_ && dice_.percent(50);
    const Entry* array = buffer && !profile_.uses(Feature::huge) ? some_buffer(draft_)
                         : reads_all || dice_.one_in(4)          ? some_array(draft_)
                                                                 : some_array_of_any_size(draft_);
    if (array != nullptr) use(kind, *array);
  }

  void repeat() {
    if (draft_.size() == 0) return;
    const std::size_t back = dice_.below(dice_.one_in(2) ? 3 : draft_.size());
    Op op = draft_.op_at(draft_.size() - 1 - std::min(back, draft_.size() - 1));
    if (op.kind() == OpKind::free || op.kind() == OpKind::queue) return;
    op.result.reset();
    op.fail = 0;
    const reference::Plan plan = draft_.machine().plan(op);
    if (plan.objection && plan.objection->kind != reference::Objection::Kind::race) {
      draft_.add(std::move(op));
      return;
    }
    if (plan.source && draft_.is_small(*plan.source.array) && dice_.one_in(2)) {
      overwrite(draft_, *plan.source.array);
    }
    if (takes_a_queue(op.kind()) && dice_.one_in(3)) op.queue.reset();
    draft_.propose(std::move(op));
  }

  void close() {
    std::vector<const Entry*> live = draft_.machine().ledger().live();
    std::reverse(live.begin(), live.end());
    if (dice_.one_in(2)) dice_.shuffle(live);
    const bool overwrites = profile_.uses(OpKind::fill) || dice_.one_in(2);
    const unsigned usage_percent = profile_.uses(OpKind::usage) ? 12 : 0;
    for (const Entry* entry : live) {
      if (!entry->has_storage()) continue;
      // A usage waits for everything, which would hide work that is late.
      if (dice_.percent(usage_percent) && idle()) draft_.add({op::Usage{}});
      if (profile_.uses(OpKind::describe) && dice_.one_in(8)) observe(OpKind::describe, *entry);
      if (draft_.is_small(*entry)) {
        look_at(*entry);
        if (overwrites && dice_.one_in(3) && draft_.add({whole_fill(*entry)}) && dice_.one_in(4)) {
          look_at(*entry);
        }
      }
      draft_.add({op::Free{entry->name}});
      if (dice_.one_in(4)) haunt(*entry);
    }
    // What is left is a queue or an event, or had to outlive a wrap.
    if (!idle()) draft_.add({op::Sync{}});
    for (live = draft_.machine().ledger().live(); !live.empty(); live.pop_back()) {
      draft_.add({op::Free{live.back()->name}});
    }
    draft_.add({op::Usage{}});
  }

 private:
  static bool is_row_major(const Entry& array) {
    return !reference::has(array.traits, Feature::permuted) &&
           !reference::has(array.traits, Feature::strided);
  }
  bool idle() const { return draft_.machine().order().idle(); }
  bool sometimes(Feature feature, unsigned percent = 40) {
    return profile_.uses(feature) && dice_.percent(percent);
  }
  HostUntil host_until() {
    return sometimes(Feature::host_until_done) ? HostUntil::done : HostUntil::returned;
  }
  Mode mode(bool may_donate) {
    if (sometimes(Feature::may_alias, 25)) return Mode::may_alias;
    if (sometimes(Feature::alias, 25)) return Mode::alias;
    return may_donate && sometimes(Feature::donate) ? Mode::donate : Mode::copy;
  }
  Place place_near(const Entry& array, unsigned percent_same) {
    return dice_.percent(percent_same) ? Place{array.space} : some_place(draft_);
  }
  op::Fill whole_fill(const Entry& array) {
    return {array.name, array.shape.type, draw_value(dice_, array.shape.type)};
  }
  Window window_in(const Entry& array) {
    const Dims& dims = array.shape.dims;
    return window_in(array, draw_window_size(dice_, profile_, dims));
  }
  Window window_in(const Entry& array, const Dims& size) {
    Window window = draw_window(dice_, profile_, array.shape.dims, size);
    watch(draft_, array, window);
    return window;
  }

  void use(OpKind kind, const Entry& array) {
    switch (kind) {
      case OpKind::put:
        return put(array);
      case OpKind::wrap:
        draft_.propose({op::Wrap{array.name, place_near(array, 85)}});
        return;
      case OpKind::view:
        return view(array);
      case OpKind::copy:
        return copy(array);
      case OpKind::fill:
        return fill(array);
      case OpKind::slice:
        return slice(array);
      case OpKind::update:
        return update(array);
      case OpKind::compute:
        return compute(array);
      case OpKind::export_:
        return export_from(array);
      default:
        observe(kind, array);
    }
  }

  // Asks for something of a name that has just died.
  void haunt(const Entry& entry) {
    if (entry.alive || !profile_.spoils) return;
    const Name name = entry.name;
    if (!entry.is_array()) {
      const bool imports = entry.role == Role::descriptor && dice_.one_in(2);
      draft_.add(imports ? Op{op::Import{name, mode(false)}} : Op{op::Free{name}});
      return;
    }
    draft_.add(dice_.any_of<Op>({{op::Read{name}},
                                 {op::Free{name}},
                                 {op::Describe{name}},
                                 {op::Export{name}},
                                 {op::Put{name, entry.space, mode(entry.role == Role::buffer)}}}));
  }

  // What an op has just read is the likeliest thing to be needed by it still.
  void follow_up(const Entry& source) {
    if (!source.alive) return haunt(source);
    if (!dice_.percent(25)) return;
    if (!draft_.is_small(source) || dice_.one_in(2)) return free(&source);
    // The caller writes to its own memory without any queue.
    if (source.role == Role::host && dice_.one_in(2) && draft_.add({whole_fill(source)})) return;
    overwrite(draft_, source);
  }

  // A block that is freed is likely to be handed out again, if its size is asked for.
  void free(const Entry* entry) {
    if (entry == nullptr) return;
    draft_.propose({op::Free{entry->name}});
    if (!entry->alive && draft_.is_small(*entry) && dice_.percent(30)) succeed(*entry);
    if (dice_.one_in(2)) haunt(*entry);
  }

  void succeed(const Entry& freed) {
    Shape shape = freed.shape;
    if (freed.role == Role::host) {
      new_host_array(draft_, shape.type, shape.dims);
      return;
    }
    shape.layout.strides.clear();
    const Entry* successor = draft_.propose({op::Alloc{shape, freed.space}});
    if (successor != nullptr) overwrite(draft_, *successor);
  }

  void alloc() {
    if (sometimes(Feature::refuse_capacity, 50)) return add_buffer_at_capacity(draft_);
    new_buffer(draft_, dice_.pick(profile_.types), dice_.pick(profile_.shapes));
  }

  void put(const Entry& source) {
    const Mode how = draft_.is_small(source) ? mode(source.role == Role::buffer) : Mode::alias;
    const Place place = place_near(source, how == Mode::copy ? 20 : how == Mode::alias ? 75 : 50);
    const auto layout = some_layout(draft_, source.shape, source.shape.dims, place);
    draft_.propose({op::Put{source.name, place, how, layout, host_until()}});
    follow_up(source);
  }

  void view(const Entry& source) {
    const Entry* made = draft_.propose({draw_view(dice_, profile_, source.name, source.shape)});
    if (made != nullptr && dice_.one_in(8)) free(&source);
  }

  const Entry* view_of(const Entry& array, const decltype(op::View::how)& how) {
    return draft_.propose({op::View{array.name, how}});
  }

  // Whether two operands overlap is a matter of memory, not of names.
  const Entry& itself(const Entry& array) {
    return dice_.one_in(4) ? *another_name_for(draft_, array) : array;
  }

  void copy_windows(const Entry& array) {
    const Window from = window_in(array);
    const Dims& dims = array.shape.dims;
    const bool within = sometimes(Feature::overlap, 30);
    const Entry* other =
        within
            ? &itself(array)
            : partner(draft_, array, draft_.is_small(array) && dice_.one_in(2) ? dims : from.size);
    if (other != nullptr)
      finish_copy({array.name, other->name, from, window_in(*other, from.size)});
  }

  // Between two views of one array: unrelated, shifted, or the transposes of each other.
  void copy_within(const Entry& array) {
    const Dims& dims = array.shape.dims;
    Dims size = draw_window_size(dice_, profile_, dims);
    const bool turned = size.size() == 2 && dice_.one_in(4);
    if (turned) size[0] = size[1] = std::min(size[0], size[1]);
    op::Select select = draw_selection(dice_, profile_, dims, size);
    const Entry* source = view_of(array, select);
    if (dice_.one_in(2)) {
      nudge(dice_, dims, select);
    } else {
      select = draw_selection(dice_, profile_, dims, size);
    }
    const Entry* target = view_of(itself(array), select);
    if (turned && target != nullptr) target = view_of(*target, op::Transpose{{1, 0}});
    if (source != nullptr && target != nullptr) finish_copy({source->name, target->name});
  }

  void copy(const Entry& array) {
    if (!draft_.is_small(array) || sometimes(Feature::window, 35)) return copy_windows(array);
    if (sometimes(Feature::overlap, 25) && is_plain(array.shape)) return copy_within(array);
    const Entry* target = sometimes(Feature::no_relayout, 25)
                              ? new_buffer(draft_, array.shape.type, array.shape.dims,
                                           respell(dice_, profile_, array.shape))
                              : partner(draft_, array, array.shape.dims);
    if (target != nullptr) finish_copy({array.name, target->name});
  }

  void finish_copy(op::Copy copy) {
    if (dice_.one_in(2)) {
      std::swap(copy.source, copy.target);
      std::swap(copy.from, copy.to);
    }
    copy.relayout = !sometimes(Feature::no_relayout);
    copy.host_until = host_until();
    // Most pairs of layouts do not allow it.
    if (!copy.relayout && !profile_.spoils) {
      const auto objection = draft_.machine().plan({copy}).objection;
      copy.relayout = objection && objection->refusal == Feature::refuse_relayout;
    }
    draft_.propose({copy});
    const reference::Ledger& ledger = draft_.machine().ledger();
    if (copy.to) inspect(draft_, *ledger.find(copy.target), *copy.to);
    follow_up(*ledger.find(copy.source));
  }

  void fill(const Entry& target) {
    op::Fill fill = whole_fill(target);
    if (!draft_.is_small(target) || sometimes(Feature::window, 50)) fill.window = window_in(target);
    draft_.propose({fill});
    if (fill.window) inspect(draft_, target, *fill.window);
  }

  void slice(const Entry& source) {
    op::Slice slice{source.name, window_in(source)};
    if (sometimes(Feature::cross_space, 70)) slice.place = some_place(draft_);
    slice.layout =
        some_layout(draft_, source.shape, slice.window.size, slice.place.value_or(source.space));
    slice.relayout = !sometimes(Feature::no_relayout);
    draft_.propose({slice});
    follow_up(source);
  }

  void update(const Entry& base) {
    const Window window = window_in(base);
    const Entry* patch = partner(draft_, base, window.size);
    if (patch == nullptr) return;
    op::Update update{base.name, patch->name, window.start};
    if (sometimes(Feature::cross_space)) update.place = some_place(draft_);
    update.layout =
        some_layout(draft_, base.shape, base.shape.dims, update.place.value_or(base.space));
    update.donate = base.role == Role::buffer && sometimes(Feature::donate, 50);
    update.relayout = !sometimes(Feature::no_relayout);
    draft_.propose({update});
    follow_up(dice_.one_in(2) ? base : *patch);
  }

  void compute(const Entry& source) {
    const auto& devices = draft_.topology().space(source.space).devices;
    op::Compute compute{source.name,
                        devices.empty() ? dice_.pick(profile_.devices) : dice_.pick(devices)};
    if (sometimes(Feature::widen, 60) && is_integer(source.shape.type)) {
      using enum Type;
      Few<Type> wider = profile_.fixed_shapes
                            ? Few<Type>{s8, s64}
                            : Few<Type>{s2, u2, s4, u4, s8, u8, s16, u16, s32, u32, s64, u64};
      wider.erase(wider.begin(), std::find_if(wider.begin(), wider.end(), [&](Type type) {
                    return value_bits(type) > value_bits(source.shape.type);
                  }));
      if (!wider.empty()) compute.widen = dice_.pick(wider);
    }
    draft_.propose({compute});
    follow_up(source);
  }

  void export_from(const Entry& source) {
    Op op{
        op::Export{source.name, sometimes(Feature::byte_offset, 50),
                   element_count(source.shape.dims) == 0 && sometimes(Feature::null_pointer, 70)}};
    if (dice_.percent(profile_.queued_percent)) op.queue = draft_.queue_for(op);
    const Entry* descriptor = draft_.propose(op);
    if (dice_.one_in(6)) free(&source);
    if (dice_.percent(85)) import_from(descriptor, op.queue);
    follow_up(source);
  }

  void import_from(const Entry* descriptor, std::optional<Name> queue = {}) {
    if (descriptor == nullptr) return;
    const Entry* made = draft_.propose({op::Import{descriptor->name, mode(false)}, {}, queue});
    if (dice_.one_in(3)) haunt(*descriptor);
    // It may have a layout that the backend would never choose, and then forgets to pass on.
    if (made != nullptr && !is_row_major(*made) && dice_.percent(70)) put(*made);
  }

  void look_at(const Entry& array) {
    const bool doubted = array.role == Role::buffer && array.shape.rank() > 1 && dice_.one_in(3);
    const bool raw = doubted || (profile_.uses(OpKind::raw) && dice_.one_in(3));
    if (raw && observe(OpKind::raw, array) && !doubted) return;
    if (sometimes(Feature::layout, 20) &&
        draft_.add({op::Read{array.name, draw_order(dice_, array.shape.rank())}})) {
      return;
    }
    draft_.add({op::Read{array.name}});
  }

  bool observe(OpKind kind, const Entry& array) {
    if (kind == OpKind::describe) return draft_.add({op::Describe{array.name}});
    if (kind == OpKind::raw) {
      const bool modest = byte_size(array.shape) <= 32 * profile_.max_elements + 65536;
      return modest && draft_.add({op::Raw{array.name}});
    }
    const Dims order =
        sometimes(Feature::layout, 60) ? draw_order(dice_, array.shape.rank()) : Dims{};
    draft_.propose({op::Read{array.name, order}});
    return true;
  }

  void order(OpKind kind) {
    const std::optional<Name> queue = draft_.some_queue();
    if (!queue) return;
    const Entry* event = draft_.recent(Role::event);
    if (kind == OpKind::record || (kind == OpKind::wait && event == nullptr)) {
      event = draft_.propose({op::Record{}, {}, draft_.some_queue()});
    }
    if (kind == OpKind::wait && event != nullptr)
      draft_.propose({op::Wait{event->name}, {}, queue});
    if (kind == OpKind::sync) {
      draft_.propose({op::Sync{event != nullptr && dice_.one_in(2) ? event->name : queue}});
    }
    if (kind == OpKind::busy) {
      op::Busy busy{dice_.any_of({5e-6, 50e-6, 200e-6})};
      const Entry* held = draft_.recent([](const Entry& entry) { return entry.is_array(); });
      if (held != nullptr && dice_.one_in(2)) busy.holds.push_back(held->name);
      draft_.propose({busy, {}, queue});
      if (!busy.holds.empty()) follow_up(*held);
    }
  }

  Draft& draft_;
  Dice& dice_;
  const Profile& profile_;
};

}  // namespace

void add_move(Draft& draft, OpKind kind) { Mover{draft}.move(kind); }

void add_repetition(Draft& draft) { Mover{draft}.repeat(); }

void add_closing_moves(Draft& draft) { Mover{draft}.close(); }

}  // namespace memspace::generating
