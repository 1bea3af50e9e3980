// The first contents of a host array.
#include <memspace/op.h>

#include <algorithm>
#include <cstring>

#include "model/values.h"
#include "topology/support/dice.h"

namespace memspace {
namespace {

// Words of `bits` bits. Each round gives every word but zero once, in an order of its own, so that
// neighbours differ and the stream has no period for a wrong stride to hide in.
class NoiseStream {
 public:
  NoiseStream(std::uint64_t seed, int bits)
      : dice_{seed}, mask_{~std::uint64_t{0} >> (64 - bits)}, half_{(bits + 1) / 2} {}

  std::uint64_t next() {
    if (mask_ == 1) return dice_.next() & 1;
    if (left_ == 0) start_round();
    --left_;
    counter_ = counter_ == mask_ ? 1 : counter_ + 1;
    // Each step permutes the words and leaves zero where it is.
    std::uint64_t word = counter_ * first_factor_ & mask_;
    word = (word ^ word >> half_) * second_factor_ & mask_;
    return word ^ word >> half_;
  }

 private:
  void start_round() {
    left_ = mask_;
    counter_ = dice_.next() & mask_;
    first_factor_ = dice_.next() | 1;
    second_factor_ = dice_.next() | 1;
  }

  Dice dice_;
  std::uint64_t mask_;
  int half_;
  std::uint64_t left_ = 0, counter_ = 0, first_factor_ = 1, second_factor_ = 1;
};

// Fills the bytes with the low `width` bytes of one next() after another.
template <typename Next>
void fill_with_words(Bytes& bytes, int width, Next next) {
  const auto fill = [&](auto narrow) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof narrow) {
      const auto word = next();
      std::memcpy(&bytes[at], &word, std::min(sizeof narrow, sizeof word));
    }
  };
  // clang-format off
  switch (width) {
    case 1:  return fill(std::uint8_t{});
    case 2:  return fill(std::uint16_t{});
    case 4:  return fill(std::uint32_t{});
    case 8:  return fill(std::uint64_t{});
    default: return fill(Value{});
  }
  // clang-format on
}

}  // namespace

Bytes elements_of(const Data& data, Type type, std::int64_t count) {
  if (data.kind == Data::Kind::none) return {};
  const int width = byte_width(type);
  Bytes bytes(static_cast<std::size_t>(count) * width);
  if (data.kind == Data::Kind::iota) {
    fill_with_words(bytes, width,
                    [type, n = data.seed]() mutable { return value_from(type, n++); });
  } else if (data.kind == Data::Kind::noise) {
    NoiseStream stream{data.seed, std::min(value_bits(type), 64)};
    fill_with_words(bytes, std::min(width, 8), [&] { return stream.next(); });
  } else if (const std::size_t given = data.values.size(); given != 0) {
    for (std::size_t at = 0; at < bytes.size(); at += given) {  // too few values repeat
      std::memcpy(&bytes[at], data.values.data(), std::min(given, bytes.size() - at));
    }
  }
  return bytes;
}

}  // namespace memspace
