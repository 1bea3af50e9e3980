// The ops as types. Code that does something for every op goes through here, so that the build
// fails if an op is left out.
#pragma once

#include <memspace/op.h>

#include <array>
#include <type_traits>
#include <utility>
#include <variant>

namespace memspace {

// Makes one visitor for std::visit out of several lambdas.
template <typename... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

// Calls `visit` with the op's body, of whatever level. `AnOp` is Op or const Op.
template <typename AnOp, typename Visit>
decltype(auto) visit_op(AnOp& op, Visit&& visit) {
  return std::visit(
      [&]<typename Later>(Later& later) -> decltype(auto) {
        if constexpr (std::is_same_v<const Later, const std::monostate>) {
          return std::visit(visit, op.body);
        } else {
          return visit(later);
        }
      },
      op.later);
}

template <typename Body>
Op op_with(Body body) {
  if constexpr (std::is_constructible_v<Op::Later, std::in_place_type_t<Body>>) {
    return {.later = std::move(body)};
  } else {
    return {std::move(body)};
  }
}

// An array, by OpKind, of make(std::type_identity<Body>{}).
template <typename Make>
auto table_by_op(const Make& make) {
  return [&]<typename... First, typename... Later>(std::variant<First...>*,
                                                   std::variant<std::monostate, Later...>*) {
    return std::array{make(std::type_identity<First>{})..., make(std::type_identity<Later>{})...};
  }(static_cast<Op::Body*>(nullptr), static_cast<Op::Later*>(nullptr));
}

}  // namespace memspace
