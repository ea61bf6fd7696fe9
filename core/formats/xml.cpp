#include "core/formats/xml.h"

#include <orcus/sax_parser.hpp>

#include <algorithm>

namespace thaw {

namespace {

// NOLINTBEGIN(readability-identifier-naming): the parser calls these by name.
class XmlHandler : public orcus::sax_handler {
public:
    explicit XmlHandler(const XmlVisitor& visitor) : m_visitor(visitor) {}

    /// Comes before its element's start.
    void attribute(const orcus::sax::parser_attribute& attribute) {
        m_element.attributes.emplace_back(attribute.name, attribute.value);
    }
    void end_declaration(std::string_view /*name*/) { m_element.attributes.clear(); }
    void start_element(const orcus::sax::parser_element& element) {
        m_element.name = element.name;
        m_visitor.open(m_element);
        m_element.attributes.clear();
        ++m_depth;
    }
    void characters(std::string_view text, bool /*transient*/) const {
        if (m_visitor.text) {
            m_visitor.text(text);
        }
    }
    void end_element(const orcus::sax::parser_element& element) {
        --m_depth;
        if (m_visitor.close) {
            m_visitor.close(element.name);
        }
    }

    bool allClosed() const { return m_depth == 0; }

private:
    const XmlVisitor& m_visitor;
    XmlElement m_element;
    std::int64_t m_depth = 0;
};
// NOLINTEND(readability-identifier-naming)

/// liborcus takes a view from its interface 0.18 on, and before that a pointer and a size.
template <typename Parser>
void parseWith(std::string_view xml, XmlHandler& handler) {
    if constexpr (std::is_constructible_v<Parser, std::string_view, XmlHandler&>) {
        Parser(xml, handler).parse();
    } else {
        Parser(xml.data(), xml.size(), handler).parse();
    }
}

} // namespace

std::string_view XmlElement::operator[](std::string_view attribute) const {
    const auto found = std::ranges::find_if(
        attributes, [&](const auto& entry) { return entry.first == attribute; });
    return found != attributes.end() ? found->second : std::string_view();
}

void readXml(std::string_view xml, const XmlVisitor& visitor, const Place& place) {
    XmlHandler handler(visitor);
    try {
        parseWith<orcus::sax_parser<XmlHandler>>(xml, handler);
    } catch (const orcus::general_error& error) {
        fail(place, "is damaged: {}", error.what());
    }
    if (!handler.allClosed()) {
        fail(place, "is cut off");
    }
}

} // namespace thaw
