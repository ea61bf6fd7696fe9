#pragma once

#include <stdexcept>
#include <string>

namespace thaw {

/// An objective or its gradient was not finite. The trainer is as it was before that step.
class Divergence : public std::runtime_error {
public:
    Divergence(const std::string& message, std::string layer)
        : std::runtime_error(message), m_layer(std::move(layer)) {}

    /// The first layer, or else the loss, that went non-finite.
    const std::string& layer() const { return m_layer; }

private:
    std::string m_layer;
};

} // namespace thaw
