// Reports as JUnit XML: a test case for each rule, and one for the campaign as a whole.
#include <fmt/core.h>
#include <boost/locale/encoding_utf.hpp>
#include <pugixml.hpp>

#include <sstream>

#include "proptests/report/report.h"

namespace memspace {
namespace {

// XML 1.0 has no way to write some characters, and a backend may print any bytes.
std::string for_xml(const std::string& text) {
  using boost::locale::conv::utf_to_utf;
  std::u32string clean = utf_to_utf<char32_t>(text);
  std::erase_if(clean, [](char32_t c) {
    return (c < ' ' && c != '\n' && c != '\t') || c == 0xfffe || c == 0xffff;
  });
  return utf_to_utf<char>(clean);
}

pugi::xml_node add_case(pugi::xml_node suite, const std::string& name) {
  pugi::xml_node test = suite.append_child("testcase");
  test.append_attribute("classname") = suite.attribute("name").value();
  test.append_attribute("name") = name.c_str();
  return test;
}

pugi::xml_node add_result(pugi::xml_node test, const char* kind, const std::string& message) {
  pugi::xml_node result = test.append_child(kind);
  result.append_attribute("message") = for_xml(message).c_str();
  return result;
}

void add_rule(pugi::xml_node suite, const Report& report, Rule rule) {
  const std::string id{to_string(rule)};
  std::string message;
  std::string details;
  for (const Finding* finding : report.failures()) {
    if (finding->rule != rule) continue;
    if (message.empty()) message = finding->message;
    details += to_text(*finding, false);
  }
  std::string accepted;
  for (const Finding& finding : report.findings) {
    if (finding.rule != rule || !finding.accepted_because) continue;
    accepted += fmt::format("{}known failure {}: {}", accepted.empty() ? "" : "; ", finding.cause,
                            *finding.accepted_because);
  }
  if (!details.empty()) {
    add_result(add_case(suite, id), "failure", message).text() = for_xml(details).c_str();
    if (!accepted.empty()) add_result(add_case(suite, id + " (known)"), "skipped", accepted);
  } else if (!accepted.empty()) {
    add_result(add_case(suite, id), "skipped", accepted);
  } else if (rule != Rule::expect) {
    const pugi::xml_node test = add_case(suite, id);
    if (report.times_exercised(rule) == 0) add_result(test, "skipped", report.why_unexercised(id));
  }
}

}  // namespace

std::string to_junit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  suite.append_attribute("name") = for_xml("memspace." + report.backend).c_str();
  for (std::size_t i = 0; i <= rule_count; ++i) add_rule(suite, report, static_cast<Rule>(i));
  const pugi::xml_node whole = add_case(suite, "campaign");
  if (report.stopped || report.interrupted || !report.checked_enough()) {
    add_result(whole, "failure",
               report.stopped.value_or(report.interrupted ? "interrupted" : "nothing was checked"));
  }
  suite.append_attribute("tests") = suite.select_nodes("testcase").size();
  suite.append_attribute("failures") = suite.select_nodes("testcase[failure]").size();
  suite.append_attribute("skipped") = suite.select_nodes("testcase[skipped]").size();
  suite.append_attribute("errors") = 0;
  suite.append_attribute("time") = fmt::format("{:.3f}", report.seconds).c_str();
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace memspace
