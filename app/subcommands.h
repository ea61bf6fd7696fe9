#pragma once

#include "app/arguments.h"

namespace thaw::app {

// Each returns the exit status, and throws an Error for bad input.

int runWindow(const Arguments& arguments);
int runTrain(const Arguments& arguments);
int runResume(const Arguments& arguments);
int runReplay(const Arguments& arguments);
int runBranch(const Arguments& arguments);
int runTrial(const Arguments& arguments);
int runSend(const Arguments& arguments);
int runStatus(const Arguments& arguments);
int runCheck(const Arguments& arguments);
int runExport(const Arguments& arguments);
int runImport(const Arguments& arguments);
int runPredict(const Arguments& arguments);
int runEvaluate(const Arguments& arguments);
int runExamples(const Arguments& arguments);

} // namespace thaw::app
