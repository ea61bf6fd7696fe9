#include "app/data_text.h"

#include "app/console.h"
#include "core/data/answer_files.h"
#include "core/engine/train/answering.h"
#include "core/record/safe_output.h"

#include <algorithm>

namespace thaw::app {

void printAccount(const DataInfo& fields) {
    for (const FieldInfo& field : fields) {
        for (const std::string& line : field.account) {
            say("  {}{}", line.starts_with("- ") ? "  " : field.name + ": ", line);
        }
    }
}

Names withoutAccounted(Names warnings, const Data& data) {
    std::erase_if(warnings, [&](const std::string& warning) {
        return std::ranges::count(data.notes(), warning) > 0;
    });
    return warnings;
}

std::vector<GivenInput> givenInputs(const Arguments& arguments, const Experiment& experiment) {
    requireSafeAnswers(arguments.to, pathsReadBy(experiment), namesAnswerFolder(arguments.to));
    requireSafeAnswers(arguments.to, pathsReadByRun(arguments.subject, arguments.dataPaths),
                       namesAnswerFolder(arguments.to));
    // An experiment that is only run for its outputs need not declare the fields that it reads.
    Names fields = inputFields(experiment);
    std::ranges::transform(experiment.data.train, std::back_inserter(fields), &FieldSpec::name);
    std::vector<GivenInput> inputs;
    for (const std::string& input : arguments.inputs) {
        const Place place{"--input " + input};
        const std::size_t equals = input.find('=');
        if (equals == 0 || equals == std::string::npos || equals + 1 == input.size()) {
            fail(place, "expected FIELD=FILE");
        }
        const std::string field = input.substr(0, equals);
        if (std::ranges::count(inputs, field, &GivenInput::field) > 0) {
            fail(place, "the field \"{}\" is given twice", field);
        }
        if (!fields.empty() && std::ranges::count(fields, field) == 0) {
            fail(place, "unknown field \"{}\"{}", field, didYouMean(field, fields));
        }
        inputs.push_back({field, input.substr(equals + 1)});
        requireSafeAnswers(arguments.to, {inputs.back().file}, namesAnswerFolder(arguments.to));
    }
    return inputs;
}

} // namespace thaw::app
