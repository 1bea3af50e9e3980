// Hands an hwloc XML file to libhwloc.
#include <fmt/core.h>
#include <memspace/error.h>

#include <sstream>

#include "topology/import/hwloc.h"
#include "topology/import/xml.h"
#include "topology/support/process.h"

namespace memspace::topo {
namespace {

// libhwloc's built-in parser reads only the spelling that it writes itself.
std::string as_hwloc_writes_it(const XmlFile& file) {
  std::ostringstream text;
  text << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n";
  file.root().print(text, "", pugi::format_indent | pugi::format_no_declaration);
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
  if (version > static_cast<int>(hwloc_get_api_version() >> 16)) {
    file.fail(file.root(),
              fmt::format("hwloc XML version {} is newer than this libhwloc reads; export it with "
                          "'lstopo --of xml --export-xml-flags v2'",
                          version));
  }
  const std::string plain = as_hwloc_writes_it(file);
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
