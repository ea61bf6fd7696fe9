#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"
#include "core/base/shape.h"
#include "core/formats/undecided.h"

#include <filesystem>
#include <optional>

namespace thaw {

/// What the files that a user has picked hold, as things that can be an input or the target.
struct DataOffer {
    enum class Kind { Table, Arrays, Folders };
    enum class Form { Numbers, Images, Masks, Sound, Subfolders };

    /// A column, an array, a folder's files or their classes.
    struct Item {
        std::string name;
        std::filesystem::path file;
        std::string key; ///< In an archive.
        Shape shape;     ///< Of one example.
        Index count = 0;
        bool numeric = true;
        bool bytes = false; ///< Whole numbers from 0 to 255.
        Index classes = 0;  ///< How many there are if it is taken as classes; 0 if it cannot be.
        bool likelyClasses = false;
        std::string unticked; ///< What it is, if that makes it no input at first: "a row counter".
        /// The item with its validation examples: x_val for x_train.
        std::optional<std::size_t> twin;
        bool validates = false; ///< It is named as another's validation or test examples.
        std::string summary;
        std::string range;   ///< Of an array's numbers: "0 to 255".
        std::string problem; ///< Why it cannot be used, if so.
        Form form = Form::Numbers;
        bool likelyTarget = false;
        bool uneven = false;            ///< Whether some of its classes are much rarer than others.
        bool statedText = false;        ///< A column of categories, some of which are numbers.
        int sampleRate = 0;             ///< At which its sound is best read.
        std::filesystem::path heldFile; ///< The table or folder with its validation examples.
        Index heldCount = 0;
    };

    Kind kind = Kind::Table;
    std::filesystem::path source; ///< The first file, or the folder.
    std::string summary;
    std::vector<Item> items;
    std::vector<Names> firstRows;                                       ///< Of a table.
    std::vector<std::pair<std::filesystem::path, std::string>> samples; ///< Images and classes.
    std::string testSet; ///< The name of what lies beside it for testing, and is left alone.
    Value keys;          ///< What the user has said of how to read it.
};

/// Looks at a table, folders of images or sounds, or files of arrays. A single array comes with
/// those beside it that have as many examples. Throws on bad input.
DataOffer offerData(const std::vector<std::filesystem::path>& paths, const Value& keys = {},
                    const Progress& progress = {});

/// Which of its sheets to read, if it is a workbook of several.
std::optional<Undecided> sheetQuestion(const std::filesystem::path& file);

/// Whether classes of these sizes call for weights.
bool areUneven(Index rarest, Index commonest);

/// Channels, height and width, if the item holds images. `channelsLast` tells how they are stored.
Shape pictureOf(const DataOffer::Item& item, bool* channelsLast = nullptr);

} // namespace thaw
