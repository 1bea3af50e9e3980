#include "proptests/generate/chain.h"

#include <algorithm>

#include "model/op_types.h"
#include "model/ops/spec.h"
#include "model/reference/traits.h"
#include "proptests/moves/parts.h"

namespace memspace::generating {
namespace {

// A chain draws one of each, for the members of those names.
constexpr std::array queued_in_a_chain{0., 0., 0.5, 0.9, 0.9};
constexpr std::array newest_first_shares{0.2, 0.5, 0.85};
constexpr std::array elsewhere_shares{0.1, 0.3, 0.5};
// Work on a second queue can overtake the first only if it is not held up too.
constexpr double second_queue_stalled = 0.25, stalled_again = 1. / 8;
// An op that only shares has nothing to wait for, and if it may copy, the builder waits for it.
constexpr double queued_sharing = 0.3;
constexpr double copy_followed = 1. / 8, descriptor_taken = 0.85, last_holder_freed = 0.4;
constexpr double retried = 0.4, without_room = 0.5, reused_by_upload = 0.35, runs_out_first = 0.15;
// At the end. A look waits for what is pending, which the frees are meant to overtake.
constexpr double seen_before_the_end = 0.75, seen_though_pending = 0.2, written_and_seen = 0.4,
                 used_at_the_end = 0.5, queue_freed_first = 1. / 12;
constexpr double one_survives = 0.55, block_asked_for = 0.8, settled = 0.35,
                 one_queue_awaited = 0.2;
// Most looks are plain reads, and few are at a host array that nothing has written.
constexpr double any_look = 0.3, unwritten_host_seen = 1. / 8;
// A step may not suit the holder that it draws, as when it writes to a broadcast.
constexpr int tries_for_a_step = 3;

}  // namespace

Chain::Chain(ProgramBuilder& b, std::span<const Link* const> lots, const Features& features,
             const Entry* first)
    : b_{b}, lots_{lots}, features_{features}, began_at_{first ? first->made_at : b.size()} {
  queued_ = b.profile.uses(Feature::queued) ? b.dice.pick(queued_in_a_chain) : 0;
  elsewhere_ = b.dice.pick(elsewhere_shares);
  newest_first_ = b.dice.pick(newest_first_shares);
  start(first);
}

const std::vector<Link>& Chain::own_links() {
  static const std::vector<Link> links{
      {.weight = 8, .play = &Chain::free_a_holder},
      {.weight = 2, .play = &Chain::free_all_but_one},
      {.weight = 2, .play = &Chain::reuse_a_block},
      {.weight = 4, .play = &Chain::refuse_a_request},
      {.weight = 1, .needs = Feature::refuse_dead, .play = &Chain::refuse_a_dead_name},
      {.weight = 2, .needs = Feature::fail, .play = &Chain::fail_a_request},
      {.weight = 4, .play = &Chain::repeat_a_step},
      {.weight = 1, .needs = Feature::queued, .play = &Chain::hold_in_a_stall},
      {.weight = 1, .play = &Chain::settle},
      {.weight = 2, .needs = Feature::grouped, .play = &Chain::compile_some_steps}};
  return links;
}

void Chain::start(const Entry* first) {
  if (first == nullptr || !first->alive) {
    const Dims& dims = b_.dice.pick(b_.profile.shapes);
    first = new_array(b_, b_.dice.pick(b_.profile.types), dims);
  }
  if (first != nullptr) adopt(*first);
}

void Chain::adopt(const Entry& array) {
  if (!holds(array)) owners_.push_back(&array);
  names_.push_back(&array);
}

bool Chain::holds(const Entry& entry) const {
  return entry.has_storage() && std::ranges::any_of(owners_, [&](const Entry* owner) {
           return owner->storage == entry.storage || lies_in(*owner, entry.storage);
         });
}

Few<const Entry*> Chain::holders() const {
  Few<const Entry*> found;
  for (const Entry* entry : b_.machine().ledger().live()) {
    if (holds(*entry) && (!entry->is_array() || b_.is_small(*entry))) found.push_back(entry);
  }
  return found;
}

const Entry* Chain::operand_for(const Link& link) {
  if (holders().empty()) start(std::exchange(reused_, nullptr));
  const Few<const Entry*> all = holders();
  if (all.empty()) return nullptr;
  const bool wants_descriptor = link.takes == Link::Takes::descriptor;
  Few<const Entry*> fitting;
  for (const Entry* holder : all) {
    if (holder->is_array() != wants_descriptor) fitting.push_back(holder);
  }
  const bool fits = !fitting.empty() && (!wants_descriptor || b_.chance(descriptor_taken));
  const Few<const Entry*>& among = fits ? fitting : all;
  const Entry* holder = b_.chance(newest_first_) ? among.back() : b_.dice.pick(among);
  if (holder->shards && link.takes != Link::Takes::any_array) holder = play(shard_of(b_, *holder));
  if (holder == nullptr) return nullptr;
  if (wants_descriptor) return holder->is_array() ? play(export_of(b_, *holder)) : holder;
  if (!holder->is_array()) return play(import_of(*holder, Mode::alias));
  const bool lacks_a_buffer = link.wants_a_buffer && holder->role == Role::host;
  return lacks_a_buffer ? play(put_in(holder->space, *holder, Mode::may_alias)) : holder;
}

std::optional<Op> Chain::draw(const Link& link) {
  const Entry* operand = link.draw != nullptr ? operand_for(link) : nullptr;
  std::optional<Op> op = operand != nullptr ? link.draw(b_, *operand) : std::nullopt;
  return op ? std::optional{distributed(b_, std::move(*op))} : std::nullopt;
}

// Most work goes on one queue, behind a stall, so that whatever comes next can overtake it.
void Chain::give_a_queue(Op& op, const reference::Plan& plan) {
  if (!takes_a_queue(op.kind()) || !b_.chance(queued_)) return;
  if (plan.result() && plan.result()->may_share && !b_.chance(queued_sharing)) return;
  const bool has_queue = queue_ && b_.entry(*queue_).alive;
  op.queue = has_queue && !b_.chance(elsewhere_) ? queue_ : b_.queue_for(op);
  if (!op.queue) return;
  const bool stalls = !has_queue || is_idle() ||
                      b_.chance(op.queue == queue_ ? stalled_again : second_queue_stalled);
  if (!stalls) return;
  queue_ = op.queue;
  b_.stall(*queue_);
}

// Returns what the op makes.
const Entry* Chain::play(Op op) {
  op.queue.reset();
  const reference::Plan plan = b_.plan(op);
  // Only a write shows whether memory is read-only, so the builder lets that one through.
  if (plan.objection && plan.objection->kind != reference::Objection::Kind::race &&
      plan.objection->refusal != Feature::refuse_readonly) {
    return nullptr;
  }
  give_a_queue(op, plan);
  const Entry* made = nullptr;
  if (!b_.add(op, &made)) return nullptr;
  played_.push_back(std::move(op));
  if (plan.target()) written_.push_back(plan.target().array->storage);
  const bool succeeds = plan.dropped != nullptr && plan.dropped->is_array() && holds(*plan.dropped);
  if (made != nullptr && made->has_storage() &&
      (succeeds || holds(*made) || b_.chance(copy_followed))) {
    adopt(*made);
  }
  // What went into the storage may still be on its way.
  const Entry* source = plan.sources.empty() ? nullptr : plan.sources.back().array;
  if (source != nullptr && source->alive && !holds(*source)) disturb_source(b_, *source);
  return made;
}

void Chain::add(const Link& link) {
  if (link.play != nullptr) return (this->*link.play)();
  for (int tries = tries_for_a_step; tries > 0; --tries) {
    std::optional<Op> op = draw(link);
    if (!op) continue;
    const std::size_t drawn = played_.size();
    play(std::move(*op));
    if (played_.size() > drawn) return;
  }
}

void Chain::free_a_holder() {
  Few<const Entry*> all = holders();
  if (all.size() == 1 && all.front()->is_array() && !b_.chance(last_holder_freed)) {
    adopt(b_.coin() ? another_name_for(b_, *all.front()) : *all.front());
    if (holders().size() == 1) play(part_of(b_, *all.front()));
    all = holders();
  }
  if (all.empty()) return;
  // The oldest name is the one that a backend takes for the owner.
  b_.free((b_.dice.one_in(3) ? all.front() : b_.dice.pick(all))->name);
  if (holders().empty()) reuse_a_block();
}

void Chain::free_all_but_one() {
  Few<const Entry*> all = holders();
  b_.dice.shuffle(all);
  for (std::size_t i = 1; i < all.size(); ++i) b_.free(all[i]->name);
}

// The new array is written at once, by the caller or on a queue that nothing holds up.
void Chain::reuse_a_block() {
  if (owners_.empty()) return;
  const Entry& owner = *(b_.coin() ? owners_.back() : b_.dice.pick(owners_));
  // Running out is when an allocator goes through the blocks that it has kept.
  if (features_[index_of(Feature::refuse_capacity)] && b_.chance(runs_out_first))
    ask_too_much(b_, owner.space);
  const bool uploads = owner.role == Role::buffer && b_.chance(reused_by_upload);
  const Entry* made = uploads ? nullptr : reallocate(b_, owner);
  const Entry* values =
      made == nullptr ? new_host_array(b_, owner.shape.type, owner.shape.dims) : nullptr;
  if (values != nullptr) {
    Op upload = put_in(owner.space, *values);
    if (b_.chance(queued_)) upload.queue = b_.some_queue();
    b_.add(std::move(upload), &made);
  }
  if (made != nullptr) reused_ = made;
}

void Chain::refuse_a_request() {
  for (int tries = 2 * tries_for_a_step; tries > 0; --tries) {
    std::optional<Op> valid = draw(*b_.dice.pick(lots_));
    if (!valid) continue;
    if (takes_a_queue(valid->kind()) && queue_ && b_.chance(queued_)) valid->queue = queue_;
    if (b_.add_refused(*valid)) return;
    if (features_[index_of(Feature::refuse_capacity)] && b_.chance(without_room) &&
        add_without_room(b_, *valid)) {
      if (b_.chance(retried)) play(std::move(*valid));
      return;
    }
    for (int changes = tries_for_a_step; changes > 0; --changes) {
      Op op = *valid;
      make_invalid(b_, op);
      bool on_the_storage = false;
      for_each_operand(op, [&](Name name) { on_the_storage |= holds(b_.entry(name)); });
      if (!on_the_storage || !b_.add_refused(std::move(op))) continue;
      if (b_.chance(retried)) play(std::move(*valid));
      return;
    }
  }
}

void Chain::refuse_a_dead_name() {
  if (std::ranges::all_of(names_, &Entry::alive)) free_a_holder();
  Few<const Entry*> dead;
  for (const Entry* name : names_) {
    if (!b_.entry(name->name).alive) dead.push_back(name);
  }
  if (!dead.empty()) b_.add_refused(use_of_dead_name(b_, *b_.dice.pick(dead)));
}

void Chain::fail_a_request() {
  for (int tries = 2 * tries_for_a_step; tries > 0; --tries) {
    std::optional<Op> op = draw(*b_.dice.pick(lots_));
    if (!op || !(takes_a_queue(op->kind()) || move_of(op->kind()).allocates)) continue;
    if (const reference::Plan plan = b_.plan(*op); plan.result() && !plan.result()->may_be_fresh)
      continue;
    // Unless the failure strikes, a name that the op consumes is lost, so it is an early one.
    Op failing = *op;
    failing.fail = b_.dice.any_of({1, 1, 1, 1, 2, 2, 3});
    if (takes_a_queue(op->kind()) && queue_ && b_.chance(queued_)) failing.queue = queue_;
    if (!b_.add_failing(std::move(failing))) continue;
    if (b_.chance(retried)) play(std::move(*op));
    return;
  }
}

// For whatever a backend remembers of the first time, which a write may have made stale.
void Chain::repeat_a_step() {
  if (played_.empty()) return;
  Op op = b_.dice.pick(played_);
  op.result.reset();
  if (!move_of(op.kind()).repeatable || b_.add_refused(op)) return;
  if (b_.coin()) overwrite_a_holder();
  play(std::move(op));
}

void Chain::hold_in_a_stall() {
  const Entry* array = operand_for({.takes = Link::Takes::any_array});
  if (array != nullptr && (queue_ = b_.some_queue())) b_.stall(*queue_, {array->name});
}

// A backend may tidy up here, while other queues still need the storage.
void Chain::settle() {
  if (const Entry* queue = b_.machine().order().idle() ? nullptr : b_.recent(Role::queue)) {
    b_.sync(queue->name);
  } else if (b_.profile.uses(OpKind::usage)) {
    b_.add({op::Usage{}});
  }
}

// What cannot be compiled is left out.
void Chain::compile_some_steps() {
  if (operand_for({.wants_a_buffer = true}) == nullptr) return;
  if (!is_idle()) b_.sync();
  if (!b_.add(op_with(op::Compiled{}))) return;
  const double queued = std::exchange(queued_, 0);
  for (int left = b_.dice.between(2, 5); left > 0; --left) {
    const Link& link = *b_.dice.pick(lots_);
    if (link.play == nullptr) {
      add(link);
    } else if (const Entry* array = operand_for({})) {
      write_back(b_, *array);
    }
  }
  queued_ = queued;
  b_.close_group(op_with(op::End{}));
}

void Chain::overwrite_a_holder() {
  if (const Entry* array = operand_for({})) overwrite(b_, *array);
}

void Chain::look(const Entry& array) {
  b_.chance(any_look) ? look_at(b_, array) : read_back(b_, array);
}

void Chain::look_at_holders() {
  for (const Entry* holder : holders()) {
    if (holder->is_array()) look(*holder);
  }
}

// All but one of them, if that.
void Chain::free_holders() {
  Few<const Entry*> all = holders();
  b_.dice.shuffle(all);
  // A storage that the chain has moved on to may not yet have shown what it got.
  const auto is_unseen = [&](const Entry* holder) {
    return owners_.size() > 1 && holder->storage == owners_.back()->storage && !is_idle();
  };
  if (const auto unseen = std::ranges::find_if(all, is_unseen); unseen != all.end()) {
    all.erase(unseen);
  } else if (!all.empty() && b_.chance(one_survives)) {
    all.pop_back();
  }
  for (const Entry* holder : all) b_.free(holder->name);
  // An owner can go only after its wraps.
  for (auto holder = all.rbegin(); holder != all.rend(); ++holder) {
    if ((*holder)->alive) b_.free((*holder)->name);
  }
}

void Chain::look_and_free_all_but(const Entry* kept) {
  Few<const Entry*> made;
  for (const Entry* entry : b_.machine().ledger().live()) {
    if (entry->made_at >= began_at_ && entry->has_storage()) made.push_back(entry);
  }
  for (auto next = made.rbegin(); next != made.rend(); ++next) {
    const Entry& entry = **next;
    const bool may_differ = entry.role == Role::buffer || holds(entry) || &entry == reused_ ||
                            std::ranges::count(written_, entry.storage) > 0;
    if (b_.is_small(entry) && (may_differ || b_.chance(unwritten_host_seen))) look(entry);
    if (&entry != kept) b_.free(entry.name);
  }
}

const Entry* Chain::end(bool keep) {
  if (b_.chance(is_idle() ? seen_before_the_end : seen_though_pending)) {
    look_at_holders();
    if (holders().size() > 1 && b_.chance(written_and_seen)) {
      overwrite_a_holder();
      look_at_holders();
    }
  }
  while (queued_ > 0 && !holders().empty() && b_.chance(used_at_the_end)) {
    if (const Entry* array = operand_for({.takes = Link::Takes::any_array}))
      play(distributed(b_, put_in(some_place(b_), *array)));
  }
  if (queue_ && b_.chance(queue_freed_first)) b_.free_queue(*queue_);
  free_holders();
  if (b_.chance(is_idle() ? settled : one_queue_awaited)) settle();
  reused_ = nullptr;
  if (b_.chance(block_asked_for)) reuse_a_block();

  if (const Few<const Entry*> left = holders(); !left.empty()) {
    if (!left.front()->is_array()) play(import_of(*left.front(), some_mode(b_, false)));
    if (b_.chance(written_and_seen)) {
      look_at_holders();
      overwrite_a_holder();
    }
  }
  const Entry* kept = keep ? reused_ : nullptr;
  look_and_free_all_but(kept);
  return kept;
}

}  // namespace memspace::generating
