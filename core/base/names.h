#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace thaw {

using Names = std::vector<std::string>;

/// Whether `selector` is `name` itself, or a node above it in the tree of dotted names. A `*` in it
/// stands for any characters, dots included, and braces expand.
bool selects(std::string_view selector, std::string_view name);
bool selectsAny(const Names& selectors, std::string_view name);

/// "A" of "A.out.weight".
std::string_view topLevel(std::string_view name);

/// "A.out" of "A.out.weight", and nothing of "A".
std::string_view parentName(std::string_view name);

/// `; did you mean "x"?` with the candidate spelled most like `word`, or if none is near,
/// `; there are x and y`. Empty without candidates.
std::string didYouMean(std::string_view word, const Names& candidates);

/// "A, B and C". Past `most` names it ends in "and 4 more".
std::string listNames(const Names& names, std::size_t most = 6);

} // namespace thaw
