#include "core/onnx/source_names.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/formats/text_encoding.h"

#include <algorithm>
#include <cctype>

namespace thaw::importer {
namespace {

constexpr std::size_t kLongestName = 200;

std::vector<std::string_view> piecesOf(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        pieces.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

} // namespace

bool isUsableName(std::string_view name) {
    const auto fits = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c >= 0x80;
    };
    return !name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, fits) &&
           name.front() != '.' && name.back() != '.' && name.find("..") == name.npos &&
           isUtf8(name);
}

std::string_view withoutNumber(std::string_view name) {
    const std::size_t last = name.find_last_not_of("0123456789");
    const bool numbered = last != name.npos && last + 1 < name.size() && name[last] == '_';
    return numbered ? name.substr(0, last) : name;
}

bool isAuthorsName(const OnnxModel& model, const std::string& name) {
    if (!isUsableName(name) || model.exporter == Exporter::TensorFlow) {
        return false;
    }
    if (model.roles && model.roles->contains(name)) {
        return model.roles->at(name) != Role::Constant;
    }
    // The newer exporter's optimizer names what it has folded after the operation that gave it.
    return model.exporter == Exporter::NewerTorch
               ? name.find('.') != name.npos || name.ends_with("_bias")
               : name.find_first_not_of("0123456789") != name.npos;
}

std::string scopeOfNodeName(std::string_view nodeName) {
    std::vector<std::string_view> pieces = piecesOf(nodeName, '/');
    pieces.pop_back();
    // PyTorch starts with a slash. TensorFlow starts with the model's name, and ends in operations.
    const bool layerOnly = !nodeName.starts_with('/');
    if (layerOnly && pieces.size() > 2) {
        pieces.resize(2);
    }
    std::string scope;
    std::string_view previous;
    for (std::size_t i = 1; i < pieces.size(); ++i) {
        // A member of a Sequential repeats the Sequential's name.
        const bool repeats = !previous.empty() && pieces[i] != previous && previous != "*" &&
                             selects(previous, pieces[i]);
        scope += repeats ? std::string(pieces[i].substr(previous.size()))
                         : (scope.empty() ? "" : ".") + std::string(pieces[i]);
        previous = pieces[i];
    }
    return isUsableName(scope) ? scope : "";
}

std::string scopeOfNameScopes(std::string_view nameScopes) {
    const std::vector<std::string_view> pieces = piecesOf(nameScopes, '\'');
    const std::string_view scope = pieces.size() >= 5 ? pieces[pieces.size() - 4] : "";
    return isUsableName(scope) ? std::string(scope) : "";
}

std::optional<std::map<std::string, Role>> rolesOfSignature(std::string_view signature) {
    if (signature.find(": USER_INPUT") == signature.npos) {
        return std::nullopt;
    }
    std::map<std::string, Role> roles;
    for (const std::string_view line : piecesOf(signature, '\n')) {
        const std::vector<std::string_view> pieces = piecesOf(line, '\'');
        if (pieces.size() != 3) {
            continue;
        }
        if (pieces[0].ends_with(": PARAMETER target=")) {
            roles.emplace(pieces[1], Role::Parameter);
        } else if (pieces[0].ends_with(": BUFFER target=") ||
                   pieces[0].ends_with(": CONSTANT_TENSOR target=")) {
            roles.emplace(pieces[1],
                          pieces[2].ends_with("persistent=True") ? Role::Buffer : Role::Constant);
        }
    }
    return roles;
}

std::optional<Names> torchArguments(const OnnxNode& node, std::string_view function) {
    const std::string_view call = node.torchCall;
    const std::string head = fmt::format("target=torch.ops.aten.{}.default](args = (", function);
    const std::size_t start = call.find(head);
    if (start == call.npos) {
        return std::nullopt;
    }
    const std::string_view rest = call.substr(start + head.size());
    Names arguments;
    for (const std::string_view piece : piecesOf(rest.substr(0, rest.find(')')), ',')) {
        arguments.emplace_back(piece.substr(piece.starts_with(' ') ? 1 : 0));
    }
    return arguments;
}

} // namespace thaw::importer
