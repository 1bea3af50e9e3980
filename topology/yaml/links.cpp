#include "topology/yaml/links.h"

#include <algorithm>

namespace memspace::topo {
namespace {

class LinkReader {
 public:
  LinkReader(const Entry& entry, Names& names, std::vector<Link>& links)
      : entry_{entry},
        names_{names},
        links_{links},
        prototype_{.one_way = entry.find("from") != nullptr,
                   .bandwidth = entry.quantity("bandwidth", parse_bandwidth),
                   .both_ways = entry.quantity("both_ways", parse_bandwidth),
                   .latency = entry.quantity("latency", parse_seconds).value_or(0)} {}

  void read() {
    check_keys();
    const std::size_t before = links_.size();
    if (const Yaml* ends = entry_.find("between")) {
      if (ends->items.size() != 2) {
        entry_.fail(*ends, "'between' takes two ends; write [a, b], or use all_to_all for more");
      }
      join_each(*ends->items[0], *ends->items[1]);
    } else if (prototype_.one_way) {
      join_each(entry_.need("from"), entry_.need("to"));
    } else if (const Yaml* all = entry_.find("all_to_all")) {
      join_all(nodes(*all));
    } else if (const Yaml* ring = entry_.find("ring")) {
      const auto members = nodes(*ring);
      join_along(members, 1, members.size());
    } else {
      join_torus(nodes(entry_.need("torus")), entry_.need("shape"));
    }
    if (links_.size() == before)
      entry_.fail("this links nothing; name two or more spaces or switches");
  }

 private:
  using Nodes = std::vector<std::uint32_t>;

  void check_keys() const {
    const auto has = [&](const char* key) { return entry_.find(key) != nullptr; };
    const auto forms = {"between", "from", "all_to_all", "ring", "torus"};
    if (std::count_if(forms.begin(), forms.end(), has) != 1 || (has("to") && !has("from"))) {
      entry_.fail(
          "a link must say once what it joins; give one of between, from with to, "
          "all_to_all, ring and torus");
    }
    if (has("shape") && !has("torus")) entry_.fail("only a torus has a shape; remove it");
    if (prototype_.both_ways && (prototype_.one_way || !prototype_.bandwidth)) {
      entry_.fail(
          "'both_ways' caps the two directions of a link together; give it to a two-way "
          "link that has a bandwidth");
    }
  }

  Nodes nodes(const Yaml& value) { return entry_.ids(value, names_, Names::Sort::node); }

  void join(std::uint32_t from, std::uint32_t to) {
    if (from == to) {
      entry_.fail(
          "this links a space or switch to itself; for a space's own speed, give it a bandwidth");
    }
    if (links_.size() == max_links) {
      entry_.fail("there are over {} links; join large groups through a switch", max_links);
    }
    Link& link = links_.emplace_back(prototype_);
    link.from = NodeId{from};
    link.to = NodeId{to};
  }

  void join_each(const Yaml& left, const Yaml& right) {
    const Nodes targets = nodes(right);
    for (const std::uint32_t from : nodes(left)) {
      for (const std::uint32_t to : targets) join(from, to);
    }
  }

  void join_all(const Nodes& members) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (std::size_t j = i + 1; j < members.size(); ++j) join(members[i], members[j]);
    }
  }

  // Joins each member to the next along one axis. Two members get one link, not two.
  void join_along(const Nodes& members, std::size_t stride, std::size_t size) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::size_t position = i / stride % size;
      if (position + 1 < size) {
        join(members[i], members[i + stride]);
      } else if (size > 2) {
        join(members[i], members[i - position * stride]);
      }
    }
  }

  void join_torus(const Nodes& members, const Yaml& shape) {
    const auto mismatch = [&] {
      entry_.fail(shape,
                  "the shape does not fit the {} members of the torus; list sizes "
                  "whose product is that, like [4, 4, 2]",
                  members.size());
    };
    std::size_t stride = members.size();
    for (const Yaml::Ptr& axis : shape.items) {
      const auto size = static_cast<std::size_t>(entry_.number(*axis, 1, max_count));
      if (stride % size != 0) mismatch();
      stride /= size;
      if (size > 1) join_along(members, stride, size);
    }
    if (stride != 1) mismatch();
  }

  const Entry& entry_;
  Names& names_;
  std::vector<Link>& links_;
  Link prototype_;
};

}  // namespace

void add_links(const Entry& entry, Names& names, std::vector<Link>& links) {
  LinkReader{entry, names, links}.read();
}

}  // namespace memspace::topo
