// The ops as types. Code that does something for every op goes through here, so that the build
// fails if an op is left out.
#pragma once

#include <memspace/op.h>

#include <array>
#include <type_traits>
#include <utility>
#include <variant>

namespace memspace {

// Calls `visit` with the op's body. `AnOp` is Op or const Op.
template <typename AnOp, typename Visit>
decltype(auto) visit_op(AnOp& op, Visit&& visit) {
  return std::visit(visit, op.body);
}

// An array, by OpKind, of make(std::type_identity<Body>{}).
template <typename Make>
auto table_by_op(const Make& make) {
  return [&]<typename... Bodies>(std::type_identity<std::variant<Bodies...>>) {
    return std::array{make(std::type_identity<Bodies>{})...};
  }(std::type_identity<Op::Body>{});
}

}  // namespace memspace
