// How a backend fails.
#include "model/rules/definition.h"

namespace memspace::judging {

template <>
Definition define<Rule::error_refused>() {
  using enum Feature;
  return {"error.refused",
          "An invalid request is refused.",
          {one_of({refuse_shape, refuse_type, refuse_window, refuse_view, refuse_space},
                  "the backend declares no refusal of a wrong shape, type, window, view or space")},
          {{Aspect::refusal, otherwise, always}}};
}

// It counts when a buffer that the op was given, or the usage, is compared after the refusal. An op
// that the backend does not declare is likely to be turned away before it reaches either.
template <>
Definition define<Rule::error_clean>() {
  using enum Feature;
  std::vector<Capability> refusals{fail, alias, donate, overlap};
  for (std::size_t i = index_of(refuse_shape); i <= index_of(refuse_capacity); ++i) {
    refusals.emplace_back(static_cast<Feature>(i));
  }
  return {
      "error.clean",
      "A refused or failed op changes nothing, leaks nothing and spoils nothing.",
      {one_of(refusals, "the backend declares neither 'fail' nor a request that it may refuse")},
      {{Aspect::cleanup}}};
}

template <>
Definition define<Rule::error_survives>() {
  return {"error.survives",
          "No op crashes or hangs the process.",
          {},
          {{Aspect::survival, otherwise, always}}};
}

}  // namespace memspace::judging
