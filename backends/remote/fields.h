// Moves values between C++ and a JSON object. One list of fields serves both directions, so that
// the reader and the writer of a message cannot drift apart.
#pragma once

#include <memspace/error.h>
#include <memspace/op.h>
#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace memspace::remote {

using Json = nlohmann::ordered_json;

Json parse_object(std::string_view text);
std::string one_line(const Json& json);

// Checks a shape that was read, and gives its layout the usual form.
void validate(Shape& shape);

class Fields {
 public:
  enum class Direction : std::uint8_t { read, write };

  // Only spaces and devices need the topology.
  Fields(Json& object, Direction direction, const Topology* topology);

  bool reading() const { return direction_ == Direction::read; }
  bool has(const char* key) const { return object_.contains(key) && !object_[key].is_null(); }

  template <typename T>
  void required(const char* key, T& value) {
    known_.push_back(key);
    if (reading() && !has(key)) missing(key);
    try {
      move(object_[key], value);
    } catch (const InputError& error) {
      wrong(key, error);
    }
  }
  // Not written if it has its usual value; left as it is if there is nothing to read.
  template <typename T>
  void optional(const char* key, T& value, const T& usual = T{}) {
    if (reading() ? has(key) : !(value == usual)) return required(key, value);
    known_.push_back(key);
  }

  void shape(Shape& shape);
  // After the last field: a key that none of them read is an error.
  void finish() const;

 private:
  [[noreturn]] static void missing(const char* key);
  [[noreturn]] static void wrong(const char* key, const InputError& error);

  void move(Json& json, Json& value);
  void move(Json& json, bool& value);
  void move(Json& json, double& value);
  void move(Json& json, std::string& value);
  void move(Json& json, std::int64_t& value);
  void move(Json& json, std::uint64_t& value);
  void move(Json& json, std::uint32_t& value);
  void move(Json& json, int& value);
  void move(Json& json, Name& value);
  void move(Json& json, SpaceId& value);
  void move(Json& json, DeviceId& value);
  void move(Json& json, Type& value);
  void move(Json& json, Mode& value);
  void move(Json& json, HostUntil& value);
  void move(Json& json, OpKind& value);
  void move(Json& json, op::ComplexPart& value);
  void move(Json& json, op::Lazy& value);
  void move(Json& json, Bytes& value);
  void move(Json& json, Layout& value);
  void move(Json& json, Window& value);
  void move(Json& json, SpaceKind& value);
  void move(Json& json, Sharding& value);

  template <typename T>
  void move(Json& json, std::optional<T>& value) {
    if (reading()) value.emplace();
    move(json, *value);
  }
  template <typename List>
  requires requires(List list) { list.resize(0); }
  void move(Json& json, List& list) {
    if (!reading()) json = Json::array_t(list.size());
    if (!json.is_array()) throw InputError{"must be a list"};
    list.resize(json.size());
    for (std::size_t i = 0; i < list.size(); ++i) move(json[i], list[i]);
  }

  // The position of a word among `count` known ones.
  std::size_t move_word(Json& json, std::size_t index, std::size_t count,
                        const std::function<std::string_view(std::size_t)>& word);
  template <typename Enum>
  void move_enum(Json& json, Enum& value, std::size_t count);

  Json& object_;
  Direction direction_;
  const Topology* topology_;
  boost::container::small_vector<const char*, 16> known_;
};

// Throws OwnError if a reply says that the adapter itself has failed.
void stop_on_adapter_error(Fields& reply);

}  // namespace memspace::remote
