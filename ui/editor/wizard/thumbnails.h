#pragma once

#include "ui/editor/wizard/data_offer.h"
#include "ui/panels/preview/preview_contents.h"

namespace thaw {

/// Some images of a folder, or of the likeliest input among arrays, with their classes. None if
/// the data holds no images. It is slow, and may be called on any thread.
PictureContents thumbnailsOf(const DataOffer& offer, const Progress& progress);

} // namespace thaw
