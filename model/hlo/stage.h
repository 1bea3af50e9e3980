// Tells a module from before layout assignment, whose layouts mean nothing yet.
#pragma once

#include "model/hlo/check.h"

namespace memspace::hlo {

enum class Stage : std::uint8_t {
  laid_out,
  maybe_early,  // it has no layout that a compiler chose, as a module written by hand may not
  early,        // and its errors are those that such a module has
};

Stage stage_of(const Module& module, const Report& report);

}  // namespace memspace::hlo
