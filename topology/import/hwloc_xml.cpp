// Hands an hwloc XML file to libhwloc.
#include <fmt/core.h>
#include <memspace/error.h>

#include <sstream>

#include "topology/import/hwloc.h"
#include "topology/import/xml.h"
#include "topology/support/process.h"

namespace memspace::topo {
namespace {

constexpr int newest_version = 3;

// Version 3 gives an OS device a set of bits, where version 2 has one number.
int version_2_device_type(unsigned bits) {
  // Storage and memory are block devices; then OpenFabrics, network, DMA and co-processor.
  for (const auto& [mask, type] : {std::pair{3U, 0}, {32U, 3}, {16U, 2}, {64U, 4}, {8U, 5}}) {
    if ((bits & mask) != 0) return type;
  }
  return 1;  // a GPU
}

void objects_to_version_2(pugi::xml_node parent) {
  for (pugi::xml_node object : parent.children("object")) {
    object.remove_attribute("id");
    if (auto type = object.attribute("osdev_type")) type = version_2_device_type(type.as_uint());
    objects_to_version_2(object);
  }
}

// Rewrites version 3 for a libhwloc that reads only 2. What has no place there says nothing of
// memory or links.
void to_version_2(pugi::xml_node topology) {
  constexpr unsigned latency = 1 << 2;  // these two are kinds of distance
  constexpr unsigned hops = 1 << 5;
  topology.attribute("version") = "2.0";
  objects_to_version_2(topology);
  pugi::xml_node machine = topology.child("object");
  for (pugi::xml_node part : std::vector(topology.begin(), topology.end())) {
    const std::string_view name = part.name();
    if (name == "info") {
      machine.prepend_move(part);
    } else if (name.starts_with("distances2")) {
      auto kind = part.attribute("kind");
      if ((kind.as_uint() & hops) != 0) kind = (kind.as_uint() & ~hops) | latency;
    } else if (name != "object" && name != "memattr") {
      topology.remove_child(part);
    }
  }
}

// libhwloc's built-in parser reads only the spelling that it writes itself.
std::string as_hwloc_writes_it(const XmlFile& file, int version) {
  pugi::xml_document copy;
  const pugi::xml_node root = copy.append_copy(file.root());
  if (version > static_cast<int>(hwloc_get_api_version() >> 16)) to_version_2(root);
  std::ostringstream text;
  text << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n";
  root.print(text, "", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

Hwloc load_xml(const std::string& xml) {
  Hwloc topology = new_hwloc();
  hwloc_topology_set_flags(topology.get(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_set_xmlbuffer(topology.get(), xml.c_str(), static_cast<int>(xml.size() + 1)) !=
          0 ||
      hwloc_topology_load(topology.get()) != 0) {
    topology.reset();
  }
  return topology;
}

// libhwloc trusts its input, and aborts on some damaged files, so a child process goes first.
bool loads_in_a_child(const std::string& xml) {
  return Process{[&](const Parent&) { return load_xml(xml) ? 0 : 1; }}.finish(Seconds{60}).clean();
}

}  // namespace

Hwloc new_hwloc() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw Unavailable{"libhwloc cannot start"};
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
  return {topology, hwloc_topology_destroy};
}

Machine read_hwloc(const XmlFile& file) {
  const int version = file.root().attribute("version").as_int(1);
  if (version > newest_version) {
    file.fail(file.root(),
              fmt::format("hwloc XML version {} is newer than memspace reads; export it with "
                          "'lstopo --of xml --export-xml-flags v2'",
                          version));
  }
  const std::string plain = as_hwloc_writes_it(file, version);
  const Hwloc topology = loads_in_a_child(plain) ? load_xml(plain) : Hwloc{nullptr, nullptr};
  if (!topology) {
    file.fail(
        file.root(),
        fmt::format("libhwloc finds parts of this XML missing or at odds; export it again: {}",
                    import_formats));
  }
  Machine machine = machine_of(topology.get(), std::nullopt);
  machine.source = "hwloc XML";
  return machine;
}

}  // namespace memspace::topo
