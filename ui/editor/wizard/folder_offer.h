#pragma once

#include "ui/editor/wizard/data_offer.h"

namespace thaw {

/// What one folder holds: images or sounds in a subfolder for each class, a subfolder of inputs and
/// one of their targets, or a subfolder for each song. Several folders are partners. Any may be
/// parted into "train", "val" and "test".
DataOffer offerFolders(const std::vector<std::filesystem::path>& folders, const Value& keys,
                       const Progress& progress);

} // namespace thaw
