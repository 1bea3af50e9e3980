#include "model/reference/contents.h"

#include <algorithm>

#include "model/ops/spec.h"
#include "model/reference/shards.h"
#include "model/reference/traits.h"
#include "model/values.h"
#include "topology/support/lists.h"

namespace memspace::reference {
namespace {

std::byte low_bits(int count) {
  return static_cast<std::byte>(count >= 8 ? 0xff : (1 << count) - 1);
}

// From the bytes of a lazy array to its values, or back.
Elements through_view(Elements elements, const Entry& array) {
  const bool negates = has(array.traits, Feature::lazy_neg);
  const bool conjugates = has(array.traits, Feature::lazy_conj);
  for (Element& element : elements) {
    if (element) element = negated(array.shape.type, *element, negates, negates != conjugates);
  }
  return without_nans(std::move(elements), array.shape.type);
}

}  // namespace

Elements without_nans(Elements elements, Type type) {
  if (is_integer(type)) return elements;
  for (Element& element : elements) {
    if (element && is_nan(type, *element)) element.reset();
  }
  return elements;
}

int significant_bits(const Shape& shape) {
  return shape.type == Type::pred ? element_bits(shape) : value_bits(shape.type);
}

Value value_at(const std::byte* bytes, Position position, int bits) {
  Value value{};
  std::copy_n(bytes + position.byte, (bits + 7) / 8, value.begin());
  value[0] = (value[0] >> position.bit) & low_bits(bits);
  return value;
}

void Contents::clear() {
  index_.clear();
  pages_.clear();
}

// An element has a value only if all its replicas have that one.
Elements Contents::load_from_shards(const Region& region) const {
  Elements elements(region.count());
  std::vector<bool> seen(elements.size());
  for (const Shard& shard : region.array->shards->all) {
    const auto [part, places] = overlap_of(region, shard);
    const Elements held = load(part);
    for (std::size_t i = 0; i < places.size(); ++i) {
      Element& element = elements[places[i]];
      element = !seen[places[i]] || element == held[i] ? held[i] : std::nullopt;
      seen[places[i]] = true;
    }
  }
  return elements;
}

void Contents::store_in_shards(const Region& region, const Elements& elements) {
  for (const Shard& shard : region.array->shards->all) {
    if (!shard.is_new) continue;
    const auto [part, places] = overlap_of(region, shard);
    store(part, transformed(places, [&](std::int64_t place) { return elements[place]; }));
  }
}

Elements Contents::load(const Region& region) const {
  if (region.array->shards) return load_from_shards(region);
  const int bits = significant_bits(region.array->shape);
  const std::byte mask = low_bits(bits);
  static const Page unwritten;
  const Page* page = nullptr;
  std::int64_t page_number = -1;
  Elements elements;
  elements.reserve(region.count());
  region.for_each([&](Position position) {
    Value value{};
    bool defined = true;
    for (int i = 0; i * 8 < bits; ++i) {
      const std::int64_t byte = position.byte + i;
      if (byte / page_size != page_number) {
        page_number = byte / page_size;
        const auto found = index_.find({region.array->storage, page_number});
        page = found == index_.end() ? &unwritten : &pages_[found->second];
      }
      value[i] = (page->bits[byte % page_size] >> position.bit) & mask;
      defined = defined && ((page->defined[byte % page_size] >> position.bit) & mask) == mask;
    }
    elements.push_back(defined ? Element{value} : std::nullopt);
  });
  if (is_lazy(region.array->traits)) return through_view(std::move(elements), *region.array);
  return elements;
}

void Contents::store(const Region& region, const Elements& elements) {
  const Entry& array = *region.array;
  if (array.shards) return store_in_shards(region, elements);
  if (is_lazy(array.traits)) return store_bits(region, through_view(elements, array));
  if (array.shape.type != Type::pred || element_bits(array.shape) == 8)
    return store_bits(region, elements);
  Elements truths = elements;
  for (Element& truth : truths) {
    if (truth) truth = value_from(Type::pred, *truth != Value{} ? 1 : 0);
  }
  store_bits(region, truths);
}

void Contents::store_bits(const Region& region, const Elements& elements) {
  const int bits = significant_bits(region.array->shape);
  Page* page = nullptr;
  std::int64_t page_number = -1;
  auto next = elements.begin();
  region.for_each([&](Position position) {
    const Element& element = *next++;
    const std::byte mask = low_bits(bits) << position.bit;
    for (int i = 0; i * 8 < bits; ++i) {
      const std::int64_t byte = position.byte + i;
      if (byte / page_size != page_number) {
        page_number = byte / page_size;
        const auto [found, added] =
            index_.try_emplace({region.array->storage, page_number}, pages_.size());
        page = added ? &pages_.emplace_back() : &pages_[found->second];
      }
      std::byte& stored = page->bits[byte % page_size];
      std::byte& defined = page->defined[byte % page_size];
      if (element) stored = (stored & ~mask) | (((*element)[i] << position.bit) & mask);
      defined = element ? defined | mask : defined & ~mask;
    }
  });
}

void Contents::execute(const Op& op, const Plan& plan, const Entry* result) {
  if (const auto values = spec_of(op.kind()).values) values(*this, op, plan, result);
}

}  // namespace memspace::reference
