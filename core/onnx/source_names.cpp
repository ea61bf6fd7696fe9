#include "core/onnx/source_names.h"

#include "core/base/names.h"
#include "core/formats/text_encoding.h"

#include <algorithm>
#include <cctype>
#include <set>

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

bool isAuthorsName(std::string_view name) {
    // An optimizer names what it has folded after the operation that gave it.
    static const std::set<std::string_view> kOperations = {"add",
                                                           "arange",
                                                           "cat",
                                                           "clone",
                                                           "div",
                                                           "embedding",
                                                           "expand",
                                                           "full",
                                                           "mul",
                                                           "ones",
                                                           "permute",
                                                           "reshape",
                                                           "select",
                                                           "slice",
                                                           "squeeze",
                                                           "sub",
                                                           "t",
                                                           "to",
                                                           "transpose",
                                                           "tril",
                                                           "triu",
                                                           "unsqueeze",
                                                           "val",
                                                           "view",
                                                           "where",
                                                           "zeros",
                                                           "matmul",
                                                           "linear",
                                                           "lifted_tensor",
                                                           "masked_fill",
                                                           "_to_copy",
                                                           "const",
                                                           "Constant",
                                                           "const_fold_opt_",
                                                           "new_shape_",
                                                           "repeat",
                                                           "rsqrt",
                                                           "flip",
                                                           "eq"};
    if (!isUsableName(name) || name.find_first_not_of("0123456789") == name.npos) {
        return false;
    }
    return name.find('.') != name.npos || !kOperations.contains(withoutNumber(name));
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

std::map<std::string, bool> buffersOfSignature(std::string_view signature) {
    std::map<std::string, bool> buffers;
    for (const std::string_view line : piecesOf(signature, '\n')) {
        const std::vector<std::string_view> pieces = piecesOf(line, '\'');
        if (pieces.size() == 3 && (pieces[0].ends_with(": BUFFER target=") ||
                                   pieces[0].ends_with(": CONSTANT_TENSOR target="))) {
            buffers.emplace(pieces[1], pieces[2].ends_with("persistent=True"));
        }
    }
    return buffers;
}

} // namespace thaw::importer
