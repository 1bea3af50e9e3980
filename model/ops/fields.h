// The table of an op's fields. Its text, its wire form, its operands and its plain shrinks are all
// derived from it.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/op.h>

#include <utility>
#include <variant>

namespace memspace {

using ViewKind = decltype(op::View::how);
using ViewOrWhole = std::pair<ViewKind*, bool*>;
using WindowPair = std::pair<std::optional<Window>*, std::optional<Window>*>;  // both or neither
using TypedValue = std::pair<Type*, Value*>;
using ShapedData = std::pair<Shape*, Data*>;

// A field of one op. Whoever visits it has a case for each type, so a new one cannot be skipped.
// The shrinker drops options in this order.
using FieldRef =
    std::variant<std::optional<Layout>*, std::optional<Place>*, std::optional<Window>*, Mode*,
                 bool*, HostUntil*, WindowPair, std::optional<Type>*, double*, std::vector<Name>*,
                 Dims*, std::uint32_t*, ShapedData, TypedValue, Name*, std::optional<Name>*, Place*,
                 SpaceId*, DeviceId*, Shape*, Window*, Type*, ViewOrWhole,
                 std::optional<op::ComplexPart>*, std::optional<op::Lazy>*>;

struct Field {
  // What it means where its type does not say, and so what it is if it is left out.
  enum class Kind : std::uint8_t {
    plain,
    // Names, other than of an array.
    descriptor,
    event,
    array_or_descriptor,
    queue_or_event,
    any_name,
    positions,  // an array, which takes the place of the op's window
    // Lists with a number for each axis.
    extents,
    starts,  // all 0
    steps,   // all 1
    axes,
    byte_steps,  // none
    order,       // a layout's minor_to_major; row-major
    // Flags, other than those that are off.
    on,
    donation,    // written as a mode
    until_sync,  // written as what ends the op
    // Others.
    mode_without_donation,  // always sent
    shape_with_strides,
  };

  const char* wire_key;
  // For an option, its key. For a word that goes by position, what to call it if it is missing.
  const char* text;
  bool is_option;
  Kind kind;
  FieldRef (*in)(Op&);
  // What a request needs if it sets the option, even if it is invalid for another reason.
  std::optional<Feature> feature{};

  Field with(Feature needed) const { return {wire_key, text, is_option, kind, in, needed}; }
};

// The body of that type, or the kind of view.
template <typename Body, typename Member>
Member* member_in(Op& op, Member Body::*member) {
  if constexpr (std::is_constructible_v<ViewKind, Body>) {
    return &(std::get<Body>(op.as<op::View>()->how).*member);
  } else {
    return &(op.as<Body>()->*member);
  }
}

template <auto... members>
FieldRef field_in(Op& op) {
  if constexpr (sizeof...(members) == 1) {
    return FieldRef{member_in(op, members)...};
  } else {
    return std::pair{member_in(op, members)...};
  }
}

template <auto... members>
Field word(const char* wire_key, const char* what, Field::Kind kind = {}) {
  return {wire_key, what, false, kind, field_in<members...>};
}

template <auto... members>
Field option(const char* wire_key, const char* text_key, Field::Kind kind = {}) {
  return {wire_key, text_key, true, kind, field_in<members...>};
}

}  // namespace memspace
