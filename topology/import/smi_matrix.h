// The matrix that `nvidia-smi topo -m` prints, found in whatever text it was pasted into.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace memspace::topo {

struct SmiRow {
  int gpu = 0;
  // In lower case: x, nv4, pix, pxb, phb, node or sys. The GPUs in the order of the rows, then
  // NICs.
  std::vector<std::string> cells;
  std::string cpu_affinity;  // each empty if not stated
  std::string numa_affinity;
  std::string gpu_numa_id;

  bool operator==(const SmiRow&) const = default;
};

// The GPUs' rows of the first whole matrix. Nothing if no matrix starts; InputError if none is
// whole.
std::optional<std::vector<SmiRow>> find_smi_matrix(const std::string& text,
                                                   const std::string& origin);

// The length of a colour code such as [4m. Pasting often loses or garbles the escape before it.
std::size_t colour_code_length(std::string_view text);

// The number after a prefix, as in gpu3 or nv18.
std::optional<int> number_after(std::string_view prefix, std::string_view word);

}  // namespace memspace::topo
