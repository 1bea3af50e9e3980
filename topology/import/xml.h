// An XML file of either format, well formed and within limits.
#pragma once

#include <pugixml.hpp>

#include <string>

namespace memspace::topo {

// The end of every message about a file that is in none of them.
constexpr const char* import_formats =
    "the formats read are hwloc XML (lstopo --of xml), NCCL or RCCL XML (NCCL_TOPO_DUMP_FILE) and "
    "the output of nvidia-smi topo -m, rocm-smi --showtopo, nvbandwidth, p2pBandwidthLatencyTest, "
    "bandwidthTest, rocm-bandwidth-test and Intel MLC";

class XmlFile {
 public:
  // The text must outlive this. Throws InputError.
  XmlFile(const std::string& text, const std::string& origin);

  pugi::xml_node root() const { return document_.document_element(); }
  [[noreturn]] void fail(pugi::xml_node where, const std::string& message) const;

 private:
  int line_at(std::ptrdiff_t offset) const;
  void check_depth(pugi::xml_node node, std::size_t depth) const;

  const std::string& text_;
  const std::string& origin_;
  pugi::xml_document document_;
};

}  // namespace memspace::topo
